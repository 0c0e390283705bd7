"""The figures of lesson 3."""

from collections.abc import Mapping
from itertools import cycle, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from pandas import DataFrame

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    RED,
    SERIES,
    Numbers,
    Picture,
    canvas,
    label_box,
    link,
    to_numpy,
)
from gtutor.plots.molecules import colour_map, draw_arrow, draw_molecule


@keyed
def model() -> Picture:
    shows = "A flow chart: atom features and positions are added, pass through layers, are pooled."
    title = "The model turns a vector per atom into one number per molecule"
    picture, (ax,) = canvas(title, shows, (9.6, 2.9))
    ax.set(xlim=(0, 10), ylim=(0, 3))
    ax.set_axis_off()
    atoms = label_box(ax, 0.85, 2.45, "atom features\n[N, 9]", GREY)
    positions = label_box(ax, 0.85, 1.15, "positions\n[N, 22]", GREY)
    bonds = label_box(ax, 4.85, 0.4, "bond features [E, 3], embedded", GREY)
    steps = [(2.85, "embed and add\n[N, width]", ORANGE), (4.85, "layers\n[N, width]", BLUE)]
    steps += [(6.85, "pool\n[graphs, width]", PURPLE), (8.95, "readout\n[graphs, 1]", GREEN)]
    boxes = [label_box(ax, x, 1.8, text, colour) for x, text, colour in steps]
    for start, end in [
        (atoms, boxes[0]),
        (positions, boxes[0]),
        (bonds, boxes[1]),
        *pairwise(boxes),
    ]:
        link(ax, start, end)
    return picture


@keyed
def roc(labels: Numbers, scores: Mapping[str, Numbers], *, title: str) -> Picture:
    picture, (ax,) = canvas(title, f"ROC curves of {'; '.join(scores)}.", (7.6, 4.0))
    for (name, values), colour in zip(scores.items(), cycle(SERIES)):
        _draw_roc(ax, labels, values, name, colour)
    _finish_roc(ax)
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return picture


def threshold(labels: Numbers, sizes: Numbers, at_least: int, dataset: str) -> Picture:
    """What calling every molecule of `at_least` atoms active does, and where that is on the ROC."""
    active, sizes = to_numpy(labels).ravel() == 1, to_numpy(sizes).ravel()
    found, false = ((sizes[group] >= at_least).mean() for group in (active, ~active))
    title = f"{dataset}: {at_least}+ atoms flags {found:.0%} of actives, {false:.0%} of inactives"
    shows = "Histograms of size with a threshold, beside the ROC curve with that threshold's point."
    picture, (left, right) = canvas(title, shows, (9.2, 3.6), 2, width_ratios=(1.6, 1))
    edges = np.arange(-0.5, 81, 2)
    for name, group, colour in [("inactive", ~active, BLUE), ("active", active, RED)]:
        shares = np.histogram(sizes[group], edges)[0] / group.sum()
        left.stairs(shares, edges, color=colour, linewidth=1.6, label=name)
    left.axvspan(at_least - 0.5, 80, color=ORANGE, alpha=0.18, label="flagged")
    left.set(xlabel="atoms", ylabel="share of the group", xlim=(0, 80))
    left.legend(frameon=False, loc="upper right")
    _draw_roc(right, labels, sizes, "size", INK)
    right.scatter(false, found, s=90, color=ORANGE, edgecolor=INK, zorder=3, clip_on=False)
    _finish_roc(right)
    right.legend(frameon=False, loc="lower right")
    return picture


def _draw_roc(ax: Axes, labels: Numbers, scores: Numbers, name: str, colour: str) -> None:
    from sklearn.metrics import auc, roc_curve

    x, y, _ = roc_curve(to_numpy(labels).ravel(), to_numpy(scores).ravel())
    ax.plot(x, y, color=colour, label=f"{name}: area {auc(x, y):.3f}")


def _finish_roc(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="chance: area 0.5")
    ax.set(xlabel="share of inactives flagged", ylabel="share of actives flagged")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")


@keyed
def small_sample(runs: DataFrame, *, title: str) -> Picture:
    """`runs` is the result table "lesson03_small_sample"."""
    shows = "For each run, the training score far above the test score and its wide interval."
    picture, (ax,) = canvas(title, shows, (8.6, 3.7))
    ax.scatter(runs.seed, runs.train, color=RED, marker="s", label="its own training sample")
    errors = [runs.test - runs.test_low, runs.test_high - runs.test]
    label = "its test sample, with\na 95% bootstrap interval"
    ax.errorbar(runs.seed, runs.test, errors, fmt="o", color=BLUE, capsize=4, label=label)
    ax.scatter(
        runs.seed + 0.2, runs.whole_test, color=GREEN, marker="^", label="the whole test set"
    )
    ax.axhline(0.5, color=GREY, linestyle="--", label="chance")
    ax.set(xlabel="seed (each draws its own sample)", ylabel="ROC-AUC")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), title="scored on")
    return picture


@keyed
def scoreboard(
    ours: Mapping[str, Numbers],
    *,
    title: str,
    published: Mapping[str, float] | None = None,
    metric: str = "ROC-AUC",
) -> Picture:
    """A row for each method, with a dot for each run and a bar at their mean."""
    rows = [(name, to_numpy(runs).ravel(), BLUE) for name, runs in ours.items()]
    rows += [(f"{name} (published)", np.array([x]), GREY) for name, x in (published or {}).items()]
    rows.sort(key=lambda row: row[1].mean())
    shows = f"Test {metric}, from lowest to highest: {'; '.join(row[0] for row in rows)}."
    picture, (ax,) = canvas(title, shows, (8.6, 1.3 + 0.34 * len(rows)))
    for y, (_, runs, colour) in enumerate(rows):
        ax.scatter(runs, np.full(len(runs), y), color=colour, alpha=0.55, s=36, zorder=3)
        ax.vlines(runs.mean(), y - 0.3, y + 0.3, color=INK, zorder=4)
        spread = f" ± {runs.std(ddof=1):.3f}" if len(runs) > 1 else ""
        place = ax.get_yaxis_transform()
        ax.text(1.01, y, f"{runs.mean():.3f}{spread}", transform=place, va="center")
    ax.set_yticks(range(len(rows)), [row[0] for row in rows])
    ax.grid(axis="y", color="#EAEAEA")
    ax.set_xlabel(f"test {metric} (a dot per run; mean ± standard deviation)")
    return picture


@keyed
def attention(panels: Mapping[str, tuple[Graph, Graph, Numbers]], *, title: str) -> Picture:
    """Each panel is (molecule, the edges attended over, a weight for each of those edges).

    An arrow shows the weight that its destination gives, and a disc what an atom gives itself.
    """
    shows = f"Attention weights drawn on the bonds and atoms of {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (9.6, 3.6), len(panels))
    colours = colour_map([np.zeros(1)], top=1.0)
    for ax, (name, (molecule, edges, weights)) in zip(axes, panels.items(), strict=True):
        src, dst, weights = edges.src.numpy(), edges.dst.numpy(), to_numpy(weights)
        loop = src == dst
        own = np.bincount(dst[loop], weights[loop], minlength=molecule.num_nodes)
        draw_molecule(ax, molecule, fill=colours.to_rgba(own), numbered=False, bond_colour=GREY)
        for e in np.flatnonzero(~loop & (weights >= 0.15)):
            colour, width = to_hex(colours.cmap(float(weights[e]))), 0.3 + 2.5 * weights[e]
            draw_arrow(ax, molecule, src[e], dst[e], width=width, colour=colour)
        ax.set_title(name, fontsize=10)
    picture.colorbar(
        colours,
        ax=axes,
        label="attention weight",
        shrink=0.8,
        pad=0.02,
        panchor=False,
    )
    key = "disc: an atom's weight on itself;  arrow in: its weight on a neighbour, if over 0.15"
    picture.supxlabel(key, fontsize=10, color=INK)
    return picture
