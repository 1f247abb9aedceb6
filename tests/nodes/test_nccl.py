"""The command's two methods on NCCL."""

import json
import os
import sys
import unittest
from pathlib import Path

import unittest_runner
import weft_command as weft

WRAPPER = Path(__file__).resolve().parents[1] / "nccl.sh"
STAND_IN = {"WEFT_NCCL_LIBRARY": os.environ["WEFT_TEST_STRICT_NCCL"]}
LIBRARY = STAND_IN if weft.BACKEND == "strict" else {}


def rows(job, *arguments, ranks=2, **environment):
    words = [weft.MPIEXEC, "-n", ranks, WRAPPER, weft.PROGRAM, job, "--backend", weft.BACKEND]
    words += [*arguments, "--memory", "device", "--repeats", 1, "--format", "json"]
    output = weft.execute(words, environment={**LIBRARY, **environment}).stdout
    return json.loads(output)["results"]


class Nccl(unittest.TestCase):
    def expect_both(self, issue, *job, **options):
        found = rows(*job, "--issue", issue, "--method", "nccl,nccl-path", **options)
        self.assertEqual(
            {(row["method"], row["role"], row["status"], row["issue"]) for row in found},
            {("nccl", "baseline", "ok", issue), ("nccl-path", "library", "ok", issue)},
        )
        self.assertEqual({row.get("path") for row in found}, {None, "nccl"})

    def test_pingpong(self):
        self.expect_both("stream", "pingpong", "--size", "8,70K", "--increment")
        self.expect_both("blocking", "pingpong", "--size", "70K", "--mode", "bibw", "--window", 3)

    def test_halo(self):
        self.expect_both("replay", "halo", "--mpi", "1.1.1.2", "--L", 2)
        self.expect_both("stream", "halo", "--grid", "9x8", "--corners", ranks=4)

    def test_they_run_only_if_named_and_say_why_they_cannot(self):
        if weft.BACKEND != "strict":
            self.skipTest("it does not depend on the back end")
        job = ("halo", "--L", 2)
        self.assertEqual([row for row in rows(*job) if "nccl" in row["method"]], [])
        for row in rows(*job, "--method", "nccl,nccl-path", WEFT_NCCL_LIBRARY="/nonexistent"):
            self.assertEqual(row["status"], "skipped")
            self.assertIn("be loaded", row["reason"])


if __name__ == "__main__":
    probe = weft.execute([WRAPPER, "true"], expect=None, environment=LIBRARY)
    if probe.returncode:
        print(probe.stdout)
        sys.exit(unittest_runner.SKIPPED)
    weft.main()
