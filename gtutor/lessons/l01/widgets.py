"""The widgets of lesson 1. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l01 import figures
from gtutor.plots.canvas import Picture
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json, drawing

TEMPERATURES = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100]


def _molecule(graph: Graph) -> Json:
    return {"drawing": drawing(graph), "adjacency": graph.adjacency().sign()}


def _still(graph: Graph, weights: Tensor) -> Picture:
    return figures.query_weights(graph, weights, min(2, graph.num_nodes - 1))


@keyed
def plane(graph: Graph, q: Tensor, k: Tensor) -> Explorable:
    """q and k are [nodes, 2], so that they can be dragged."""
    if q.shape != (graph.num_nodes, 2) or k.shape != q.shape:
        raise ValueError(
            f"q and k must have the shape [{graph.num_nodes}, 2] to be drawn in the plane, but "
            f"have {list(q.shape)} and {list(k.shape)}."
        )
    scores = (q @ k.T / 2**0.5).masked_fill(graph.adjacency() == 0, -torch.inf)
    still = _still(graph, scores.softmax(dim=1).nan_to_num(0.0))
    return Explorable(_molecule(graph) | {"q": q, "k": k}, still)


@keyed
def query(graph: Graph, rules: Mapping[str, Callable[[float], Tensor]]) -> Explorable:
    """Each rule takes a temperature, and gives a matrix of weights."""
    data = _molecule(graph) | {"rules": list(rules), "temperatures": TEMPERATURES}
    weights = [[rule(temperature) for temperature in TEMPERATURES] for rule in rules.values()]
    still = _still(graph, weights[0][TEMPERATURES.index(1)])
    return Explorable(data | {"weights": weights}, still)


@keyed
def steps(graph: Graph, *tensors: Tensor) -> Explorable:
    """The tensors are q, k, v, scores, weights and out, for one head."""
    data: Json = {"drawing": drawing(graph), "src": graph.src, "dst": graph.dst}
    data |= dict(zip(["q", "k", "v", "scores", "weights", "out"], tensors, strict=True))
    return Explorable(data, figures.operation("SDDMM", graph, *tensors, edge=0))
