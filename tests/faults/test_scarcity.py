"""The command on a machine that is short of something."""

import json
import os
import unittest

import weft_command as weft
from isolation import isolated

PINGPONG = ["pingpong", "--size", "4M", "--method", "shm,auto"]
OVERLAP = ["overlap", "--bytes", "8M", "--compute-iters", "1", "--host-memory", "pageable"]


def command(job, ranks):
    options = ["--backend", weft.BACKEND, "--repeats", "2", "--format", "json"]
    return [weft.MPIEXEC, "-n", str(ranks), weft.PROGRAM, *job, *options]


def rows(words):
    return json.loads(weft.execute(words).stdout)["results"]


class Scarcity(unittest.TestCase):
    def test_a_tiny_dev_shm_does_not_matter(self):
        found = rows(isolated(self, command(PINGPONG, 2)))
        self.assertEqual({row["status"] for row in found}, {"ok"})
        self.assertIn("shm", {row["path"] for row in found})

    def test_no_memory_may_be_locked(self):
        limit = ["prlimit", "--memlock=0:0"]
        if os.getuid() == 0:  # who is otherwise above the limit
            limit = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock", *limit]
        if weft.execute([*limit, "true"], expect=None).returncode:
            self.skipTest("the limit can't be set here")
        for job, ranks in ((PINGPONG, 2), (OVERLAP, 1)):
            found = rows([*limit, *command(job, ranks)])
            self.assertEqual({row["status"] for row in found if row["method"] == "auto"}, {"ok"})

    def test_a_product_that_gets_no_memory_ends(self):
        """OpenBLAS retries its allocation for ever, on the stream's thread."""
        if weft.BACKEND != "cpu":
            self.skipTest("a GPU's runtime does not start in so small an address space")
        job = ["contract", "--backend", "cpu", "--extent", "i=256,j=256,k=256", "--timeout", 1]
        limited = ["prlimit", "--as=409600000", weft.PROGRAM, *job]
        variables = {"OPENBLAS_NUM_THREADS": "2", "LD_PRELOAD": os.environ["WEFT_TEST_SLOW_EXIT"]}
        weft.execute(limited, expect=3, environment=variables, timeout=60)


if __name__ == "__main__":
    weft.main()
