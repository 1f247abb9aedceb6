"""`weft contract` under a launcher, and its plans for more ranks than a test could start."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import weft_command as weft

NATIVE = ("--method", "native", "--repeats", 1)
RAGGED = ("--extent", "i=300,j=310,k=320", "--block", "i=32,j=7,k=50")
PROJECTED = (*RAGGED, *NATIVE)
GEMM_FIRST = ("--method", "blas,native", "--repeats", 3)
needs_blas = unittest.skipUnless(weft.BACKEND in ("cpu", "cuda"), "there may be no BLAS")

# Runs a command, and prints the most memory that it had resident, in KiB.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, close_fds=False, stdout=subprocess.DEVNULL)
sys.stdout.write(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss}\\n")"""


def plan(ranks, *arguments):
    *each, total = weft.results("contract", "--plan-only", "--ranks", ranks, *arguments)
    return each, total


class Runs(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "d.npy"
        self.rng = np.random.default_rng(2)

    def save(self, **arrays):
        for name, values in arrays.items():
            np.save(self.folder / f"{name}.npy", values)
        return [word for name in arrays for word in (f"--{name}", self.folder / f"{name}.npy")]

    def test_a_ragged_product_is_right_and_moves_what_was_planned(self):
        arguments = (*PROJECTED, "--beta", 2, "--memory", "host")
        (row,) = weft.results("contract", *arguments, ranks=4)
        self.assertEqual((row["status"], row["params"]["ranks"]), ("ok", 4))
        self.assertTrue(0 < row["error"] < 1e-6, row)
        self.assertEqual(row["sent_bytes"], max(r["sent_bytes"] for r in plan(4, *arguments)[0]))

    def test_a_planted_fault_is_found(self):
        (row,) = weft.results("contract", *PROJECTED, "--plant", "cancel", ranks=2, expect=1)
        self.assertEqual((row["status"], row["offset"]), ("wrong", 0))

    def test_files_go_in_and_out_with_more_owners_than_ranks(self):
        a = np.asfortranarray(self.rng.normal(size=(3, 37, 29)).astype(">f8"))
        b = self.rng.normal(size=(29, 3, 11, 2)) @ [1, 1j]
        c = self.rng.integers(-9, 9, (11, 3, 37), "i2")
        layout = ("--block", "i=5,k=4", "--spread", "x=2,i=2,k=3,j=2", "--beta", "1-1j")
        words = ("xik,kxj->jxi", *self.save(a=a, b=b, c=c), *layout, "--out", self.out, *NATIVE)
        weft.run("contract", *words, ranks=3)
        expected = np.einsum("xik,kxj->jxi", a, b) + (1 - 1j) * c
        np.testing.assert_allclose(np.load(self.out), expected, rtol=1e-12, atol=1e-12)

    @needs_blas
    def test_a_gemm_on_rank_0_takes_turns_with_the_ranks(self):
        words = (*RAGGED, *GEMM_FIRST, "--beta", 2, "--devices", "0,0")
        gemm, native = weft.results("contract", *words, ranks=3)
        for row in (gemm, native):
            self.assertEqual((row["status"], row["seconds"]["samples"]), ("ok", 3))
            self.assertTrue(0 < row["error"] < 1e-6, row)
        self.assertEqual((native["baseline"], native["params"]), ("blas", gemm["params"]))
        rows = weft.results("contract", *words, "--plant", "wrong", ranks=3, expect=1)
        self.assertEqual([row["status"] for row in rows], ["wrong", "wrong"])

    def test_the_gemm_runs_only_if_named(self):
        native, gemm = weft.results("contract", *RAGGED, "--dtype", "f64", "--repeats", 1, ranks=2)
        self.assertEqual((native["status"], gemm["status"]), ("ok", "skipped"))
        self.assertIn("whole tensors", gemm["reason"])

    @needs_blas
    def test_the_first_method_that_runs_is_written(self):
        a, b, c = (self.rng.normal(size=sizes) for sizes in ((3, 9, 5), (5, 3, 7), (7, 3, 9)))
        words = (*self.save(a=a, b=b, c=c), "--beta", 2, "--out", self.out, "--repeats", 1)
        for equation, methods, statuses in (
            ("xik,kxj->jxi", "blas,native", ["ok", "ok"]),
            ("xik,kxj->jxi", "native,blas", ["ok", "ok"]),
            ("xik,lxj->jxi", "blas,native", ["skipped", "ok"]),
        ):
            rows = weft.results("contract", equation, *words, "--method", methods, ranks=2)
            self.assertEqual([row["status"] for row in rows], statuses)
            expected = np.einsum(equation, a, b) + 2 * c
            np.testing.assert_allclose(np.load(self.out), expected, rtol=1e-12, atol=1e-12)
            self.out.unlink()

    @unittest.skipUnless(weft.BACKEND == "cpu", "a GPU commits the memory that this never touches")
    def test_a_gemm_that_does_not_fit_is_skipped(self):
        """The parts of D take 0.6 of the memory, and a whole one would take as much again."""
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
        side = int((0.3 * memory / 4) ** 0.5)
        words = ("--extent", f"i={side},j={side},k=1", "--method", "blas")
        (row,) = weft.results("contract", *words, ranks=2)
        self.assertEqual(row["status"], "skipped")
        self.assertIn("do not fit", row["reason"])

    def test_bad_input_is_refused_once(self):
        files = self.save(a=np.ones((2, 3)), b=np.ones((4, 2)))
        self.assertIn("mode 'k' has extent 4", weft.refusal("contract", *files, ranks=2))

    @unittest.skipUnless(weft.BACKEND == "cpu", "a GPU's runtime has more resident than the tensor")
    def test_no_rank_holds_a_whole_file(self):
        """So thin a matrix is smaller than a few numbers for each of its rows."""
        a, b = np.ones((1 << 20, 32)), np.full((32, 1), 2.0)
        words = ("--backend", "cpu", *self.save(a=a, b=b), "--out", self.out, *NATIVE)
        launch = (weft.MPIEXEC, "-n", 4, sys.executable, "-c", MEASURE, weft.PROGRAM, "contract")
        peaks = [int(line) * 1024 for line in weft.execute([*launch, *words]).stdout.split()]
        self.assertEqual(len(peaks), 4)
        self.assertLess(max(peaks), 0.8 * a.nbytes)
        np.testing.assert_array_equal(np.load(self.out), np.full((1 << 20, 1), 64.0))


@unittest.skipUnless(weft.BACKEND == "cpu", "planning is the same on every back end")
class Plans(unittest.TestCase):
    def test_a_square_product_moves_no_more_than_summa(self):
        side = 65536
        sizes = ("--extent", f"i={side},j={side},k={side}", "--block", "i=64,j=64,k=64")
        for rows, columns in ((4, 2), (4, 4), (8, 4), (16, 16), (64, 32), (64, 64)):
            each, total = plan(rows * columns, *sizes)
            summa = (rows + columns - 2) * side * side * 4
            self.assertEqual((total["summa_bytes"], total["balance"]), (summa, 1))
            self.assertEqual(len(each), rows * columns)
            for key in ("sent_bytes", "received_bytes"):
                self.assertEqual({row[key] for row in each}, {summa // len(each)})

    def test_ragged_blocks_move_no_more_than_summa(self):
        for side in (8000, 100001):
            extents = f"i={side},j={side},k={side}"
            _, total = plan(6, "--extent", extents, "--block", "i=64,j=64,k=64", "--dtype", "f64")
            self.assertEqual(total["sent_bytes"], 3 * side * side * 8)
            self.assertEqual(total["multiply_adds"], side**3)

    def test_the_largest_operand_stays_in_place(self):
        large, small = 16384, 64
        for stays, thin in (("A", "j"), ("B", "i"), ("D", "k")):
            extents = ",".join(f"{x}={small if x == thin else large}" for x in "ijk")
            _, total = plan(16, "--extent", extents)
            self.assertEqual((total["in_place"], total["balance"]), (stays, 1))
            self.assertLessEqual(total["sent_bytes"], 8 * large * small * 4)

    def test_a_survey_that_would_take_too_long_is_refused(self):
        sizes = ("--extent", "i=65536,j=65536,k=8192", "--spread", "i=256,j=256,k=1")
        words = ("--plan-only", "--ranks", 65536, *sizes, "--workspace", "24K")
        self.assertIn("limit of 2^26 tiles", weft.refusal("contract", *words))

    def test_the_workspace_limit_holds_on_every_rank(self):
        each, _ = plan(64, "--extent", "i=32768,j=32768,k=32768", "--workspace", "64M")
        self.assertLessEqual(max(row["workspace_bytes"] for row in each), 64 << 20)
        self.assertLessEqual(max(row["link_bytes"] for row in each), 16 << 20)


if __name__ == "__main__":
    weft.main()
