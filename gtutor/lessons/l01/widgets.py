"""The widgets of lesson 1. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l01 import figures
from gtutor.widgets.controls import choice_slider, menu, node_menu, slider
from gtutor.widgets.panel import Panel


@keyed
def query(graph: Graph, rules: Mapping[str, Callable[[float], Tensor]]) -> Panel:
    """Each rule takes a temperature, and gives a matrix of weights."""
    return Panel(
        lambda atom, temperature, rule: figures.query_weights(
            graph, rules[rule](temperature), atom
        ),
        atom=node_menu("query atom", graph, 2),
        rule=menu("rule", rules),
        temperature=choice_slider("temperature", [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100], 1),
    )


@keyed
def steps(graph: Graph, *tensors: Tensor) -> Panel:
    """The tensors are q, k, v, scores, weights and out, for one head."""
    return Panel(
        lambda name, edge: figures.operation(name, graph, *tensors, edge=edge),
        name=choice_slider("operation", figures.OPERATIONS, "SDDMM"),
        edge=slider("edge", 0, graph.num_edges - 1, 0),
    )
