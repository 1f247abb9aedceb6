"""`weft pingpong --all-pairs`."""

import unittest
from itertools import combinations, permutations

from weft_command import main, refusal, results, run

QUICK = ["--all-pairs", "--size=4K", "--memory=device", "--repeats=1"]


def pairs(rows):
    return [(row["params"]["from"], row["params"]["to"]) for row in rows]


class AllPairs(unittest.TestCase):
    def test_every_pair_meets_once_in_rounds_of_disjoint_pairs(self):
        for ranks in (4, 5):
            rows = results("pingpong", *QUICK, "--increment", ranks=ranks)
            self.assertEqual({(row["method"], row["status"]) for row in rows}, {("auto", "ok")})
            found = pairs(rows)
            self.assertEqual(sorted(found), list(combinations(range(ranks), 2)))
            for first, second in zip(found[::2], found[1::2], strict=True):
                self.assertEqual(len({*first, *second}), 4)

    def test_one_way_bandwidth_is_measured_both_ways(self):
        rows = results("pingpong", *QUICK, "--mode=bw", "--method=naive-staged,auto", ranks=3)
        self.assertEqual({row["status"] for row in rows}, {"ok"})
        self.assertEqual(sorted(pairs(rows)), sorted(2 * list(permutations(range(3), 2))))

    def test_a_fault_names_the_rank_that_saw_it(self):
        rows = results("pingpong", *QUICK, "--rounds=1", "--plant=wrong", ranks=4, expect=1)
        self.assertEqual(len(rows), 2)
        for row in rows:
            self.assertIn(f"on rank {row['params']['from']}:", row["reason"])

    def test_the_matrix(self):
        text = run("pingpong", *QUICK, ranks=3).stdout
        self.assertRegex(text, r"auto in us.*\nfrom \\ to +1 +2\n0( +[\d.]+){2}\n1 +- +[\d.]+\n")

    def test_rounds_need_all_pairs(self):
        self.assertIn("--all-pairs", refusal("pingpong", "--rounds=2"))


if __name__ == "__main__":
    main()
