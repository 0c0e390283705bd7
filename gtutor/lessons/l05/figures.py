"""The figures of lesson 5."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Rectangle

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    GREEN,
    INK,
    PURPLE,
    RED,
    Numbers,
    Picture,
    canvas,
    label_box,
    link,
    to_numpy,
)
from gtutor.plots.layout import layout
from gtutor.plots.molecules import colour_map, draw_arrow, draw_molecule

COVERED, JUST_COVERED = (0.75, 0.87, 0.95, 1.0), (0.0, 0.45, 0.7, 1.0)


@keyed
def greedy(
    graph: Graph, covers: Numbers, anchors: Sequence[int], steps: Sequence[int], *, title: str
) -> Picture:
    """A panel for each step. `covers[a]` says which nodes are in a's ball."""
    covers, anchors = to_numpy(covers) > 0, list(anchors)
    shows = "The graph with its anchors marked, the nodes that they cover shaded, the rest white."
    cols = min(len(steps), 3)
    picture, axes = canvas(title, shows, (9.6, 4.8), cols, math.ceil(len(steps) / cols))
    for ax in axes[len(steps) :]:
        ax.set_axis_off()
    for ax, step in zip(axes, steps, strict=False):
        before, now = (np.asarray(covers[anchors[:n]].any(0)) for n in (max(step - 1, 0), step))
        fill = np.where(before[:, None], COVERED, np.where(now[:, None], JUST_COVERED, 1.0))
        draw_molecule(ax, graph, fill=fill)
        _mark_anchors(ax, graph, anchors[:step])
        gain = f"node {anchors[step - 1]} adds {(now & ~before).sum()}, " if step else ""
        ax.set_title(f"step {step}: {gain}{(~now).sum()} left", fontsize=10)
    key = "pink square: anchor;  dark: covered in this step;  pale: covered before;  white: not yet"
    picture.supxlabel(key, fontsize=10)
    return picture


@keyed
def paths(
    graph: Graph,
    anchors: Sequence[int],
    shortest: Sequence[int],
    detour: Sequence[int],
    *,
    title: str,
) -> Picture:
    shows = "The graph twice: with the shortest path, and with the shortest one through an anchor."
    picture, axes = canvas(title, shows, (9.6, 4.0), 2)
    routes = [("shortest path: SPD", shortest, GREEN), ("by way of an anchor: SAPD", detour, RED)]
    for ax, (name, route, colour) in zip(axes, routes, strict=True):
        fill = np.ones((graph.num_nodes, 4))
        fill[[route[0], route[-1]]] = JUST_COVERED
        draw_molecule(ax, graph, fill=fill)
        for here, there in pairwise(route):  # curved, so that a way there and back shows twice
            draw_arrow(ax, graph, here, there, colour=colour, width=2.5, bend=0.45)
        _mark_anchors(ax, graph, anchors)
        ax.set_title(f"{name} = {len(route) - 1}", fontsize=10)
    picture.supxlabel("pink square: anchor", fontsize=10)
    return picture


@keyed
def bound() -> Picture:
    shows = "Nodes i and j and an anchor a near i. The route from a to j can go back through i."
    title = "Going to i's nearest anchor and back adds at most 2k edges"
    picture, (ax,) = canvas(title, shows, (7.6, 2.3))
    ax.set(xlim=(0, 10), ylim=(0, 3))
    ax.set_axis_off()
    a = label_box(ax, 1, 1.5, "anchor a", PURPLE)
    i, j = (label_box(ax, x, 1.5, name, INK) for x, name in [(4.2, "i"), (9.4, "j")])
    link(ax, i, a, bend=0.4, colour=RED)
    link(ax, a, i, bend=0.4, colour=RED)
    link(ax, i, j, colour=GREEN)
    ax.text(2.6, 2.6, "there: at most k", ha="center", color=RED)
    ax.text(2.6, 0.2, "back: at most k", ha="center", color=RED)
    ax.text(6.8, 1.7, "the shortest path, d(i, j)", ha="center", color=GREEN)
    return picture


@keyed
def weights(
    graph: Graph, anchors: Sequence[int], panels: Mapping[str, tuple[int, Numbers]], *, title: str
) -> Picture:
    """Each panel is (a query node, its weight on every node)."""
    shows = f"The graph with nodes coloured by a query's weights: {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (9.6, 3.4), len(panels))
    rows = [to_numpy(row) for _, row in panels.values()]
    colours = colour_map(rows)
    colours.set_norm(PowerNorm(0.5, 0, float(np.max(rows))))  # or one sharp peak hides all the rest
    for ax, (name, (query, _)), row in zip(axes, panels.items(), rows, strict=True):
        draw_molecule(ax, graph, fill=colours.to_rgba(row), query=query, numbered=len(rows) < 3)
        _mark_anchors(ax, graph, anchors)
        ax.set_title(name, fontsize=10)
    bar = picture.colorbar(colours, ax=axes, label="weight", shrink=0.8, pad=0.02)
    # An automatic locator would run again at each of the layout's many measurements.
    bar.set_ticks(bar.get_ticks()[bar.get_ticks() <= np.max(rows)].tolist())
    picture.supxlabel("orange ring: the query;  pink square: anchor", fontsize=10)
    return picture


def _mark_anchors(ax: Axes, graph: Graph, anchors: Sequence[int]) -> None:
    """A square behind each anchor, which leaves its name and colour to be seen."""
    drawing = layout(graph)
    half = 1.3 * drawing.radius
    for x, y in drawing.xy[list(anchors)] - half:
        ax.add_patch(Rectangle((x, y), 2 * half, 2 * half, color=PURPLE, zorder=2.5))
