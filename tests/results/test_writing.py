"""However a run ends, each file that it writes is the old one or the new, and no other is left."""

import os
import signal

from documents import SCHEMA_1, InFolder
from weft_command import PROGRAM, execute, main

OLD = b"what was there"
# Each writes more than 4 KiB to the path that follows it.
WRITERS = {
    "results": [
        "sync",
        "--backend",
        "cpu",
        "--streams",
        2,
        "--repeats",
        1,
        "--format",
        "json",
        "--output",
    ],
    "npy": ["contract", "--backend", "cpu", "--extent", "i=64,j=64,k=2", "--repeats", 1, "--out"],
    "page": ["report", SCHEMA_1, "--output"],
}
NFS = {"WEFT_TEST_NFS": "1"}


class Writing(InFolder):
    def write(self, writer, expect, environment, before=()):
        environment = {
            "LD_PRELOAD": os.environ["WEFT_TEST_INTERRUPT"],
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            **environment,
        }
        words = [*before, PROGRAM, *WRITERS[writer], self.folder / "file"]
        return execute(words, expect, environment)

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def interrupt(self, writer, number, environment):
        # A shell's background jobs inherit an ignored SIGINT.
        environment = {"WEFT_TEST_SIGNAL": str(int(number)), **environment}
        self.write(writer, -number, environment, ["env", "--default-signal"])

    def test_a_signal_leaves_no_new_file(self):
        for writer in WRITERS:
            for number in [signal.SIGINT, signal.SIGKILL]:
                self.interrupt(writer, number, {})
                self.assertEqual(self.contents(), {}, writer)

    def test_a_signal_keeps_the_old_file(self):
        self.save("file", OLD)
        cases = [(signal.SIGINT, {}), (signal.SIGKILL, {})]
        cases += [(signal.SIGINT, NFS), (signal.SIGTERM, NFS)]
        for writer in WRITERS:
            for number, environment in cases:
                self.interrupt(writer, number, environment)
                self.assertEqual(self.contents(), {"file": OLD}, (writer, number, environment))

    def test_sigkill_on_nfs_leaves_only_a_hidden_file(self):
        self.save("file", OLD)
        self.interrupt("page", signal.SIGKILL, NFS)
        hidden, kept = sorted(self.contents())
        self.assertRegex(hidden, r"^\.weft-\w{16}$")
        self.assertEqual(self.contents()[kept], OLD)

    def test_a_file_is_replaced_and_keeps_its_mode(self):
        for environment in [{}, NFS]:
            self.save("file", OLD).chmod(0o640)
            self.write("page", 0, environment)
            (page,) = self.contents().values()
            self.assertTrue(page.endswith(b"</html>\n"))
            self.assertEqual((self.folder / "file").stat().st_mode & 0o777, 0o640)

    def test_a_limit_on_the_size_of_files(self):
        self.save("file", OLD)
        for environment in [{}, NFS]:
            process = self.write("page", 3, environment, ["prlimit", "--fsize=4096"])
            self.assertIn("file': File too large", process.stderr)
            self.assertEqual(self.contents(), {"file": OLD})

    def test_a_full_disk(self):
        mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
        script = 'mount -t tmpfs -o size=8k full "$0"'
        if execute([*mount, script, self.folder], expect=None).returncode:
            self.skipTest("this user can't mount a small file system in a namespace")
        script += (
            ' && echo old >"$0/file" && "$@"; status=$?; ls -A "$0"; cat "$0/file"; exit $status'
        )
        for writer in WRITERS:
            process = self.write(writer, 3, {}, [*mount, script, self.folder])
            self.assertIn("file': No space left on device", process.stderr)
            self.assertTrue(process.stdout.endswith("file\nold\n"), process.stdout)
            self.assertNotIn(".weft", process.stdout)
            if writer == "results":
                self.assertIn('"median"', process.stdout)

    def test_a_full_standard_output(self):
        process = execute(["sh", "-c", '"$0" report "$1" >/dev/full', PROGRAM, SCHEMA_1], 3)
        self.assertIn("No space left on device", process.stderr)


if __name__ == "__main__":
    main()
