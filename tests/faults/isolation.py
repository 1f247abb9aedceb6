"""Runs a command with a /dev/shm of its own, which is too small for any buffer."""

import os

import weft_command as weft

# MPI's own shared memory would not fit, so it takes TCP over the loopback device.
MPI_WITHOUT_SHARED_MEMORY = [
    "OMPI_MCA_pml=ob1",
    "OMPI_MCA_btl=self,tcp",
    "OMPI_MCA_btl_tcp_if_include=lo",
    "MPIR_CVAR_NOLOCAL=1",
    "UCX_TLS=tcp,self",
    "UCX_NET_DEVICES=lo",
]


def isolated(test, words):
    """The words that do so. Skips the test where namespaces are not allowed."""
    unshare = ["unshare", "--mount", "--ipc"] + (["--map-root-user"] if os.getuid() else [])
    prefix = [*unshare, "sh", "-c", 'mount -t tmpfs -o size=4k tmpfs /dev/shm && exec "$@"', "sh"]
    trial = weft.execute([*prefix, "true"], expect=None)
    if trial.returncode:
        test.skipTest(f"mount namespaces are not allowed here: {trial.stderr.strip()}")
    # NVIDIA's MPS server is reached through the real /dev/shm.
    return [*prefix, "env", "-u", "CUDA_MPS_PIPE_DIRECTORY", *MPI_WITHOUT_SHARED_MEMORY, *words]
