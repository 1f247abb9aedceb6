"""The heat solver of examples/."""

import os
import unittest

import weft_command as weft


def solve(ranks, *arguments, **environment):
    words = [weft.MPIEXEC, "-n", ranks, os.environ["WEFT_TEST_HEAT"], *arguments]
    output = weft.execute(words, environment={"WEFT_BACKEND": weft.BACKEND, **environment}).stdout
    return dict(item.split("=") for item in output.split())


class Heat(unittest.TestCase):
    def test_same_bits_on_any_split_and_back_end(self):
        expected = solve(1, 21, 20, WEFT_BACKEND="cpu")["checksum"]
        for ranks in (1, 2, 4, 8):
            self.assertEqual(solve(ranks, 21, 20)["checksum"], expected, f"{ranks} ranks")
        two_nodes = {"WEFT_RANKS_PER_NODE": "2", "WEFT_TIME_SLICED": "0"}
        for options in ((), ("--live",)):
            self.assertEqual(solve(4, *options, 21, 20, **two_nodes)["checksum"], expected)
        self.assertNotEqual(solve(1, 21, 22, WEFT_BACKEND="cpu")["checksum"], expected)

    def test_converges_to_the_analytic_solution_at_second_order(self):
        coarse = float(solve(2, 16, 12)["error"])
        fine = float(solve(2, 32, 48)["error"])
        self.assertLess(fine, 0.005)
        self.assertAlmostEqual(coarse / fine, 4, delta=0.3)


if __name__ == "__main__":
    weft.main()
