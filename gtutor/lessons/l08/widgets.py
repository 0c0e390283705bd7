"""The widgets of lesson 8. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from gtutor import chemistry
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l08 import figures
from gtutor.plots.layout import layout
from gtutor.plots.molecules import molecules
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import MAX_NODES, Json, drawing

MAX_DRAWN = 150  # atoms
EXAMPLES = {"caffeine": "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "water": "O"}


def _surroundings(graph: Graph) -> list[tuple[str, ...]]:
    """For each atom: its element, and its neighbours' elements with the kinds of their bonds."""
    symbols = layout(graph).symbols
    kinds = [0] * graph.num_edges
    if graph.edge_features is not None:
        kinds = graph.edge_features[:, 0].tolist()
    around: list[list[str]] = [[] for _ in symbols]
    for src, dst, kind in zip(graph.src.tolist(), graph.dst.tolist(), kinds, strict=True):
        around[dst].append(f"{kind} {symbols[src]}")
    return [(symbol, *sorted(bonds)) for symbol, bonds in zip(symbols, around, strict=True)]


def _side_by_side(graphs: Mapping[str, Graph]) -> list[Json]:
    kinds = {caption: _surroundings(graph) for caption, graph in graphs.items()}
    shared = set.intersection(*map(set, kinds.values()))
    return [
        {
            "caption": caption,
            "drawing": drawing(graph) if graph.num_nodes <= MAX_NODES else None,
            "own": [atom for atom, kind in enumerate(kinds[caption]) if kind not in shared],
        }
        for caption, graph in graphs.items()
    ]


@keyed
def misses(count: int, look_up: Callable[[int], tuple[str, Mapping[str, Graph]]]) -> Explorable:
    """`look_up(rank)` gives a title, and the molecules to show under their captions."""
    found = [look_up(rank) for rank in range(count)]
    listed = [{"title": title, "molecules": _side_by_side(graphs)} for title, graphs in found]
    title, graphs = found[0]
    return Explorable({"misses": listed}, molecules(graphs, title=title, numbered=False))


@keyed
def smiles(start: str, explain: Callable[[Graph], tuple[str, Mapping[str, Tensor]]]) -> Explorable:
    """`explain(graph)` gives a title, and for each panel a number for each atom."""

    def answer(text: str) -> dict[str, Any]:
        try:
            chemistry.parse(text, MAX_DRAWN)
        except ValueError as error:
            return {"text": text, "refused": str(error)}
        graph = Graph.from_smiles(text)
        title, panels = explain(graph)
        return {"text": text, "title": title, "drawing": drawing(graph), "panels": panels}

    first = answer(start)
    examples = {"the starting molecule": first} | {n: answer(text) for n, text in EXAMPLES.items()}
    if "refused" in first:
        still = figures.message("That is not a molecule that we can draw", first["refused"])
    else:
        graph = Graph.from_smiles(start)
        still = figures.explanations(graph, first["panels"], title=first["title"])
    return Explorable({"examples": examples}, still, answer)
