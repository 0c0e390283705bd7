"""The widgets of lesson 5. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import LinearConstraint, milp
from torch import Tensor

from gtutor.anchors import anchor_distances, sapd
from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l05 import figures
from gtutor.plots.canvas import to_numpy
from gtutor.plots.matrices import matrices
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json, drawing, floats, levels

RADII = [1, 2, 3, 4]
STRENGTHS = [-4, -2, -1, -0.5, -0.25, -0.1, 0]  # c
PATIENCE = 2  # seconds, for one optimum

Play = Callable[[str, int], tuple[Tensor, list[int]]]


def _optimum(covers: Tensor) -> list[int] | None:
    """The fewest anchors that cover every node, by integer programming; None if that takes long."""
    ones = np.ones(len(covers))
    each_is_covered = LinearConstraint(to_numpy(covers).T, lb=1)
    options = {"time_limit": PATIENCE}
    best = milp(ones, constraints=each_is_covered, integrality=ones, options=options)
    return np.flatnonzero(best.x > 0.5).tolist() if best.success else None


@keyed
def greedy(graphs: Mapping[str, Graph], play: Play) -> Explorable:
    """`play(name, k)` gives the matrix of balls, and the anchors in the order of their choice."""

    def game(name: str, k: int) -> Json:
        covers, anchors = play(name, k)
        return {"covers": levels(covers), "greedy": anchors, "optimum": _optimum(covers)}

    listed = [
        {"name": name, "drawing": drawing(graph), "games": [game(name, k) for k in RADII]}
        for name, graph in graphs.items()
    ]
    name = next(iter(graphs))
    covers, anchors = play(name, 2)
    title = f"{name}, k = 2: {len(anchors)} of {len(covers)} nodes become anchors"
    still = figures.greedy(graphs[name], covers, anchors, [1], title=title)
    return Explorable({"graphs": listed}, still)


@keyed
def locality(
    graph: Graph, anchors: list[int], rules: Mapping[str, Callable[[float], Tensor]]
) -> Explorable:
    """Each rule takes c, and gives a matrix of weights."""
    query = next((node for node in range(graph.num_nodes) if node not in anchors), 0)
    data: Json = {"drawing": drawing(graph), "anchors": anchors, "cs": STRENGTHS, "query": query}
    data["rules"] = [
        {"name": name, "weights": [floats(rule(c)) for c in STRENGTHS]}
        for name, rule in rules.items()
    ]
    panels = {name: (query, rule(-1)[query]) for name, rule in rules.items()}
    title = f"Node {query}'s weights at c = -1"
    return Explorable(data, figures.weights(graph, anchors, panels, title=title))


@keyed
def detours(graphs: Mapping[str, Graph], play: Play) -> Explorable:
    """`play` is as for "05.greedy". The page finds the paths through those anchors."""
    name, graph = next(iter(graphs.items()))
    anchors = play(name, 2)[1]
    excess = sapd(graph, anchors) - anchor_distances(graph, list(range(graph.num_nodes)))
    title = f"{name}, k = 2: the detours add most to the distances of near pairs"
    still = matrices({"excess": excess}, title=title, label="edges", axes=("node j", "node i"))
    listed = [
        {"name": name, "drawing": drawing(graph), "anchors": [play(name, k)[1] for k in RADII]}
        for name, graph in graphs.items()
    ]
    return Explorable({"graphs": listed}, still)
