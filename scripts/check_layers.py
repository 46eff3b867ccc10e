"""check_layers.py BUILD: checks the direction of dependencies in benchmarks/.

A folder may use only those below it, and no files may depend on each other in a circle. A file
depends on the headers that it includes, and on the files whose symbols its object in BUILD uses.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path("benchmarks")

#: From the bottom up. Folders on one line do not use each other, and none uses preload.
LAYERS = [
    ["base"],
    ["runtime"],
    ["progress", "trace"],
    ["rma", "preload"],
    ["measure"],
    ["suite"],
    ["micro", "kernels", "replay"],
    ["cli"],
]
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}

Graph = dict[Path, set[Path]]


def includes() -> Graph:
    return {
        path.relative_to(ROOT): set(
            map(Path, re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.M))
        )
        for path in ROOT.rglob("*.[ch]")
    }


def calls(build: Path) -> Graph:
    defined: dict[str, Path] = {}
    used: dict[Path, set[str]] = defaultdict(set)
    for path in ROOT.rglob("*.c"):
        command = ["nm", "--portability", "--extern-only", str(build / path.with_suffix(".o"))]
        for line in subprocess.check_output(command, text=True).splitlines():
            symbol, kind = line.split()[:2]
            if kind == "U":
                used[path.relative_to(ROOT)].add(symbol)
            elif kind in "BDRTi" and not re.match("P?MPI_", symbol):
                defined[symbol] = path.relative_to(ROOT)
    return {path: {defined[s] for s in symbols if s in defined} for path, symbols in used.items()}


def faults(graph: Graph) -> list[str]:
    found = [
        f"{user} uses {used}, which is not below it"
        for user, uses in graph.items()
        for used in uses
        if used.parts[0] != user.parts[0]
        and (LEVELS[used.parts[0]] >= LEVELS[user.parts[0]] or used.parts[0] == "preload")
    ]
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        found.append("a circle: " + " uses ".join(map(str, reversed(error.args[1]))))
    return found


if __name__ == "__main__":
    sys.exit("\n".join(sorted({*faults(includes()), *faults(calls(Path(sys.argv[1])))})) or None)
