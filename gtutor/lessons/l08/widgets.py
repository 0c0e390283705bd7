"""The widgets of lesson 8. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping
from typing import Any

from torch import Tensor

from gtutor import chemistry
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l08 import figures
from gtutor.plots.molecules import molecules
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import drawing, side_by_side

MAX_DRAWN = 150  # atoms
EXAMPLES = {"caffeine": "Cn1cnc2c1c(=O)n(C)c(=O)n2C", "water": "O"}


@keyed
def misses(count: int, look_up: Callable[[int], tuple[str, Mapping[str, Graph]]]) -> Explorable:
    """`look_up(rank)` gives a title, and the molecules to show under their captions."""
    found = [look_up(rank) for rank in range(count)]
    listed = [{"title": title, "molecules": side_by_side(graphs)} for title, graphs in found]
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
