"""`weft halo`, with NumPy's padding as the oracle for what it dumps."""

import pathlib
import tempfile
import unittest

import numpy as np
import weft_command as weft

QUICK = ("--repeats", 1)


class Lattice(unittest.TestCase):
    def test_rows_and_rate(self):
        options = ("--mpi", "1.2.1.2", "--L", "2:4:2", *QUICK)
        rows = weft.results("halo", *options, "--method", "mpi,naive-staged,auto,limit", ranks=4)
        self.assertLessEqual({row["status"] for row in rows}, {"ok", "skipped"})
        autos = [row for row in rows if row["method"] == "auto"]
        self.assertEqual(
            [(row["params"]["memory"], row["params"]["L"], row["params"]["dim"]) for row in autos],
            [(m, n, d) for m in ("host", "device") for n in (2, 4) for d in (1, 3, "all")],
        )
        for row in autos:
            packet = row["params"]["L"] ** 3 * 24 * 8
            dimensions = 2 if row["params"]["dim"] == "all" else 1
            moved = row["bytes_per_second"] * row["seconds"]["median"]
            self.assertEqual(row["params"]["bytes"], packet)
            self.assertAlmostEqual(moved / (packet * 4 * 2 * 2 * dimensions), 1)


class Field(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = pathlib.Path(scratch.name)

    def test_dump_equals_numpy_padding(self):
        cells = np.arange(35).reshape(7, 5) + 1
        arrays = {"i16": np.asfortranarray(cells.astype(">i2")), "c128": cells.astype("c16")}
        for dtype, array in arrays.items():
            np.save(self.folder / "field.npy", array)
            files = ("--input", self.folder / "field.npy", "--dump", self.folder / "out")
            shape = ("--mpi", "2x2", "--width", "2,1", "--periodic", "1,0", "--corners")
            row, *_ = weft.results("halo", *files, *shape, "--fill", -3, *QUICK, ranks=4)
            self.assertEqual(row["params"]["dtype"], dtype)
            padded = np.pad(array, ((2, 2), (0, 0)), mode="wrap")
            padded = np.pad(padded, ((0, 0), (1, 1)), constant_values=-3)
            for rank in range(4):
                rows = (slice(0, 8), slice(4, 11))[rank // 2]
                columns = (slice(0, 5), slice(3, 7))[rank % 2]
                found = np.load(self.folder / "out" / f"rank-{rank}.npy")
                self.assertEqual(found.dtype.name, array.dtype.name)
                np.testing.assert_array_equal(found, padded[rows, columns])

    def test_tuned_baseline_on_every_word_size(self):
        for dtype in ("u1", "i2", "f4", "c16"):
            np.save(self.folder / "field.npy", np.arange(210).reshape(7, 5, 6).astype(dtype))
            options = ("--input", self.folder / "field.npy", "--width", "2,1,1", "--corners")
            rows = weft.results("halo", *options, "--method", "mpi,mpi-tuned", *QUICK, ranks=2)
            statuses = [row["status"] for row in rows]
            # On device memory both need a GPU-aware MPI.
            self.assertIn(statuses, (["ok"] * 4, ["ok", "ok", "skipped", "skipped"]))

    def test_thin_shares_wrap_again_and_may_be_empty(self):
        array = np.arange(3.0)
        np.save(self.folder / "field.npy", array)
        files = ("--input", self.folder / "field.npy", "--dump", self.folder / "out")
        methods = ("--method", "mpi-tuned,auto,limit", "--memory", "host")
        rows = weft.results("halo", *files, "--width", 4, *methods, *QUICK, ranks=4)
        self.assertEqual([row["status"] for row in rows], ["skipped", "ok", "ok"])
        for rank in range(4):
            found = np.load(self.folder / "out" / f"rank-{rank}.npy")
            np.testing.assert_array_equal(found, np.pad(array, 4, mode="wrap")[rank : rank + 9])

    def test_balancing_heeds_the_extents(self):
        options = ("--grid", "1x64", "--width", "0,1", "--method", "auto", *QUICK)
        rows = weft.results("halo", *options, ranks=2)
        self.assertEqual({(row["params"]["mpi"], row["status"]) for row in rows}, {("1x2", "ok")})

    def test_indexed_form_is_verified_by_every_method(self):
        shape = ("--grid", "9x8x5", "--width", "2,1,1", "--periodic", "1,0,1", "--corners")
        methods = ("--method", "mpi,mpi-tuned,naive-staged,auto,limit")
        rows = weft.results("halo", *shape, "--indexed", *methods, *QUICK, ranks=4)
        self.assertTrue(all(row["params"]["indexed"] for row in rows))
        skipped = {
            (row["params"]["memory"], row["method"]) for row in rows if row["status"] != "ok"
        }
        allowed = {("host", "naive-staged"), ("device", "mpi"), ("device", "mpi-tuned")}
        self.assertLessEqual(skipped, allowed)

    def test_bad_usage(self):
        for cause, options in [
            ("needs 3 ranks, but 2", ("--mpi", "1.1.1.3")),
            ("4 axes", ("--mpi", "2x1")),
            ("no fewer than --width", ("--grid", 5, "--width", 3, "--indexed")),
            ("--indexed needs --grid", ("--indexed",)),
            ("1.5", ("--grid", "8x8", "--width", "1.5")),
            ("need --grid", ("--corners",)),
            ("missing.npy", ("--input", self.folder / "missing.npy")),
        ]:
            with self.subTest(cause=cause):
                self.assertIn(cause, weft.refusal("halo", *options, ranks=2))


class Replay(unittest.TestCase):
    def test_is_verified_and_skips_what_cannot_be_recorded(self):
        for workload in (("--L", 2), ("--grid", "9x8", "--corners")):
            with self.subTest(workload=workload):
                rows = weft.results("halo", *workload, "--issue", "replay", *QUICK, ranks=2)
                weft.check_replayed(self, rows)


if __name__ == "__main__":
    weft.main()
