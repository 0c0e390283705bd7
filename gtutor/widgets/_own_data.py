"""The widgets of lesson 8."""

from collections.abc import Callable, Mapping

import ipywidgets
from torch import Tensor

from gtutor import _smiles
from gtutor.graph import Graph
from gtutor.plots import _lesson08
from gtutor.plots._canvas import Picture
from gtutor.plots._molecules import molecules
from gtutor.widgets._panel import Panel, slider

MAX_DRAWN = 150  # atoms


def misses(count: int, look_up: Callable[[int], tuple[str, Mapping[str, Graph]]]) -> Panel:
    """`look_up(rank)` gives a title, and the molecules to show under their captions."""

    def draw(rank: int) -> Picture:
        title, graphs = look_up(rank - 1)
        return molecules(graphs, title=title, numbered=False)

    return Panel(draw, rank=slider("rank of the error", 1, count, 1))


def smiles(start: str, explain: Callable[[Graph], tuple[str, Mapping[str, Tensor]]]) -> Panel:
    """`explain(graph)` gives a title, and for each panel a number for each atom."""

    def draw(text: str) -> Picture:
        try:
            _smiles.parse(text, MAX_DRAWN)
        except ValueError as error:
            return _lesson08.message("That is not a molecule that we can draw", str(error))
        title, panels = explain(graph := Graph.from_smiles(text))
        return _lesson08.explanations(graph, panels, title=title)

    box = ipywidgets.Text(start, description="SMILES", continuous_update=False)
    box.layout.width = "90%"
    return Panel(draw, text=box)
