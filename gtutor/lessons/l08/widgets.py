"""The widgets of lesson 8. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

import ipywidgets
from torch import Tensor

from gtutor import chemistry
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l08 import figures
from gtutor.plots.canvas import Picture
from gtutor.plots.molecules import molecules
from gtutor.widgets.controls import slider
from gtutor.widgets.panel import Panel

MAX_DRAWN = 150  # atoms


@keyed
def misses(count: int, look_up: Callable[[int], tuple[str, Mapping[str, Graph]]]) -> Panel:
    """`look_up(rank)` gives a title, and the molecules to show under their captions."""

    def draw(rank: int) -> Picture:
        title, graphs = look_up(rank - 1)
        return molecules(graphs, title=title, numbered=False)

    return Panel(draw, rank=slider("rank of the error", 1, count, 1))


@keyed
def smiles(start: str, explain: Callable[[Graph], tuple[str, Mapping[str, Tensor]]]) -> Panel:
    """`explain(graph)` gives a title, and for each panel a number for each atom."""

    def draw(text: str) -> Picture:
        try:
            chemistry.parse(text, MAX_DRAWN)
        except ValueError as error:
            return figures.message("That is not a molecule that we can draw", str(error))
        title, panels = explain(graph := Graph.from_smiles(text))
        return figures.explanations(graph, panels, title=title)

    box = ipywidgets.Text(start, description="SMILES", continuous_update=False)
    box.layout.width = "90%"
    return Panel(draw, text=box)
