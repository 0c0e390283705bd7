"""The figures of lesson 14."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.collections import LineCollection
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.keys import keyed
from gtutor.plots.canvas import BLUE, GREY, INK, SERIES, Numbers, Picture, canvas, to_numpy


@keyed
def routes(data: Dataset, drawn: Mapping[str, Tensor], *, title: str) -> Picture:
    """The airports on a map. `drawn` has pairs of them [pairs, 2], by name."""
    picture, (ax,) = canvas(title, f"A map of the airports, with {'; '.join(drawn)}.", (8.6, 4.4))
    assert data.graph.coordinates is not None
    xy = to_numpy(data.graph.coordinates)
    ax.scatter(xy[:, 0], xy[:, 1], s=1.5, color=GREY, zorder=1)
    for (name, pairs), colour in zip(drawn.items(), SERIES, strict=False):
        lines = xy[pairs.numpy()]  # [pairs, ends, 2]
        lines = lines[np.abs(lines[:, 0, 0] - lines[:, 1, 0]) < 180]  # not across the map's edge
        faint = len(pairs) > 5_000
        style = {"linewidth": 0.2 if faint else 0.8, "alpha": 0.15 if faint else 0.6}
        ax.add_collection(LineCollection(list(lines), color=colour, **style))
        ax.plot([], [], color=colour, label=name)
    ax.set(xlabel="longitude", ylabel="latitude", aspect="equal", xlim=(-180, 180), ylim=(-60, 82))
    ends = np.concatenate([xy[pairs.numpy().ravel()] for pairs in drawn.values()])
    if len(ends) < 1_000:  # a few routes get a closer view
        (west, south), (east, north) = ends.min(0), ends.max(0)
        ax.set(xlim=(west - 12, east + 12), ylim=(south - 4, north + 4))
    ax.legend(loc="lower left")
    return picture


@keyed
def two_scores(
    steps: Sequence[int], scores: Mapping[str, tuple[Numbers, float]], *, title: str
) -> Picture:
    """For each score's name: the GCN's after each number of steps, and the formula's."""
    shows = f"The {' and '.join(scores)} of a GCN during training, beside a formula's."
    picture, axes = canvas(title, shows, (8.6, 3.3), len(scores))
    for ax, (name, (curve, formula)) in zip(axes, scores.items(), strict=True):
        ax.plot(steps, to_numpy(curve), color=BLUE, marker="o", markersize=4, label="GCN")
        ax.axhline(formula, color=INK, linestyle="--", label="resource allocation")
        ax.set(xlabel="training steps", ylabel=name)
    axes[-1].legend(frameon=False, loc="lower right")
    return picture
