"""The widgets of lesson 0. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable

from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import Picture
from gtutor.plots.layout import node_names
from gtutor.plots.molecules import molecules
from gtutor.widgets.controls import node_menu, slider
from gtutor.widgets.panel import Panel


@keyed
def rounds(graph: Graph, spread: Callable[[int, int], Tensor]) -> Panel:
    """`spread(atom, rounds)` is a number for each atom."""

    def draw(atom: int, rounds: int) -> Picture:
        title = f"A 1 placed on {node_names(graph)[atom]}, after round {rounds}"
        panel = {"": graph}
        return molecules(panel, title=title, values=[spread(atom, rounds)], decimals=0)

    return Panel(draw, atom=node_menu("start at", graph, 0), rounds=slider("rounds", 0, 5, 2))
