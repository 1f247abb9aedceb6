"""abi.py fails on each kind of break, and passes what only adds. It runs on a mock of weft."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HEADER = """
#include <stddef.h>
#define WEFT_OWNER_HOST (-1)
typedef enum weft_role { WEFT_LOW = 0, WEFT_HIGH = 1 /*more values*/ } weft_role;
typedef struct weft_box { int start[6]; char flag; /*more box*/ } weft_box;
typedef struct weft_options {
    size_t size; char flag; /*hole*/ long bytes; int rank; int peer; char last; /*more options*/
} weft_options;
typedef void (*weft_callback)(float value);
int weft_create(const weft_options *options, short count);
int weft_destroy(void);
int weft_send(void);
int weft_later(void);
"""
FILES = {
    "weft/core.h": HEADER,
    "libweft.c": "int weft_create(void) { return 0; }\nint weft_destroy(void) { return 0; }\n",
    "libweft-mpi.c": "int weft_send(void) { return 0; } /*more functions*/\n",
    "symbols.map": "WEFT_0.1 { global: weft_*; local: *; };\n",
}


class Changes(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "weft").mkdir()
        self.assertEqual(self.check("", "", "--update").returncode, 0)

    def check(self, old, new, *options):
        for name, text in FILES.items():
            (self.folder / name).write_text(text.replace(old, new))
        for name in ["libweft", "libweft-mpi"]:
            flags = f"-Wl,-soname,{name}.so.0,--version-script=symbols.map"
            words = ["cc", "-shared", flags, f"{name}.c", "-o", f"{name}.so"]
            subprocess.run(words, cwd=self.folder, check=True)
        words = [sys.executable, Path(__file__).resolve().with_name("abi.py"), "--compiler=cc"]
        words += ["--headers=.", "--libraries=.", "--baseline=abi.txt", *options]
        return subprocess.run(words, cwd=self.folder, capture_output=True, text=True, check=False)

    def test_breaks_fail(self):
        for old, new, named in [
            ("int weft_destroy(void) { return 0; }", "", "symbol weft_destroy"),
            ("WEFT_0.1", "WEFT_0.2", "symbol weft_send"),
            ("short count", "long count", "function weft_create"),
            ("int rank; int peer;", "int peer; int rank;", "member weft_options.rank"),
            ("int peer;", "float peer;", "member weft_options.peer"),
            ("int peer;", "", "member weft_options.peer"),
            ("/*hole*/", "char other;", "member weft_options.bytes"),
            ("/*more options*/", "int other;", "member weft_options.last"),
            ("/*more options*/", "int other; double limit;", "member weft_options.last"),
            ("start[6]", "start[8]", "member weft_box.start"),
            ("/*more box*/", "char other;", "struct weft_box"),
            ("WEFT_HIGH = 1", "WEFT_HIGH = 2", "enumerator weft_role.WEFT_HIGH"),
            ("float value", "double value", "typedef weft_callback"),
            ("(-1)", "(-2)", "constant WEFT_OWNER_HOST"),
        ]:
            with self.subTest(old=old, new=new):
                process = self.check(old, new)
                self.assertEqual(process.returncode, 1)
                self.assertIn(f"gone or changed: {named}", process.stdout)

    def test_additions_pass(self):
        for old, new, named in [
            ("/*more options*/", "double limit;", "member weft_options.limit"),
            ("/*more values*/", ", WEFT_MIDDLE = 2", "enumerator weft_role.WEFT_MIDDLE"),
            ("/*more functions*/", "int weft_later(void) { return 0; }", "symbol weft_later"),
        ]:
            with self.subTest(new=new):
                process = self.check(old, new)
                self.assertEqual(process.returncode, 0, process.stdout + process.stderr)
                self.assertIn(f"new: {named}", process.stdout)


if __name__ == "__main__":
    unittest.main(verbosity=2)
