"""`weft info`, on this machine and on a recorded one."""

import tempfile
import unittest
from collections import Counter
from itertools import combinations
from pathlib import Path

from machines import GPUS, ROOT_PORT, Cluster
from weft_command import BACKEND, main, report, run


class Here(unittest.TestCase):
    def test_every_pair_has_its_paths(self):
        machine = report("info", "--devices", "0", ranks=3)["machine"]
        found = [(p["from"], p["to"], p["memory"], p["bytes"]) for p in machine["paths"]]
        messages = [(memory, size) for memory in ("host", "device") for size in (8, 1 << 20)]
        pairs = combinations(range(3), 2)
        self.assertEqual(found, [(*pair, *message) for pair in pairs for message in messages])
        for path in machine["paths"]:
            self.assertEqual(path["relation"], "same device")
            self.assertIn(path["path"], ("ipc", "ipc-host", "shm", "mpi", "staged"))
        self.assertTrue(all(rank["numa_nodes"] for rank in machine["ranks"]))
        if BACKEND in ("cuda", "hip"):
            uuids = [gpu["uuid"] for gpu in machine["gpus"]]
            self.assertEqual(uuids.count(machine["ranks"][0]["uuid"]), 1)

    def test_the_paths_are_the_librarys(self):
        excluded = {"WEFT_EXCLUDE_PATHS": "ipc,ipc-host,shm,mpi"}
        text = run("info", "--devices", "0", ranks=2, environment=excluded).stdout
        self.assertRegex(text, r"same device +device +1 MiB +staged +1 +0-1")

    def test_gpu_support_is_told_without_a_launcher(self):
        text = run("info", environment={"WEFT_GPU_AWARE_MPI": "0"}).stdout
        self.assertRegex(text, r"GPU-aware: no \(.*WEFT_GPU_AWARE_MPI")

    def test_a_broken_launcher_costs_only_that(self):
        text = run("info", environment={"WEFT_MPIEXEC": "false"}).stdout
        self.assertIn("MPI could not be examined: false could not run", text)
        self.assertIn("Peer access", text)

    def test_a_broken_plugin_is_explained(self):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "weft-cuda.so").write_text("not a library")
            found = report(
                "info", "--backend=auto", environment={"WEFT_PLUGIN_DIRECTORY": directory}
            )
        backends = {entry["name"]: entry for entry in found["machine"]["backends"]}
        self.assertTrue(backends["cpu"]["available"])
        self.assertRegex(backends["cuda"]["reason"], "weft-cuda.so: .*(too short|ELF)")
        self.assertIn("not installed", backends["hip"]["reason"])


class Recorded(unittest.TestCase):
    def test_numa_nodes_and_links(self):
        cluster = Cluster()
        cluster.set_link(GPUS[0], ROOT_PORT, None, speed=2.5)
        text = cluster.show("info")
        self.assertRegex(text, r"GPU-0-0 +0000:11:00.0 +0 +0-1 .* x16 at 2.5 GT/s; rated x16 at 32")
        self.assertRegex(text, r"GPU-0-3 +0000:84:00.0 +1 +2-3 .* x16 at 32 GT/s")
        self.assertRegex(text, r"(?m)^ +3 +node0 +3 +3 +1 +GPU-0-3$")

    def test_a_link_under_load_has_its_rate(self):
        cluster = Cluster()
        del cluster.gpus[1:]
        link = cluster.report("load")["machine"]["gpus"][0]["link"]
        self.assertEqual(link["rated_width"], 16)
        self.assertTrue(1e6 < link["bytes_per_second"] < 1e13, link)

    def test_hundreds_of_ranks_show_only_the_nodes_that_differ(self):
        cluster = Cluster(nodes=128)
        cluster.ranks[301]["cores"] = "3"
        text = cluster.show("info")
        self.assertLess(len(text.splitlines()), 50)
        self.assertRegex(text, r"301 +node75 +1 +3 ")
        self.assertIn("and 504 more", text)

    def test_few_pairs_stand_for_all_those_of_hundreds_of_ranks(self):
        cluster = Cluster(nodes=16)
        ranks = cluster.ranks = (cluster.ranks[::2] + cluster.ranks[1::2]) * 3 + cluster.ranks[:5]
        relations = ["other node", "same node", "same device"]
        expected = Counter(
            relations[(one["host"] == other["host"]) + (one["uuid"] == other["uuid"])]
            for one, other in combinations(ranks, 2)
        )
        paths = cluster.report()["machine"]["paths"]
        found = Counter()
        for path in paths:
            found[path["relation"]] += path["pairs"]
        self.assertEqual(found, expected)
        self.assertEqual(len(paths), 16 * (4 + 6) + 15)


if __name__ == "__main__":
    main()
