"""The widgets of lesson 4. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping

import ipywidgets
from torch import Tensor

from gtutor.keys import keyed
from gtutor.lessons.l04 import figures
from gtutor.plots.canvas import Picture
from gtutor.widgets.controls import choice_slider, menu, slider
from gtutor.widgets.panel import Panel


@keyed
def features(
    compare: Callable[[int, float, bool, int], tuple[Tensor, Tensor, float, float]],
) -> Panel:
    """`compare(r, size, orthogonal, seed)` gives the exact and the estimated weights, the error of
    the output, and the error of plain averaging."""

    def draw(r: int, size: float, orthogonal: bool, seed: int) -> Picture:
        exact, estimate, error, averaging = compare(r, size, orthogonal, seed)
        verdict = "better" if error < averaging else "worse"
        title = f"Output error {error:.2f}: {verdict} than plain averaging, {averaging:.2f}"
        return figures.comparison(exact, estimate, title=title)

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


@keyed
def rank(biases: Mapping[str, Tensor], approximate: Callable[[Tensor, int], Tensor]) -> Panel:
    """`approximate(bias, rank)` is the nearest matrix of that rank."""

    def draw(name: str, rank: int) -> Picture:
        estimate = approximate(biases[name], rank)
        worst = (estimate - biases[name]).abs().max()
        title = f"{name} at rank {rank}: the worst entry is off by {worst:.2f}"
        return figures.comparison(biases[name], estimate, title=title, label="bias", error_top=3)

    most = min(len(bias) for bias in biases.values())
    return Panel(draw, name=menu("bias", biases), rank=slider("rank", 1, most, 4))
