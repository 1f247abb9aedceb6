#!/usr/bin/env bash
# Makes the figures of docs/performance.md again, from the build in build/. It wants an
# otherwise idle machine with an NVIDIA GPU, 16 cores and 64 GiB, and goes on
# past a part that fails. It starts and ends an MPS daemon of its own.
#
#   $MPIEXEC            the launcher of an MPI without GPU support, with its options
#   $GPU_AWARE_MPIEXEC  that of a GPU-aware one with the same ABI, which must put its own library
#                       first; without it, the comparisons with that are left out
#   $CUTENSOR_ROOT      the folder that holds cuTENSOR 2's lib/, unless the loader finds it anyway;
#                       without the library, cuTENSOR is left out
#   $NVSHMEM_HOME       without it, NVSHMEM is left out
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
failed=()

part() {
    printf '\n==== %s (%d s in)\n' "$*" "$SECONDS"
    "$@" || failed+=("$*")
}

left_out() {
    printf '\n==== left out: %s\n' "$*"
}

gpu_aware() {
    if [[ -n ${GPU_AWARE_MPIEXEC:-} ]]; then
        MPIEXEC=$GPU_AWARE_MPIEXEC part "$@"
    else
        left_out "$*, which needs GPU_AWARE_MPIEXEC"
    fi
}

start_mps() {
    CUDA_MPS_PIPE_DIRECTORY=$(mktemp -d)
    export CUDA_MPS_PIPE_DIRECTORY CUDA_MPS_LOG_DIRECTORY=$CUDA_MPS_PIPE_DIRECTORY
    nvidia-cuda-mps-control -d
    trap 'echo quit | nvidia-cuda-mps-control; rm -rf "$CUDA_MPS_PIPE_DIRECTORY"' EXIT
}

part bench/streams.sh
part build/bin/weft bandwidth
part build/bench/bin/bandwidth-plain
part bench/contract/products.sh build/bin/weft
part env PYTHONPATH=build/python python3 bench/contract/einsum.py
part env PYTHONPATH=build/python python3 bench/python/torch_einsum.py bench/contract/cases.txt
part build/bench/bin/contract-planning <bench/contract/cases.txt
part build/bench/bin/contract-host
part bench/contract/ranks.sh build cpu
part bench/contract/ranks.sh build plan
part bench/ranks/run.sh planning
part bench/ranks/run.sh host_nodes
part bench/collective/run.sh host
part bench/collective/run.sh dot
gpu_aware bench/ranks/run.sh paths

start_mps
part bench/ranks/run.sh plain
part bench/ranks/run.sh plain_lattice
for name in fused overlap many_plans nccl tcp heat_nodes; do
    part bench/ranks/run.sh "$name"
done
for name in host_channel host_lattice channel halo indexed nodes paths heat; do
    gpu_aware bench/ranks/run.sh "$name"
done
part bench/collective/run.sh staging
gpu_aware bench/collective/run.sh allreduce
gpu_aware bench/collective/run.sh cg
part bench/contract/ranks.sh build gpu
read -ra mpiexec <<<"${MPIEXEC:-mpiexec}"
part env PYTHONPATH=build/python "${mpiexec[@]}" -n 2 python3 bench/python/halo.py \
    build/lib/bench-halo-calls.so cupy torch
if [[ -n ${NVSHMEM_HOME:-} ]]; then
    part bench/ranks/run.sh nvshmem
else
    left_out "NVSHMEM, which needs NVSHMEM_HOME"
fi
part bench/fleet.sh
if [[ -e build/lib/weft/weft-hip.so ]]; then
    for backend in cuda hip hip cuda cuda hip; do
        part build/bin/weft check --backend "$backend"
    done
else
    left_out "HIP against CUDA, which needs a build with WEFT_HIP_PLATFORM=nvidia"
fi

((${#failed[@]} == 0)) || {
    printf 'failed: %s\n' "${failed[@]}" >&2
    exit 1
}
