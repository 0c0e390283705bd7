"""The widgets of lessons 4 and 5."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets
from torch import Tensor

from gtutor.graph import Graph
from gtutor.plots import _lesson04, _lesson05
from gtutor.plots._canvas import Picture
from gtutor.widgets._panel import Panel, choice_slider, menu, slider


def features(
    compare: Callable[[int, float, bool, int], tuple[Tensor, Tensor, float, float]],
) -> Panel:
    """`compare(r, size, orthogonal, seed)` gives the exact and the estimated weights, the error of
    the output, and the error of plain averaging."""

    def draw(r: int, size: float, orthogonal: bool, seed: int) -> Picture:
        exact, estimate, error, averaging = compare(r, size, orthogonal, seed)
        verdict = "better" if error < averaging else "worse"
        title = f"Output error {error:.2f}: {verdict} than plain averaging, {averaging:.2f}"
        return _lesson04.comparison(exact, estimate, title=title)

    seed = ipywidgets.BoundedIntText(0, min=0, max=10**6, layout={"display": "none"})
    button = ipywidgets.Button(description="draw W again")
    button.on_click(lambda _: setattr(seed, "value", seed.value + 1))
    panel = Panel(
        draw,
        r=choice_slider("features r", [4**n for n in range(7)], 64),
        size=choice_slider("size of q and k", [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2], 0.5),
        orthogonal=ipywidgets.Checkbox(False, description="orthogonal", indent=False),
        seed=seed,
    )
    panel.row.children += (button,)
    return panel


def rank(biases: Mapping[str, Tensor], approximate: Callable[[Tensor, int], Tensor]) -> Panel:
    """`approximate(bias, rank)` is the nearest matrix of that rank."""

    def draw(name: str, rank: int) -> Picture:
        estimate = approximate(biases[name], rank)
        worst = (estimate - biases[name]).abs().max()
        title = f"{name} at rank {rank}: the worst entry is off by {worst:.2f}"
        return _lesson04.comparison(biases[name], estimate, title=title, label="bias", error_top=3)

    most = min(len(bias) for bias in biases.values())
    return Panel(draw, name=menu("bias", biases), rank=slider("rank", 1, most, 4))


def _node_slider(label: str, choice: Any, graphs: Mapping[str, Graph], start: int) -> Any:
    """A slider over the nodes of whichever graph the menu `choice` shows."""
    control = slider(label, 0, graphs[choice.value].num_nodes - 1, start)
    choice.observe(
        lambda change: setattr(control, "max", graphs[change.new].num_nodes - 1), "value"
    )
    return control


def greedy(
    graphs: Mapping[str, Graph], play: Callable[[str, int], tuple[Tensor, list[int]]]
) -> Panel:
    """`play(name, k)` gives the matrix of balls, and the anchors in the order of their choice."""
    name, k, step = menu("graph", graphs), slider("k", 1, 4, 2), slider("step", 0, 1, 1)

    def fit_steps(_: Any = None) -> None:
        step.max = len(play(name.value, k.value)[1])

    def draw(name: str, k: int, step: int) -> Picture:
        covers, anchors = play(name, k)
        title = f"{name}, k = {k}: {len(anchors)} of {len(covers)} nodes become anchors"
        return _lesson05.greedy(graphs[name], covers, anchors, [step], title=title)

    fit_steps()
    for control in (name, k):
        control.observe(fit_steps, "value")
    return Panel(draw, name=name, k=k, step=step)


def paths(
    graphs: Mapping[str, Graph], routes: Callable[[str, int, int, int], tuple[list[int], ...]]
) -> Panel:
    """`routes(name, k, i, j)` gives the anchors, the shortest path and the best detour."""

    def draw(name: str, k: int, i: int, j: int) -> Picture:
        anchors, shortest, detour = routes(name, k, i, j)
        extra = len(detour) - len(shortest)
        verdict = "more than" if extra > k else "within"
        title = f"From {i} to {j} the detour adds {extra}: {verdict} k = {k}"
        return _lesson05.paths(graphs[name], anchors, shortest, detour, title=title)

    name = menu("graph", graphs)
    i, j = (_node_slider(f"node {n}", name, graphs, start) for n, start in [("i", 0), ("j", 8)])
    return Panel(draw, name=name, k=slider("k", 1, 4, 2), i=i, j=j)


def locality(
    graph: Graph, anchors: list[int], rules: Mapping[str, Callable[[float], Tensor]]
) -> Panel:
    """Each rule takes c, and gives a matrix of weights."""

    def draw(c: float, query: int) -> Picture:
        panels = {name: (query, rule(c)[query]) for name, rule in rules.items()}
        return _lesson05.weights(graph, anchors, panels, title=f"Node {query}'s weights at c = {c}")

    return Panel(
        draw,
        c=choice_slider("c", [-4, -2, -1, -0.5, -0.25, -0.1, 0], -1),
        query=slider(
            "query", 0, graph.num_nodes - 1, min(set(range(len(anchors) + 1)) - {*anchors})
        ),
    )
