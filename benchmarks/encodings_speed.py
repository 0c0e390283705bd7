"""The Laplacian encoding (k = 8) of all of molhiv, against `dgl.lap_pe`, per 1,000 molecules.

DGL takes one molecule at a time, so it is timed on an even sample, already converted.
"""

from collections.abc import Callable

import torch
from _timing import Row, interleaved, main

from gtutor.compat.detect import find_dgl
from gtutor.datasets import load
from gtutor.encodings import laplacian_pe


def measure(quick: bool) -> list[Row]:
    graph = load("bace" if quick else "molhiv").graph
    sides: dict[str, Callable[[], object]] = {"laplacian_pe": lambda: laplacian_pe(graph, 8)}
    counts = {"laplacian_pe": graph.num_graphs}
    if dgl := find_dgl().module:
        sample = [graph.select([i]).to_dgl() for i in torch.arange(graph.num_graphs)[::50]]
        sides["dgl.lap_pe"] = lambda: [dgl.lap_pe(g, 8, padding=True) for g in sample]
        counts["dgl.lap_pe"] = len(sample)
    times = interleaved(sides, 1 if quick else 3)
    rows: list[Row] = [
        {"side": side} | {name: round(1000 * ms / counts[side], 1) for name, ms in timing.items()}
        for side, timing in times.items()
    ]
    return [row | {"times as long": round(row["ms"] / rows[0]["ms"], 1)} for row in rows]


if __name__ == "__main__":
    main(__doc__, measure)
