"""Times weft against torch.einsum, and against cuTENSOR where that is installed, in turns, on the
shapes of cases.txt. Then it times the reference workload against cuTENSORMg. It checks all results.

Usage: einsum.py [FAMILY ...]      The reference workload is the family "reference".

The package `weft` must be installed, or in $PYTHONPATH.
"""

import collections
import functools
import statistics
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
import weft
from cutensor import Cutensor

# For each type: torch's name for it, the type of the reference, and the relative error allowed.
TYPES = {
    "f32": (torch.float32, torch.float64, 2e-5),
    "f64": (torch.float64, torch.float64, 1e-12),
    "c64": (torch.complex64, torch.complex128, 2e-5),
    "c128": (torch.complex128, torch.complex128, 1e-12),
}
ROUNDS, CALLS = 7, 4
BUSY_CYCLES = 3_000_000
REFERENCE_BLOCK = 2048

Works = dict[str, Callable[[], Any]]


class Case(NamedTuple):
    family: str
    type_name: str
    equation: str
    extents: dict[str, int]


def read_cases() -> Iterator[Case]:
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines():
        if not line.startswith("#"):
            family, type_name, equation, usual, *others = line.split()
            extents = dict.fromkeys(equation, int(usual)) | {x[0]: int(x[2:]) for x in others}
            yield Case(family, type_name, equation, extents)


def microseconds(work: Callable[[], Any]) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(BUSY_CYCLES)  # so that Python's time to enqueue is not measured
    work()
    start.record()
    for _ in range(CALLS):
        work()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) * 1e3 / CALLS


def check(case: Case, works: Works, result: Any, exact: Any) -> None:
    for name, work in works.items():
        result.fill_(float("nan"))
        work()
        if not float((result - exact).norm() / exact.norm()) < TYPES[case.type_name][2]:
            sys.exit(f"{name} is wrong on {case.equation} in {case.type_name}")


def race(
    case: Case,
    tensors: list[weft.Tensor],
    parts: list[list[Any]],
    peers: Works,
    *checked: Any,
) -> dict[str, float]:
    """Prints and returns the median time of each contender."""
    methods = ("native", "split") if case.type_name in ("f32", "c64") else ("native",)
    plans = {method: weft.Contraction(case.equation, *tensors, method=method) for method in methods}
    works: Works = {method: functools.partial(plan, *parts) for method, plan in plans.items()}
    check(case, works | {name: peers[name] for name in peers if name != "torch.einsum"}, *checked)
    works |= peers
    rounds = [{name: microseconds(work) for name, work in works.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(times[name] for times in rounds) for name in works}
    figures = (f"{name} {value:.0f}" for name, value in medians.items())
    print(*case[:3], *figures, sep=" | ", flush=True)
    return medians


def compare(cutensor: Cutensor | None, case: Case) -> dict[str, float]:
    dtype, exact_type, _ = TYPES[case.type_name]
    terms = case.equation.replace("->", ",").split(",")
    shapes = [[case.extents[mode] for mode in term] for term in terms]
    arrays = [torch.rand(shape, dtype=dtype, device="cuda") * 2 - 1 for shape in shapes]
    a, b, d = arrays
    tensors = [weft.Tensor(weft.Context.of(x), x.shape, dtype) for x in arrays]
    peers: Works = {"torch.einsum": lambda: torch.einsum(case.equation, a, b).contiguous()}
    if cutensor:
        peers["cuTENSOR"] = cutensor.plan(terms, arrays, torch.cuda.current_stream().cuda_stream)
    exact = torch.einsum(case.equation, a.to(exact_type), b.to(exact_type))
    return race(case, tensors, [[x] for x in arrays], peers, d, exact)


def compare_in_blocks(cutensor: Cutensor | None) -> None:
    """The arrays' modes are the block's column and row, and then the element's."""
    side = REFERENCE_BLOCK
    arrays = [torch.rand(2, 2, side, side, device="cuda") * 2 - 1 for _ in range(3)]
    a, b, d = arrays
    matrix = weft.Tensor(
        weft.Context.of(a), [2 * side] * 2, a.dtype, spread=(2, 2), element_strides=(1, side)
    )
    parts = [list(x.flatten(0, 1)) for x in arrays]
    peers: Works = {}
    if cutensor:
        peers["cuTENSORMg"] = cutensor.plan_blocks(arrays, torch.cuda.current_stream().cuda_stream)
    exact = torch.einsum("KIki,JKjk->JIji", a.double(), b.double())
    race(Case("reference", "f32", "ik,kj->ij", {}), [matrix] * 3, parts, peers, d, exact)


def summarise(label: str, rows: list[dict[str, float]]) -> None:
    for own, peer in (("native", "cuTENSOR"), ("native", "torch.einsum"), ("split", "native")):
        ratios = [row[peer] / row[own] for row in rows if own in row and peer in row]
        if ratios:
            print(
                f"{label}: {own} over {peer}, {statistics.geometric_mean(ratios):.2f}x",
                f"({min(ratios):.2f}x to {max(ratios):.2f}x)",
            )


def main(*families: str) -> None:
    torch.backends.cuda.matmul.allow_tf32 = False
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    try:
        cutensor = Cutensor()
        print("cuTENSOR", cutensor.version)
    except OSError as error:
        cutensor = None
        print("cuTENSOR is left out:", error)
    print("Times are in microseconds.")
    groups = collections.defaultdict(list)
    for case in read_cases():
        if case.family in families or not families:
            row = compare(cutensor, case)
            groups[f"{case.type_name}, {case.family}"].append(row)
            if case.family != "batch":  # its large gains would hide the others
                groups[f"{case.type_name}, all but batch"].append(row)
    if "reference" in families or not families:
        compare_in_blocks(cutensor)
    print("\nSpeed-ups, as the geometric mean and the range:")
    for label, rows in sorted(groups.items()):
        summarise(label, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
