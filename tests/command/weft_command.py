"""Runs the `weft` program for the tests that weft_add_command_test registers."""

import json
import os
import subprocess
import sys

import unittest_runner

PROGRAM = os.environ["WEFT_TEST_PROGRAM"]
BACKEND = os.environ["WEFT_TEST_BACKEND"]
MPIEXEC = os.environ["WEFT_TEST_MPIEXEC"]
# The methods that need what the back end lacks. Any other that is skipped fails its test.
LACKING = {"sw-kernel", "replay", "replay-limit", "ipc", "ipc-host"} if BACKEND == "sycl" else set()


def execute(words, expect=0, environment=None, timeout=240):
    """Runs any command, and fails unless it exits with `expect`, if that is not None."""
    words = [str(word) for word in words]
    with subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        env={**os.environ, **(environment or {})},
    ) as process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            process.terminate()  # a launcher that is killed outright leaves its ranks running
            raise
    if expect is not None and process.returncode != expect:
        raise AssertionError(
            f"{' '.join(words)} exited {process.returncode}, not {expect}\n{output}{errors}"
        )
    return subprocess.CompletedProcess(words, process.returncode, output, errors)


def run(job, *arguments, ranks=None, program=PROGRAM, **options):
    """Runs a job on the back end under test, under mpiexec if `ranks` is given."""
    launcher = [MPIEXEC, "-n", ranks] if ranks else []
    return execute([*launcher, program, job, "--backend", BACKEND, *arguments], **options)


def report(job, *arguments, **options):
    """The job's JSON document."""
    return json.loads(run(job, *arguments, "--format", "json", **options).stdout)


def results(job, *arguments, **options):
    """The job's JSON rows."""
    return report(job, *arguments, **options)["results"]


def check_replayed(test, rows):
    """With --issue replay, a row was replayed and right, or says why it can't be recorded."""
    recordable = set() if "replay" in LACKING else {"ipc", "staged", "auto", "limit"}
    ran = [row for row in rows if row["status"] != "skipped"]
    test.assertLessEqual(recordable, {row["method"] for row in ran})
    for row in ran:
        found = (row["status"], row["issue"], row["params"]["memory"])
        test.assertEqual(found, ("ok", "replay", "device"), row)
        test.assertNotEqual(row["role"], "baseline")
        test.assertGreater(row["host_seconds"]["median"], 0)
    reasons = {row["method"]: row["reason"] for row in rows if row["status"] == "skipped"}
    for method in ("mpi", "naive-staged"):
        test.assertIn("record", reasons[method])


def messages(process):
    """What weft itself said on standard error, without the launcher's words."""
    return [line for line in process.stderr.splitlines() if line.startswith("weft: ")]


def refusal(job, *arguments, **options):
    """The one message with which bad usage ends."""
    process = run(job, *arguments, expect=2, **options)
    said = messages(process)
    if len(said) != 1:
        raise AssertionError(f"expected one message, got:\n{process.stderr}")
    return said[0]


def main():
    """Runs the calling script's tests, or exits as skipped where the back end can't run."""
    probe = run("info", expect=None)
    if probe.returncode == 3 and "back end is not available" in probe.stderr:
        print("skipped:", probe.stderr.strip())
        sys.exit(unittest_runner.SKIPPED)
    unittest_runner.main()
