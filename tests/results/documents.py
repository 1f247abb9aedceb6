"""Made-up results, and a folder to keep them in."""

import json
import tempfile
import unittest
from pathlib import Path

from weft_command import PROGRAM, execute

# Part of what `weft check` 0.1.0 wrote on a GPU. Every later release must read it, so it is never
# made again.
SCHEMA_1 = Path(__file__).with_name("schema-1.json")


def row(median=1.0, spread=0.01, method="auto", job="pingpong", role="library", **params):
    """A row that is ok or, if `median` is a status, one that is not."""
    made = {"job": job, "method": method, "role": role, "params": params}
    if isinstance(median, str):
        return {**made, "status": median, "reason": f"why it is {median}"}
    seconds = {"median": median, "p10": median * (1 - spread), "p90": median * (1 + spread)}
    made |= {"status": "ok", "seconds": seconds}
    return {**made, "bytes_per_second": params["bytes"] / median} if params.get("bytes") else made


def document(rows, **fields):
    machine = {"backend": "cuda"}
    return {"schema": 1, "version": "0.1.0", "machine": machine, "results": rows, **fields}


def weft(*words, **options):
    return execute([PROGRAM, *words], **options)


class InFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, name, contents):
        """`contents` is bytes, a document, or its rows."""
        if isinstance(contents, list):
            contents = document(contents)
        if isinstance(contents, dict):
            contents = json.dumps(contents).encode()
        (self.folder / name).write_bytes(contents)
        return self.folder / name
