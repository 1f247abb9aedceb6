#!/usr/bin/env python3
"""Draws docs/plots/*.svg from the tables of docs/performance.md. It needs matplotlib."""

import re
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
# weft is drawn in solid blues, and its peers in dashed warm colours.
OURS = ["#0072b2", "#56b4e9", "#009e73"]
PEERS = ["#d55e00", "#e69f00"]
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "weft",  # so that the same tables give the same files
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "figure.figsize": (7.5, 3.6),
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}

Row = dict[str, str]


def table(*columns: str) -> list[Row]:
    """The rows of the first table that has these columns."""
    for text in re.findall(r"(?:^\|.*\n)+", (DOCS / "performance.md").read_text(), re.MULTILINE):
        lines = re.sub("[`*]", "", text).splitlines()
        head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        if set(columns) <= set(head):
            return [dict(zip(head, row, strict=True)) for row in rows]
    raise SystemExit(f"performance.md has no table with the columns {columns}")


def numbers(cell: str) -> list[float]:
    return [float(found) for found in re.findall(r"[\d.]+", cell.replace(",", ""))]


def save(name: str, axes: Any, title: str) -> None:
    """The background is white, and not transparent, so that a dark page can't hide the text."""
    axes.set_title(title, loc="left")
    axes.figure.legend(loc="outside right center")
    axes.figure.savefig(DOCS / f"plots/{name}.svg", metadata={"Date": None, "Creator": None})


def times(rows: list[Row], along: str, peers: list[str], ours: list[str]) -> Any:
    """A curve for each of those columns. `along` holds sizes in bytes, or plain numbers."""
    axes = plt.figure().subplots()
    places = [numbers(row[along])[0] * UNITS.get(row[along].split()[-1], 1) for row in rows]
    for columns, colours, line in [(peers, PEERS, "s--"), (ours, OURS, "o-")]:
        for column, colour in zip(columns, colours, strict=False):
            values = [numbers(row[column])[0] for row in rows]
            axes.loglog(places, values, line, color=colour, label=column, markersize=4)
    axes.minorticks_off()
    axes.set_xticks(places, [row[along] for row in rows])
    low, high = axes.get_ylim()
    steps = (1, 2, 5) if high / low < 1000 else (1,)
    ticks = [step * 10**power for power in range(7) for step in steps]
    axes.set_yticks([tick for tick in ticks if low <= tick <= high])
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set_ylabel("microseconds (lower is better)")
    return axes


def speed_ups(rows: list[Row], columns: list[str]) -> Any:
    """A cell is a mean, which its least and greatest value may follow."""
    axes = plt.figure(figsize=(7.5, 5)).subplots()
    for shift, (column, colour, marker) in enumerate(zip(columns, OURS, "osD", strict=True)):
        cells = {at + (shift - 1) / 4: numbers(row[column]) for at, row in enumerate(rows)}
        cells = {at: cell for at, cell in cells.items() if cell}
        axes.hlines(list(cells), *([end(c) for c in cells.values()] for end in (min, max)), colour)
        means = [cell[0] for cell in cells.values()]
        axes.semilogx(means, list(cells), marker, color=colour, label=column, markersize=5)
    axes.axvline(1, color=PEERS[0], linestyle="--", label="cuTENSOR", zorder=1)
    axes.minorticks_off()
    ticks = [1, 1.5, 2, 3, 5, 10, 20]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.set_yticks(range(len(rows)), [row["Family"] for row in rows])
    axes.invert_yaxis()
    axes.set_xlabel("weft's speed-up: geometric mean and range (higher is better)")
    return axes


def main() -> None:
    plt.style.use(["default", STYLE])
    ours = ["weft, blocking", "weft, in a stream"]

    peers = ["UCX", "NVSHMEM, in a stream"]
    axes = times(table("Device memory", *peers), "Device memory", peers, ours)
    axes.set_xlabel("message")
    save("channel", axes, "A message one way, 2 ranks on one GPU")

    axes = times(
        table("L", "Packet bytes"), "L", ["mpi-tuned"], ["weft, blocking", "weft, replayed"]
    )
    axes.set_xlabel("L, the lattice's local length")
    save("halo", axes, "A lattice's halo exchange, 2 ranks on one GPU")

    peers = ["mpi", "naive-staged, plain MPI"]
    rows = [row for row in table("Ranks", "Size", *peers) if row["Ranks"] == "2"]
    axes = times(rows, "Size", peers, ["weft"])
    axes.set_xlabel("each rank's array")
    save("allreduce", axes, "A blocking all-reduce, 2 ranks on one GPU")

    types = ["f32", "f64", "c64 and c128"]
    save("contraction", speed_ups(table("Family", *types), types), "Contractions, by family")


if __name__ == "__main__":
    main()
