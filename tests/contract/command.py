"""`weft contract` as a user runs it."""

import tempfile
import unittest
from pathlib import Path

import numpy as np
import weft_command as weft

ALWAYS_THERE = {"native", "blas"} if weft.BACKEND in ("cpu", "cuda") else {"native"}
SMALL = ("--extent", "i=70,j=90,k=110", "--repeats", 1)
PROJECTED = ("--extent", "i=300,j=310,k=320", "--block", "i=32", "--spread", "i=2", "--repeats", 1)


def statuses(*arguments, **options):
    rows = weft.results("contract", *arguments, **options)
    return {row["method"]: row["status"] for row in rows if row["status"] != "skipped"}


class Workloads(unittest.TestCase):
    def test_every_method_is_right_on_a_spread_layout(self):
        layout = ("--block", "i=16,k=7", "--spread", "i=2,j=3,k=2", "--devices", "0,0,0")
        extras = ("--copies", "always", "--alpha", -2, "--beta", 0.5, "--workspace", "1M")
        for row in weft.results("contract", *SMALL, *layout, *extras):
            self.assertIn(row["status"], ("ok", "skipped"))
            self.assertEqual(row["params"]["block"], {"i": 16, "j": 30, "k": 7})
            if row["method"] in ALWAYS_THERE:
                self.assertTrue(0 < row["error"] < 1e-6, row)

    def test_types_and_host_memory(self):
        halves = () if weft.BACKEND in ("cpu", "strict") else ("f16", "bf16")
        for dtype in ("f64", "c64", "c128", *halves):
            found = statuses(*PROJECTED, "--dtype", dtype, "--memory", "host", "--beta", 2)
            self.assertEqual(set(found.values()), {"ok"}, dtype)
            self.assertLessEqual(ALWAYS_THERE, set(found), dtype)

    def test_planted_faults_are_found(self):
        long_sums = ("--extent", "i=2,j=2,k=1000000", "--data", "positive", "--repeats", 1)
        for size in (SMALL, PROJECTED, long_sums):
            for plant in ("wrong", "nan", "cancel"):
                found = statuses(*size, "--plant", plant, expect=1)
                self.assertEqual(set(found.values()), {"wrong"}, (size, plant))

    def test_more_devices_than_openblas_has_buffers(self):
        sizes = ("--extent", "i=128000,j=128,k=128", "--repeats", 1, "--method", "native")
        devices = ("--backend", "cpu", "--devices", ",".join("0" * 1000))
        self.assertEqual(statuses(*sizes, *devices), {"native": "ok"})


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.out = self.folder / "d.npy"
        self.rng = np.random.default_rng(1)

    def save(self, version=None, **arrays):
        words = ["--out", self.out, "--repeats", 1]
        for name, values in arrays.items():
            with open(self.folder / f"{name}.npy", "wb") as file:
                np.lib.format.write_array(file, np.asanyarray(values), version)
            words += [f"--{name}", file.name]
        return words

    def expect(self, arguments, expected, dtype):
        weft.run("contract", *arguments)
        found = np.load(self.out)
        self.assertEqual((found.dtype, found.shape), (np.dtype(dtype), np.shape(expected)))
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)

    def test_orders_versions_and_an_implicit_output(self):
        a = np.asfortranarray(self.rng.normal(size=(5, 6, 7)).astype(">f4"))
        b, c = (
            self.rng.normal(size=(7, 3)).astype("f4"),
            self.rng.normal(size=(3, 6, 5)).astype("f2"),
        )
        for version in ((1, 0), (2, 0), (3, 0)):
            files = self.save(version, a=a, b=b, c=c)
            expected = 2 * np.einsum("zak,kB", a, b) - c
            self.expect(["z a k, k B", *files, "--alpha", 2, "--beta", -1], expected, "f4")

    def test_complex_scalars_and_conjugation(self):
        a, b = self.rng.normal(size=(2, 4, 4, 2)) @ [1, 1j]
        arguments = ["ii,ij->j", *self.save(a=a, b=b), "--conjugate", "b", "--alpha", "1-2j"]
        self.expect(arguments, (1 - 2j) * np.einsum("ii,ij->j", a, b.conj()), "c16")

    def test_integers_scalars_and_empty_arrays(self):
        self.expect([",->", *self.save(a=np.int16(-3), b=np.uint8(200))], -600, "f8")
        files = self.save(a=np.ones((3, 0), "f4"), b=np.ones((0, 2), "f4"))
        self.expect(files, np.zeros((3, 2)), "f4")

    def test_an_extent_of_one_is_broadcast(self):
        a, b = self.rng.normal(size=(2, 1, 3, 3)), self.rng.normal(size=(2, 4, 3))
        self.expect(["...ij,...j", *self.save(a=a, b=b)], np.einsum("...ij,...j", a, b), "f8")

    def test_more_than_sixteen_modes(self):
        a, b = self.rng.normal(size=[2] * 18), self.rng.normal(size=(2, 2, 2))
        equation = "abcdefghijklmnopqr,xcq->rxabdefghijklmnop"
        self.expect([equation, *self.save(a=a, b=b)], np.einsum(equation, a, b), "f8")

    def test_bf16_is_saved_as_raw_bytes(self):
        a = self.rng.integers(-8, 8, (3, 4)).astype("f4")
        files = self.save(a=(a.view("u4") >> 16).astype("u2").view("V2"), b=a.T)
        saved = self.folder / "a.npy"  # ml_dtypes writes '<V2', where NumPy writes '|V2'
        saved.write_bytes(saved.read_bytes().replace(b"'|V2'", b"'<V2'", 1))
        self.assertIn("--dtype bf16", weft.refusal("contract", *files))
        if weft.BACKEND in ("cpu", "strict"):
            process = weft.run("contract", *files, "--dtype", "bf16", expect=None)
            self.assertIn("only be contracted on a GPU", process.stdout + process.stderr)
        else:
            self.expect([*files, "--dtype", "bf16"], a @ a.T, "f4")

    def test_hard_but_valid_input_is_not_called_wrong(self):
        a, b = np.full((64, 8192), 0.1, "f4"), np.full((8192, 64), 0.7, "f4")
        a[3, 5], a[9, 1] = np.inf, np.nan
        self.assertEqual(set(statuses(*self.save(a=a, b=b)).values()), {"ok"})

    def test_a_fallback_is_named_and_still_writes(self):
        files = self.save(a=np.ones(3, "f4"), b=np.ones(3, "f4"))
        self.assertIn("ran as native", weft.run("contract", "i,i", *files, "--method=split").stdout)
        self.assertEqual(np.load(self.out), 3)

    def test_a_wrong_result_is_not_written(self):
        files = self.save(a=np.ones(3), b=np.ones(3))
        weft.run("contract", "i,j", *files, "--plant", "wrong", expect=1)
        self.assertFalse(self.out.exists())

    def test_files_that_do_not_fit_are_refused(self):
        files = self.save(a=np.ones((2, 3)), b=np.ones((4, 2), "c8"))
        self.assertIn("mode 'k' has extent 4", weft.refusal("contract", *files))
        self.assertIn("complex", weft.refusal("contract", "ij,ki", *files, "--dtype", "f64"))
        self.assertIn("--c", weft.refusal("contract", "ij,ki", *files, "--beta", 1))
        with open(self.folder / "a.npy", "r+b") as file:
            file.truncate(140)
        self.assertIn("a.npy", weft.refusal("contract", "ij,ki", *files))


class Usage(unittest.TestCase):
    def test_causes_are_named(self):
        for arguments, cause in [
            (["ab,bc->ad"], "'d' is in no input"),
            (["ab,bc", "--extent", "a=2,b=2"], "mode 'c' has no extent"),
            (["--block", "x=2"], "no mode 'x'"),
            (["--ranks", 4], "--plan-only"),
            (["--plan-only", "--out", "d.npy"], "--out"),
            (["--extent", "i=-1"], "-1"),
            (["--extent", "i=1,i=2"], "twice"),
            (["--alpha", "1+"], "1+"),
            (["--alpha", "1j"], "must be real"),
            (["--beta", "1e39"], "range of f32"),
            (["--extent", "i=4000000000,k=4000000000"], "2^58"),
            ([*SMALL, "--memory", "host", "--workspace", 16], "workspace"),
        ]:
            self.assertIn(cause, weft.refusal("contract", *arguments))

    def test_tensors_beyond_the_machine_are_refused_at_once(self):
        process = weft.run("contract", "--extent", "i=9000000,j=9000000,k=1", expect=3)
        self.assertIn("host memory", process.stderr)


if __name__ == "__main__":
    weft.main()
