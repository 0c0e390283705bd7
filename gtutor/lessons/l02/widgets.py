"""The widgets of lesson 2. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l02 import figures
from gtutor.widgets.controls import menu, node_menu, slider
from gtutor.widgets.panel import Panel


@keyed
def patterns(
    graph: Graph, edges: Mapping[str, Graph], layers_needed: Callable[[Graph], float]
) -> Panel:
    return Panel(
        lambda name, atom: figures.pattern(
            graph, edges[name], name, atom, layers_needed(edges[name])
        ),
        name=menu("pattern", edges, min(1, len(edges) - 1)),
        atom=node_menu("query atom", graph, graph.num_nodes // 2 - 1),
    )


@keyed
def reach(graph: Graph, influence: Callable[[int, int], Tensor], *, most_layers: int) -> Panel:
    """`influence(source, layers)` is how far each atom's output moves with the source's input."""
    return Panel(
        lambda source, layers: figures.reach(graph, influence(source, layers), layers, source),
        source=node_menu("nudge atom", graph, 0),
        layers=slider("layers", 0, most_layers, min(3, most_layers)),
    )
