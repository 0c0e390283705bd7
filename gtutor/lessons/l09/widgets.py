"""The widgets of lesson 9. The lesson hands over the numbers, or a function for them."""

from collections.abc import Callable, Mapping, Sequence

from torch import Tensor

from gtutor.keys import keyed
from gtutor.lessons.l09 import figures
from gtutor.plots.canvas import Picture
from gtutor.widgets.controls import choice_slider, menu, slider
from gtutor.widgets.panel import Panel


@keyed
def online(
    scores: Tensor,
    values: Tensor,
    run: Callable[[Tensor, Tensor], Sequence[tuple[float, float, float]]],
) -> Panel:
    """`run(scores, values)` gives (top, total, mixed) after each edge."""
    orders = {"as given": slice(None), "rising": scores.argsort(), "falling": (-scores).argsort()}

    def draw(order: str, seen: int) -> Picture:
        s, v = (x[orders[order]] for x in (scores, values))  # type: ignore[index]
        states = run(s, v)[:seen]
        top, total, mixed = states[-1]
        title = f"After edge {seen}: top {top:.1f}, total {total:.2f}, mixed {mixed:.2f}"
        return figures.online(s, states, float(s.softmax(0) @ v), title=title)

    return Panel(draw, order=menu("order", orders), seen=slider("edges seen", 1, len(scores), 3))


@keyed
def roofline(
    peak: float, bandwidth: float, intensities: Callable[[int, int], Mapping[str, float]]
) -> Panel:
    """`intensities(degree, dim)` gives the operations per byte of each form."""

    def draw(degree: int, dim: int) -> Picture:
        points = {n: (x, min(peak, bandwidth * x)) for n, x in intensities(degree, dim).items()}
        title = "Operations per byte: " + ", ".join(f"{n} {x:.2f}" for n, (x, _) in points.items())
        return figures.roofline(peak, bandwidth, points, title=title)

    return Panel(
        draw,
        degree=choice_slider("edges per node", [1, 2, 4, 16, 64, 256], 16),
        dim=choice_slider("D", [2, 4, 16, 64, 256], 16),
    )
