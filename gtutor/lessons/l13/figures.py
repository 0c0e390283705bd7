"""The figures of lesson 13."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import BLUE, GREY, ORANGE, RED, SERIES, Numbers, Picture, canvas, to_numpy
from gtutor.plots.layout import layout
from gtutor.plots.molecules import draw_molecule


@keyed
def masked(graph: Graph, hidden: Numbers, *, title: str) -> Picture:
    """`hidden` says for each atom whether its element is left out."""
    picture, (ax,) = canvas(title, "A molecule with a question mark on some atoms.", (5.8, 3.2))
    atoms = list(zip(layout(graph).symbols, to_numpy(hidden), strict=True))
    texts = ["?" if is_hidden else symbol for symbol, is_hidden in atoms]
    fill = [ORANGE if is_hidden else "white" for _, is_hidden in atoms]
    draw_molecule(ax, graph, fill=fill, texts=texts)
    return picture


@keyed
def recovered(columns: Mapping[str, tuple[Numbers, Numbers]], *, title: str) -> Picture:
    """For each descriptor: RDKit's values, and the model's."""
    shows = f"The model's values against RDKit's, for {', '.join(columns)}."
    picture, axes = canvas(title, shows, (8.6, 3.2), len(columns))
    for ax, (name, pair) in zip(axes, columns.items(), strict=True):
        computed, predicted = map(to_numpy, pair)
        ends = [computed.min(), computed.max()]
        ax.plot(ends, ends, color=GREY, linestyle="--", zorder=1)
        ax.scatter(computed, predicted, s=12, color=BLUE, alpha=0.6)
        ax.set(xlabel=f"{name}, by RDKit", ylabel="by the model")
    return picture


@keyed
def maps(places: Mapping[str, Numbers], active: Numbers, *, title: str) -> Picture:
    """A panel for each model, with a point [2] for each molecule."""
    shows = f"Maps of active and inactive molecules, for {'; '.join(places)}."
    picture, axes = canvas(title, shows, (8.0, 3.8), len(places))
    is_active = to_numpy(active).ravel() == 1
    for ax, (name, points) in zip(axes, places.items(), strict=True):
        xy = to_numpy(points)
        ax.scatter(xy[is_active, 0], xy[is_active, 1], s=18, color=BLUE, label="active")
        ax.scatter(
            xy[~is_active, 0], xy[~is_active, 1], s=18, color=RED, marker="x", label="inactive"
        )
        ax.set(title=name, xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    axes[-1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return picture


@keyed
def tables(errors: pd.DataFrame, *, title: str) -> Picture:
    """`errors` has a row for each table, and a column for each model."""
    shows = f"The test RMSE of {', '.join(errors.columns)} on each table, and their means."
    picture, (ax,) = canvas(title, shows, (8.0, 4.4))
    rows = pd.concat([errors, errors.mean().to_frame("mean").T])
    places = np.append(np.arange(len(errors)), len(errors) + 0.5)
    for model, colour, marker in zip(rows.columns, SERIES, "os^Dv", strict=False):
        label = f"{model}: {rows[model]['mean']:.3f}"
        ax.scatter(rows[model], places, color=colour, marker=marker, alpha=0.8, label=label)
    ax.set_yticks(places, list(rows.index))
    ax.set(xlabel="test RMSE (lower is better)", axisbelow=True)
    ax.invert_yaxis()
    ax.grid(axis="y", color="#EAEAEA")
    ax.legend(frameon=False, title="mean", loc="upper left", bbox_to_anchor=(1, 1))
    return picture
