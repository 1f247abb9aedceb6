"""`weft overlap`, as its users run it."""

import json
import os
import pathlib
import tempfile
import unittest

from weft_command import BACKEND, main, refusal, results, run

METHODS = ["single-stream", "multi-stream", "auto", "limit"]
QUICK = ["--repeats", 2]


def overlap(*arguments, **options):
    return results("overlap", *QUICK, *arguments, **options)


def traced(*arguments):
    """The spans of the trace, by method, each with its track's name."""
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder, "trace.json")
        run("overlap", *QUICK, "--trace", path, *arguments)
        events = json.loads(path.read_text())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    spans = {}
    for event in events:
        if event["ph"] == "X":
            method = names[event["pid"], 0].split()[0]
            spans.setdefault(method, []).append(event | {"on": names[event["pid"], event["tid"]]})
    return spans


def coincide(spans, first, second):
    return any(
        max(a["ts"], b["ts"]) < min(a["ts"] + a["dur"], b["ts"] + b["dur"])
        for a in spans
        for b in spans
        if a is not b and first(a) and second(a, b)
    )


def overlaps_compute(spans):
    return coincide(spans, lambda a: a["name"] == "compute", lambda _, b: b["name"] != "compute")


class Overlap(unittest.TestCase):
    def test_every_method_is_right_at_awkward_sizes(self):
        for memory in ("pinned", "pageable"):
            rows = overlap("--bytes", "4,12,3000004", "--host-memory", memory, "--devices", "0,0")
            self.assertEqual([row["method"] for row in rows], METHODS * 3)
            for row in rows:
                self.assertEqual(row["status"], "ok", row)
                self.assertEqual(row["params"]["host_memory"], memory)
                self.assertEqual("threads" in row, (memory, row["method"]) == ("pageable", "auto"))

    def test_sweeps_give_every_combination(self):
        rows = overlap(
            *("--bytes", "64K:128K", "--streams", "1:3:2", "--compute-iters", "0,7"),
            *("--chunk", "4K,16K", "--method", "auto"),
        )
        keys = ("bytes", "streams", "compute_iters", "chunk")
        self.assertEqual(len({tuple(row["params"][key] for key in keys) for row in rows}), 16)
        for row in rows:
            self.assertEqual(row["status"], "ok")
            self.assertEqual(row["chunks"], row["params"]["bytes"] // row["params"]["chunk"])

    def test_device_memory_is_the_same_at_ten_times_the_size(self):
        small, large = overlap("--bytes", "1M,10M", "--method", "auto", "--workspace", "256K")
        self.assertEqual(small["workspace_bytes"], large["workspace_bytes"])
        self.assertLessEqual(large["workspace_bytes"], 256 << 10)

    def test_planted_faults_are_found(self):
        for fault in ("wrong", "nan", "cancel"):
            rows = overlap("--bytes", "64K", "--plant", fault, expect=1)
            self.assertEqual([(r["status"], r["offset"]) for r in rows], [("wrong", 32764)] * 4)

    def test_the_trace_shows_the_overlap(self):
        workload = ("--bytes", "16M", "--compute-iters", 400, "--host-memory", "pageable")
        spans = traced(*workload)
        self.assertEqual(list(spans), METHODS[:3])
        self.assertEqual(
            {span["name"] for span in spans["auto"]},
            {"fill", "upload", "compute", "download", "drain"},
        )
        self.assertFalse(overlaps_compute(spans["single-stream"]))
        # On SYCL's CPU device a kernel may take every core, and keep a pass's copies waiting.
        retries = 15 if BACKEND == "sycl" else 0
        more = (traced(*workload, "--method", "auto")["auto"] for _ in range(retries))
        self.assertTrue(overlaps_compute(spans["auto"]) or any(map(overlaps_compute, more)))
        for of_method in spans.values():
            self.assertFalse(coincide(of_method, bool, lambda a, b: a["on"] == b["on"]))

    def test_a_profiler_sees_the_work(self):
        profiler = os.environ.get("WEFT_TEST_PROFILER")
        if not profiler:
            self.skipTest("built without the NVTX headers")
        said = run(
            *("overlap", *QUICK, "--bytes", "4K", "--method", "auto"),
            environment={"NVTX_INJECTION64_PATH": profiler},
        ).stderr.splitlines()
        for name in ("weft_pipeline_run", "pipeline upload", "pipeline work", "pipeline download"):
            self.assertIn(f"push {name}", said)
        self.assertEqual(said.count("pop"), sum(line.startswith("push ") for line in said))

    def test_bad_usage_is_refused(self):
        for arguments, cause in (
            (["--bytes", "6"], "whole number of floats"),
            (["--bytes", "0"], "--bytes"),
            (["--bytes", "2M:1M"], "ends before it starts"),
            (["--streams", "0"], "--streams"),
            (["--compute-iters", "0:9999"], "at most 256 values"),
            (["--host-memory", "managed"], "managed"),
            (["--chunk", "4"], "more than 1048576 chunks"),
            (["--workspace", "512", "--bytes", "512M"], "more than 1048576 chunks"),
            (["--depth", "1"], "--depth"),
            (["--workspace", "1M", "--chunk", "4M"], "--workspace"),
            (["--trace", "/no/such/folder/trace.json"], "/no/such/folder"),
        ):
            self.assertIn(cause, refusal("overlap", *arguments))

    def test_the_results_may_not_replace_the_trace(self):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "both.json")
            self.assertIn("both name", refusal("overlap", "--trace", path, "--output", path))

    def test_more_than_the_machine_holds_is_refused_at_once(self):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        process = run("overlap", "--bytes", min(memory, 1 << 40), expect=3)
        self.assertIn("more than this machine's memory", process.stderr)


if __name__ == "__main__":
    main()
