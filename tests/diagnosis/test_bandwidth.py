"""`weft bandwidth`."""

import unittest
from itertools import combinations, permutations, product

from machines import RECORDED
from weft_command import main, refusal, results, run

QUICK = ["--repeats", 1]
# With three devices.
COPIES_AT_ONCE = {"host-bidirectional": 2, "device-bidirectional": 2, "one-to-all": 2}
COPIES_AT_ONCE |= {"all-to-one": 2, "host-to-all": 3, "all-to-host": 3}


def cells(rows, direction, across):
    return {
        (row["params"]["device"], row["params"][across])
        for row in rows
        if row["params"]["direction"] == direction
    }


class Bandwidth(unittest.TestCase):
    def test_every_direction_fills_its_matrix(self):
        rows = results("bandwidth", "--devices=0,0,0", "--size=40000", *QUICK)
        self.assertEqual(len({row["params"]["direction"] for row in rows}), 10)
        self.assertEqual(cells(rows, "device-to-device", "peer"), set(product(range(3), repeat=2)))
        self.assertEqual(cells(rows, "device-from-device", "peer"), set(permutations(range(3), 2)))
        self.assertEqual(
            cells(rows, "device-bidirectional", "peer"), set(combinations(range(3), 2))
        )
        for row in rows:
            if row["status"] == "skipped":
                self.assertRegex(row["reason"], "NUMA node|no peer access")
                continue
            direction = row["params"]["direction"]
            moved = row["bytes_per_second"] * row["seconds"]["median"]
            self.assertAlmostEqual(moved / 40000, COPIES_AT_ONCE.get(direction, 1), msg=direction)
            self.assertEqual(row["baseline"], "pageable" if "host" in direction else "via-host")

    def test_sizes_that_no_word_or_tile_divides(self):
        sizes = "--size=1,15,17,32767,32768,32785,9000001"
        rows = results("bandwidth", "--devices=0", "--method=kernel", sizes, *QUICK)
        self.assertEqual(len({row["params"]["bytes"] for row in rows if row["status"] == "ok"}), 7)

    def test_latency(self):
        rows = results("bandwidth", "--devices=0", "--mode=latency", *QUICK)
        asked = {(row["params"]["mode"], row["params"]["bytes"]) for row in rows}
        self.assertEqual(asked, {("latency", 8)})
        self.assertEqual(len({row["params"]["direction"] for row in rows}), 3)

    def test_a_fault_is_caught_in_every_direction(self):
        rows = results("bandwidth", "--devices=0,0", "--size=4K", "--plant=wrong", expect=1)
        self.assertEqual({row["status"] for row in rows} - {"skipped"}, {"wrong"})
        self.assertEqual(len({row["params"]["direction"] for row in rows}), 10)

    def test_a_matrix_over_two_numa_nodes(self):
        words = ["--devices=0,0", "--direction=host-to-device", "--size=4K", *QUICK]
        text = run("bandwidth", *words, environment={"HWLOC_XMLFILE": str(RECORDED)}).stdout
        matrix = r"engine in GB/s.*x pageable\)\ndevice \\ numa_node +0 +1\n(\d( +[\d.]+){2}\n){2}"
        self.assertRegex(text, matrix)

    def test_a_wide_matrix_is_summed_up(self):
        words = ["--direction=device-bidirectional", "--size=8", "--method=engine", *QUICK]
        text = run("bandwidth", "--devices", ",".join("0" * 18), *words).stdout
        self.assertRegex(text, r"153 pairs: best [\d.]+, median [\d.]+, worst [\d.]+ \(\d+-\d+\)")

    def test_one_device_is_too_few_for_some_directions(self):
        rows = results("bandwidth", "--devices=0", "--direction=one-to-all", "--size=8")
        self.assertEqual({row["status"] for row in rows}, {"skipped"})
        self.assertIn("needs two devices", rows[0]["reason"])

    def test_refusals(self):
        self.assertIn("host-to-device", refusal("bandwidth", "--direction=up"))
        self.assertIn("at most 64", refusal("bandwidth", "--devices", ",".join("0" * 65)))
        process = run("bandwidth", "--size=1T", expect=3, timeout=30)
        self.assertIn("GB of host memory", process.stderr)


if __name__ == "__main__":
    main()
