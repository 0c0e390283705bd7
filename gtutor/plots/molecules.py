"""Molecules and other small graphs, with numbers on their nodes or edges."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.colors import Normalize
from matplotlib.patches import Circle, FancyArrowPatch

from gtutor.graph import Graph
from gtutor.plots.canvas import (
    GREY,
    INK,
    KEY,
    LETTER,
    QUERY,
    RED,
    Numbers,
    Picture,
    Style,
    canvas,
    colour_scale,
    ink_on,
    number,
    size_in_points,
    to_numpy,
)
from gtutor.plots.layout import RADIUS, layout, node_names


def molecules(
    graphs: Mapping[str, Graph],
    *,
    title: str,
    values: Sequence[Numbers] | None = None,
    label: str = "",
    decimals: int | None = None,
    numbered: bool = True,
    cols: int | None = None,
    arrows: Sequence[Graph] = (),
) -> Picture:
    """A panel for each graph. `values` has a row of numbers for each, which colour its nodes.

    With `decimals` the nodes show those numbers, under their names if `numbered`. `arrows` has,
    for each panel, a graph whose edges are drawn on top.
    """
    cols = cols or min(len(graphs), 4)
    rows = math.ceil(len(graphs) / cols)
    width = min(9.6, 2.6 + 3.2 * cols)
    spans = np.array([np.ptp(layout(graph).xy, axis=0) + 1 for graph in graphs.values()])
    height = np.clip(0.9 * width / cols * spans[:, 1].max() / spans[:, 0].max(), 1.2, 2.6) + 0.35
    coloured = f", with atoms coloured by {label}" if label else ""
    shows = f"Drawings of {'; '.join(graphs)}{coloured}."
    picture, axes = canvas(title, shows, (width, 0.45 + rows * height), cols, rows)
    numbers = [] if values is None else [to_numpy(row).ravel() for row in values]
    if values is not None and [len(row) for row in numbers] != [
        len(layout(g).xy) for g in graphs.values()
    ]:
        raise ValueError("values must have a row for each graph, with a number for each node.")
    colours = colour_map(numbers) if numbers else None
    for i, (ax, (name, graph)) in enumerate(zip(axes, graphs.items(), strict=False)):
        texts = None if decimals is None else [number(x, decimals) for x in numbers[i]]
        if texts and numbered:
            texts = [f"{atom}\n{text}" for atom, text in zip(node_names(graph), texts, strict=True)]
        fill = None if colours is None else colours.to_rgba(numbers[i])
        draw_molecule(ax, graph, fill=fill, texts=texts, numbered=numbered, span=spans.max(0))
        for edges in arrows[i : i + 1]:
            for src, dst in zip(edges.src.tolist(), edges.dst.tolist(), strict=True):
                draw_arrow(ax, graph, src, dst, colour=RED, width=1.2)
        ax.set_title(name, fontsize=10)
    for ax in axes[len(graphs) :]:
        ax.set_axis_off()
    if colours is not None and label:
        picture.colorbar(colours, ax=axes, label=label, shrink=0.85, aspect=14 * rows, pad=0.02)
    return picture


def colour_map(arrays: list[np.ndarray], top: float | None = None) -> ScalarMappable:
    scale = colour_scale(arrays, top)
    return ScalarMappable(Normalize(scale["vmin"], scale["vmax"]), scale["cmap"])


def draw_molecule(
    ax: Axes,
    graph: Graph,
    *,
    fill: np.ndarray | list[str] | None = None,
    texts: list[str] | None = None,
    query: int | None = None,
    numbered: bool = True,
    bond_colour: str = "#555555",
    span: np.ndarray | None = None,
) -> None:
    """Draw atoms as labelled discs or, unless `numbered`, as a chemist's skeleton.

    `span` is the width and height to show, in bonds, so that several panels can share a scale.
    """
    xy, _, groups, bonds, radius = layout(graph)
    span = np.ptp(xy, axis=0) + 1 if span is None else span
    low = (xy.min(0) + xy.max(0) - span) / 2
    high = low + span
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    ax.set_axis_off()
    for axis in (ax.xaxis, ax.yaxis):  # or the layout would measure ticks that are never drawn
        axis.set_visible(False)
    points = float((size_in_points(ax) / (high - low)).min())  # about how long a bond will be

    lines = []
    for u, v, order in bonds:
        side = (xy[v] - xy[u])[::-1] * (1, -1) * 0.11
        lines += [xy[[u, v]] + side * (i - (order - 1) / 2) for i in range(order)]
    ax.add_collection(
        LineCollection(lines, colors=bond_colour, linewidths=1.2, capstyle="round", in_layout=False)
    )

    discs = numbered or fill is not None
    fill = ["white"] * len(xy) if fill is None else fill
    if discs:
        rims = [QUERY if i == query else GREY for i in range(len(xy))]
        widths = [3.5 if i == query else 0.9 for i in range(len(xy))]
        circles = [Circle(place, radius) for place in xy]
        ax.add_collection(
            PatchCollection(
                circles,
                facecolors=fill,
                edgecolors=rims,
                linewidths=widths,
                zorder=3,
                in_layout=False,
            )
        )
    backing = None if discs else {"facecolor": "white", "edgecolor": "none", "pad": 0.3}
    letters = 2.5 * radius * points / LETTER  # that fit on a disc, with a little overhang
    names = texts or ([_shortened(x, letters) for x in node_names(graph)] if numbered else groups)
    for (x, y), name, colour in zip(xy, names, fill, strict=True):
        if name:
            style: Style = {"color": ink_on(colour), "bbox": backing, "zorder": 4}
            ax.text(x, y, name, ha="center", va="center", in_layout=False, **style)


def _shortened(name: str, letters: float) -> str:
    """A name such as C12, or else its number, or else its element, if one of them is so short."""
    element = name.rstrip("0123456789")
    choices = (name, name.removeprefix(element), element)
    return next((choice for choice in choices if len(choice) <= letters), "")


def draw_arrow(
    ax: Axes,
    graph: Graph,
    src: int,
    dst: int,
    *,
    width: float = 1.5,
    colour: str = KEY,
    text: str = "",
    bend: float = 0.35,
) -> None:
    """A curved arrow between two atoms, so that the two directions of a bond lie apart."""
    if src == dst:  # a self-loop has no direction to show
        return
    start, end = layout(graph).xy[[src, dst]]
    side = (end - start)[::-1] * (1, -1)
    if np.linalg.norm(side) > 1.2:  # longer than a bond
        bend = _clearest_bend(layout(graph).xy, src, dst)
    control = (start + end) / 2 + bend * side
    rim = min(layout(graph).radius, 0.35 * float(np.linalg.norm(side)))
    a, b = (p + (control - p) / np.linalg.norm(control - p) * rim for p in (start, end))
    along = (b - a)[::-1] * (1, -1)
    curve = f"arc3,rad={np.dot(control - (a + b) / 2, along) / np.dot(along, along)}"
    style: Style = {
        "color": colour,
        "linewidth": width,
        "mutation_scale": 9 + 1.5 * width,
        "zorder": 2,
    }
    ax.add_artist(
        FancyArrowPatch(
            a, b, arrowstyle="-|>", connectionstyle=curve, shrinkB=1, in_layout=False, **style
        )
    )
    if text:
        x, y = (start + end) / 2 + side * (bend * 0.65 + 0.19 / np.linalg.norm(side))
        ax.text(x, y, text, color=INK, ha="center", va="center", in_layout=False)


def _clearest_bend(xy: np.ndarray, src: int, dst: int) -> float:
    """The gentlest curve from one atom to another that stays in the picture and off the others."""
    start, end, others = xy[src], xy[dst], np.delete(xy, [src, dst], axis=0)
    t = np.linspace(0, 1, 25)[:, None]

    def clearance(bend: float) -> float:
        curve = start + t * (end - start) + 2 * t * (1 - t) * bend * (end - start)[::-1] * (1, -1)
        if ((curve < xy.min(0) - 0.45) | (curve > xy.max(0) + 0.45)).any():
            return 0.0
        return float(np.linalg.norm(curve[:, None] - others, axis=2).min(initial=1.5 * RADIUS))

    return max([0.0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45], key=clearance)
