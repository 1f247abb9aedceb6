"""`weft sync`, as its users run it."""

import unittest

from weft_command import LACKING, main, refusal, results

CLASSIC = ["all-to-all", "linear", "per-gpu", "sw-kernel"]
METHODS = [*CLASSIC, "auto", "replay", "limit", "replay-limit"]


def expected(method, status="ok", devices=1):
    """On one device, sw-kernel has nothing to poll for."""
    return "skipped" if method in LACKING and (devices > 1 or method != "sw-kernel") else status


def sync(*arguments, **options):
    return results("sync", "--repeats", 2, *arguments, **options)


class Sync(unittest.TestCase):
    def assert_all_right(self, rows, streams, devices=1):
        self.assertEqual(
            [(row["params"]["streams"], row["method"], row["status"]) for row in rows],
            [(count, name, expected(name, "ok", devices)) for count in streams for name in METHODS],
        )

    def test_a_count_sweeps_from_one(self):
        rows = sync("--streams", 3)
        self.assert_all_right(rows, [1, 2, 3])
        for row in rows:
            if row["status"] == "skipped":
                self.assertIn("can't record", row["reason"])
                continue
            self.assertGreater(row["seconds"]["median"], 0)
            self.assertGreater(row["host_seconds"]["median"], 0)
            if row["method"] in CLASSIC:
                self.assertEqual(row["algorithm"], row["method"])

    def test_lists_and_ranges_on_several_devices(self):
        self.assert_all_right(sync("--streams", "1,2:4:2", "--devices", "0,0,0"), [1, 2, 4], 3)

    def test_inner_timing_and_no_work(self):
        for key, value in (("timing", "inner"), ("work", "none")):
            rows = sync("--streams", "1,4", "--devices", "0,0", f"--{key}", value)
            self.assert_all_right(rows, [1, 4], 2)
            self.assertEqual({row["params"][key] for row in rows}, {value})

    def test_many_rounds_go_in_bounded_batches(self):
        for row in sync("--streams", "4:4", "--syncs", 1001, "--method", "auto,replay"):
            self.assertEqual(row["status"], expected(row["method"]))
            if row["status"] == "ok":
                self.assertLess(row["batch"], 200)

    def test_planted_faults_are_found(self):
        for fault in ("wrong", "nan", "cancel"):
            rows = sync("--streams", "2:2", "--plant", fault, expect=1)
            statuses = [expected(method, "wrong") for method in METHODS]
            self.assertEqual([row["status"] for row in rows], statuses)

    def test_bad_usage_is_refused(self):
        for arguments, cause in (
            (["--streams", "0"], "--streams"),
            (["--streams", "2,,4"], "missing"),
            (["--streams", "4096:4096", "--devices", "0,0"], "limit of 4096"),
            (["--syncs", "many"], "many"),
            (["--timing", "outer"], "outer"),
        ):
            self.assertIn(cause, refusal("sync", *arguments))


if __name__ == "__main__":
    main()
