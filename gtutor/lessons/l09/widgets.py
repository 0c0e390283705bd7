"""The widgets of lesson 9. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from gtutor.keys import keyed
from gtutor.lessons.l09 import figures
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json

DEGREES = [1, 2, 4, 16, 64, 256]
DIMS = [2, 4, 16, 64, 256]


@keyed
def online(
    scores: Tensor,
    values: Tensor,
    run: Callable[[Tensor, Tensor], Sequence[tuple[float, float, float]]],
) -> Explorable:
    """`run(scores, values)` gives (top, total, mixed) after each edge."""
    orders = {
        "as given": torch.arange(len(scores)),
        "rising": scores.argsort(),
        "falling": (-scores).argsort(),
    }
    listed = {}
    for name, ids in orders.items():
        edges = {"scores": scores[ids], "values": values[ids]}
        listed[name] = edges | {"states": run(scores[ids], values[ids])}
    states = run(scores, values)[:3]
    top, total, mixed = states[-1]
    title = f"After edge {len(states)}: top {top:.1f}, total {total:.2f}, mixed {mixed:.2f}"
    still = figures.online(scores, states, float(scores.softmax(0) @ values), title=title)
    return Explorable({"orders": listed}, still)


@keyed
def roofline(
    peak: float, bandwidth: float, intensities: Callable[[int, int], Mapping[str, float]]
) -> Explorable:
    """`intensities(degree, dim)` gives the operations per byte of each form."""
    data: Json = {"peak": peak, "bandwidth": bandwidth, "degrees": DEGREES, "dims": DIMS}
    data["intensities"] = [[intensities(degree, dim) for dim in DIMS] for degree in DEGREES]
    points = {name: (x, min(peak, bandwidth * x)) for name, x in intensities(16, 16).items()}
    title = "Operations per byte: " + ", ".join(f"{n} {x:.2f}" for n, (x, _) in points.items())
    return Explorable(data, figures.roofline(peak, bandwidth, points, title=title))
