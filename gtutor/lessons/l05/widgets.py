"""The widgets of lesson 5. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

import ipywidgets
from torch import Tensor

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.lessons.l05 import figures
from gtutor.plots.canvas import Picture
from gtutor.widgets.controls import choice_slider, menu, slider
from gtutor.widgets.panel import Panel


def _node_slider(
    label: str, choice: ipywidgets.Dropdown, graphs: Mapping[str, Graph], start: int
) -> ipywidgets.IntSlider:
    """A slider over the nodes of whichever graph the menu `choice` shows."""
    control = slider(label, 0, graphs[choice.value].num_nodes - 1, start)
    choice.observe(
        lambda change: setattr(control, "max", graphs[change.new].num_nodes - 1), "value"
    )
    return control


@keyed
def greedy(
    graphs: Mapping[str, Graph], play: Callable[[str, int], tuple[Tensor, list[int]]]
) -> Panel:
    """`play(name, k)` gives the matrix of balls, and the anchors in the order of their choice."""
    name, k, step = menu("graph", graphs), slider("k", 1, 4, 2), slider("step", 0, 1, 1)

    def fit_steps(_: object = None) -> None:
        step.max = len(play(name.value, k.value)[1])

    def draw(name: str, k: int, step: int) -> Picture:
        covers, anchors = play(name, k)
        title = f"{name}, k = {k}: {len(anchors)} of {len(covers)} nodes become anchors"
        return figures.greedy(graphs[name], covers, anchors, [step], title=title)

    fit_steps()
    for control in (name, k):
        control.observe(fit_steps, "value")
    return Panel(draw, name=name, k=k, step=step)


@keyed
def locality(
    graph: Graph, anchors: list[int], rules: Mapping[str, Callable[[float], Tensor]]
) -> Panel:
    """Each rule takes c, and gives a matrix of weights."""

    def draw(c: float, query: int) -> Picture:
        panels = {name: (query, rule(c)[query]) for name, rule in rules.items()}
        return figures.weights(graph, anchors, panels, title=f"Node {query}'s weights at c = {c}")

    return Panel(
        draw,
        c=choice_slider("c", [-4, -2, -1, -0.5, -0.25, -0.1, 0], -1),
        query=slider(
            "query", 0, graph.num_nodes - 1, min(set(range(len(anchors) + 1)) - {*anchors})
        ),
    )


@keyed
def paths(
    graphs: Mapping[str, Graph], routes: Callable[[str, int, int, int], tuple[list[int], ...]]
) -> Panel:
    """`routes(name, k, i, j)` gives the anchors, the shortest path and the best detour."""

    def draw(name: str, k: int, i: int, j: int) -> Picture:
        anchors, shortest, detour = routes(name, k, i, j)
        extra = len(detour) - len(shortest)
        verdict = "more than" if extra > k else "within"
        title = f"From {i} to {j} the detour adds {extra}: {verdict} k = {k}"
        return figures.paths(graphs[name], anchors, shortest, detour, title=title)

    name = menu("graph", graphs)
    i, j = (_node_slider(f"node {n}", name, graphs, start) for n, start in [("i", 0), ("j", 8)])
    return Panel(draw, name=name, k=slider("k", 1, 4, 2), i=i, j=j)
