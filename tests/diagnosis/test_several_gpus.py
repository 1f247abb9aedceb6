"""The command on the strict back end's GPUs, of which only neighbours have peer access."""

import unittest

from weft_command import main, report, results

THREE = {"WEFT_STRICT_DEVICES": "3", "WEFT_STRICT_PEERS": "partial"}


class SeveralGpus(unittest.TestCase):
    def test_only_kernels_need_peer_access(self):
        rows = results("bandwidth", "--size=5000", "--repeats=2", environment=THREE)
        self.assertEqual({row["status"] for row in rows if row["method"] != "kernel"}, {"ok"})
        skipped = {
            (row["params"]["device"], row["params"]["peer"])
            for row in rows
            if row["status"] == "skipped" and "peer" in row["params"]
        }
        self.assertEqual(skipped, {(0, 2), (2, 0)})

    def test_pairs_of_ranks_on_gpus_of_their_own(self):
        words = ["--all-pairs", "--memory=device", "--size=4K", "--repeats=1"]
        rows = results("pingpong", *words, ranks=3, environment=THREE)
        self.assertEqual([row["status"] for row in rows], ["ok"] * 3)

    def test_buffers_outlive_the_peers_channels(self):
        words = ["--memory=device", "--size=1M", "--repeats=1", "--method=ipc,ipc-host,auto"]
        rows = results("pingpong", *words, ranks=2, environment=THREE)
        self.assertEqual([row["status"] for row in rows], ["ok"] * 3)

    def test_findings_from_a_live_survey(self):
        words = ["--jobs=bandwidth", "--devices=1", "--repeats=1"]
        found = report("check", *words, ranks=2, environment=THREE)
        self.assertEqual(len(found["machine"]["gpus"]), 3)
        cases = {finding["kind"]: len(finding["cases"]) for finding in found["findings"]}
        self.assertEqual(
            cases, {"idle-gpu": 1, "no-peer-access": 2, "time-slicing": 1, "no-gpu-aware-mpi": 1}
        )


if __name__ == "__main__":
    main()
