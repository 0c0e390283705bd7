"""How the greedy dominating set's cost grows, on random 6-regular graphs with k = 2."""

import tracemalloc
from functools import partial

import networkx as nx
from _timing import Row, interleaved, main

from gtutor import Graph
from gtutor.anchors import greedy_dominating_set


def measure(quick: bool) -> list[Row]:
    sides = {}
    for nodes in (100, 1_000) if quick else (1_000, 10_000, 100_000):
        graph = Graph.from_networkx(nx.random_regular_graph(6, nodes, seed=0))
        sides[f"{nodes:,}"] = partial(greedy_dominating_set, graph, 2)
    rows: list[Row] = []
    for name, timing in interleaved(sides, 2 if quick else 7).items():
        tracemalloc.start()  # it sees numpy's and scipy's arrays, which are where the memory goes
        count = len(sides[name]())
        peak = round(tracemalloc.get_traced_memory()[1] / 1e6, 2)
        tracemalloc.stop()
        row = {"nodes": name, "anchors": count, **timing, "MB": peak}
        if rows:
            row["time growth"] = round(timing["ms"] / rows[-1]["ms"], 1)
            row["memory growth"] = round(peak / rows[-1]["MB"], 1)
        rows.append(row)
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
