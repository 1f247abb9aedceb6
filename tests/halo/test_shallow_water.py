"""The shallow-water solver of examples/, against the same scheme on whole arrays."""

import os
import unittest

import numpy as np
import weft_command as weft


def solve(ranks, shape, steps, **environment):
    words = [weft.MPIEXEC, "-n", ranks, os.environ["WEFT_TEST_SHALLOW_WATER"], *shape, steps]
    output = weft.execute(words, environment={"WEFT_BACKEND": weft.BACKEND, **environment}).stdout
    return dict(item.split("=") for item in output.split())


def reference(shape, steps):
    """The heights at the start and at the end."""
    rows, columns = shape
    i, j = np.indices(shape)
    square = (rows // 4 + 1) ** 2
    first = np.maximum(square - (i - rows // 3) ** 2 - (j - columns // 2) ** 2, 0) / square
    h, u, v = first.copy(), np.zeros((rows + 1, columns)), np.zeros((rows, columns + 1))
    for _ in range(steps):
        across = v[:-1, :-1] + v[:-1, 1:] + v[1:, :-1] + v[1:, 1:]
        u[1:-1] += across / 256 - np.diff(h, axis=0) / 2
        across = u[:-1, :-1] + u[1:, :-1] + u[:-1, 1:] + u[1:, 1:]
        v[:, 1:-1] -= across / 256 + np.diff(h, axis=1) / 2
        h -= (np.diff(u, axis=0) + np.diff(v, axis=1)) / 2
    return first, h


class ShallowWater(unittest.TestCase):
    def expect(self, ranks, shape, steps, **environment):
        first, last = reference(shape, steps)
        found = solve(ranks, shape, steps, **environment)
        weights = 2 * np.arange(last.size, dtype=np.uint64) + np.uint64(1)
        self.assertEqual(int(found["checksum"], 16), int(last.ravel().view(np.uint64) @ weights))
        self.assertAlmostEqual(float(found["volume"]), first.sum(), places=6)

    def test_same_bits_on_any_split(self):
        for ranks in (1, 2, 4, 6):
            with self.subTest(ranks=ranks):
                self.expect(ranks, (25, 17), 60)

    def test_two_nodes_and_a_rank_without_cells(self):
        self.expect(4, (25, 17), 60, WEFT_RANKS_PER_NODE="2", WEFT_TIME_SLICED="0")
        self.expect(4, (3, 1), 9)


if __name__ == "__main__":
    weft.main()
