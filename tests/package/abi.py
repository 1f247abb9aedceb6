#!/usr/bin/env python3
"""Fails if weft's binary interface has lost or changed anything that the baseline lists.

The interface is a set of facts, one a line. New facts are allowed, so are new functions, types and
enumerators, and members past the old `sizeof` of a struct that starts with `size`. The symbols come
from the libraries, and their types from the headers, as libabigail reads them from a probe.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
BASELINE = Path(__file__).with_name("abi.txt")
LIBRARIES = ["libweft.so", "libweft-mpi.so"]


def output_of(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def public_symbols(library):
    """Each exported name, with its version."""
    listing = output_of("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
    found = re.findall(r"^\w+ [^A] (\w+)@+(\S+)$", listing, re.MULTILINE)
    return [(name, version) for name, version in found if "PRIVATE" not in version]


class Types:
    """The types in libabigail's description of a library."""

    def __init__(self, description):
        self.root = ElementTree.fromstring(description)
        self.by_id = {node.get("id"): node for node in self.root.iter() if node.get("id")}

    def of(self, node):
        """How the type that `node` refers to is spelled."""
        kind = self.by_id[node.get("type-id")]
        if kind.tag == "pointer-type-def":
            return self.of(kind) + " *"
        if kind.tag == "qualified-type-def":
            return self.of(kind) + (" const" if kind.get("const") else "")
        if kind.tag == "array-type-def":
            return self.of(kind) + "".join(f"[{axis.get('length')}]" for axis in kind)
        if kind.tag == "function-type":
            parameters = (
                "..." if each.get("is-variadic") else self.of(each)
                for each in kind.findall("parameter")
            )
            return f"{self.of(kind.find('return'))} ({', '.join(parameters)})"
        return kind.get("name")

    def public(self, tag):
        return [node for node in self.root.iter(tag) if node.get("name").startswith("weft_")]

    def struct_facts(self, struct):
        name = struct.get("name")
        members = struct.findall("data-member")
        # A member owns the padding behind it: old programs may have left anything there.
        starts = [int(member.get("layout-offset-in-bits", 0)) // 8 for member in members]
        starts.append(int(struct.get("size-in-bits", 0)) // 8)
        for place, member in enumerate(members):
            variable = member.find("var-decl")
            yield (
                f"member {name}.{variable.get('name')}: {self.of(variable)}, "
                f"number {place}, from byte {starts[place]} to {starts[place + 1]}"
            )
        if members and members[0].find("var-decl").get("name") != "size":
            yield f"struct {name}: {len(members)} members, {struct.get('size-in-bits')} bits"

    def facts(self):
        for struct in self.public("class-decl") + self.public("union-decl"):
            yield from self.struct_facts(struct)
        for enum in self.public("enum-decl"):
            for each in enum.findall("enumerator"):
                yield f"enumerator {enum.get('name')}.{each.get('name')} = {each.get('value')}"
        for alias in self.public("typedef-decl"):
            if self.of(alias) != alias.get("name"):
                yield f"typedef {alias.get('name')}: {self.of(alias)}"
        for probe in self.root.findall("abi-instr/var-decl"):
            function = self.of(probe).removesuffix(" *")
            yield f"function {probe.get('name').removeprefix('probe_')}: {function}"


def header_facts(headers, functions, compiler):
    lines = [f"#include <weft/{header.name}>" for header in sorted(headers.glob("weft/*.h"))]
    lines += [f"__typeof__({name}) *probe_{name};" for name in functions]
    with tempfile.TemporaryDirectory() as folder:
        source, probe = Path(folder, "probe.c"), Path(folder, "probe.so")
        source.write_text("\n".join(lines) + "\n")
        compile_probe = [compiler, f"-I{headers}", source]
        output_of(*compile_probe, "-g", "-fno-eliminate-unused-debug-types", "-shared", "-o", probe)
        yield from Types(output_of("abidw", "--load-all-types", probe)).facts()
        macros = output_of(*compile_probe, "-E", "-dM")
    # A limit may rise. Where it sizes an array, the member's type shows that.
    for name, value in re.findall(r"^#define (WEFT_\w+) \(?(-?\d[^)\n]*)", macros, re.MULTILINE):
        if "_MAX_" not in name and "_VERSION_" not in name:
            yield f"constant {name} = {value}"


def read_interface(headers, libraries, compiler):
    facts, functions = set(), set()
    for library in LIBRARIES:
        soname = re.search(r"SONAME +(\S+)", output_of("objdump", "-p", libraries / library))[1]
        for name, version in public_symbols(libraries / library):
            facts.add(f"symbol {name}: version {version} of {soname}")
            functions.add(name)
    return facts | set(header_facts(headers, sorted(functions), compiler))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--headers", type=Path, default=ROOT / "include")
    parser.add_argument("--libraries", type=Path, default=ROOT / "build/lib")
    parser.add_argument("--baseline", type=Path, default=BASELINE)
    parser.add_argument("--compiler", default="mpicc")
    parser.add_argument("--update", action="store_true", help="rewrite the baseline")
    given = parser.parse_args()
    try:
        present = read_interface(given.headers, given.libraries, given.compiler)
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"can't read the interface; is every exported name in a public header? {error}")
    if given.update:
        given.baseline.write_text("".join(f"{fact}\n" for fact in sorted(present)))
    promised = set(given.baseline.read_text().splitlines())
    for fact in sorted(promised - present):
        print(f"gone or changed: {fact}")
    for fact in sorted(present - promised):
        print(f"new: {fact}")
    print(f"{len(promised & present)} of the baseline's {len(promised)} facts hold")
    sys.exit(0 if promised <= present else 1)


if __name__ == "__main__":
    main()
