"""The figures of lesson 9."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.ticker import FuncFormatter

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    SERIES,
    Numbers,
    Picture,
    canvas,
    label_box,
    link,
    to_numpy,
)
from gtutor.plots.charts import finish
from gtutor.plots.molecules import draw_arrow, draw_molecule


@keyed
def costs(amounts: Mapping[str, float], *, title: str, xlabel: str, decimals: int = 0) -> Picture:
    """A bar for each name, from top to bottom."""
    shows = f"Bars of {xlabel} for {'; '.join(amounts)}."
    picture, (ax,) = canvas(title, shows, (7.6, 1.2 + 0.33 * len(amounts)))
    bars = ax.barh(list(amounts), list(amounts.values()), color=BLUE)
    ax.bar_label(bars, fmt=f"{{:,.{decimals}f}}", padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.12)
    ax.set_xlabel(xlabel)
    return picture


@keyed
def roofline(
    peak: float, bandwidth: float, points: Mapping[str, tuple[float, float]], *, title: str
) -> Picture:
    """In GFLOP/s and GB/s. Each point is (operations per byte, GFLOP/s)."""
    shows = f"The most speed at each number of operations per byte, and {'; '.join(points)}."
    picture, (ax,) = canvas(title, shows, (8.2, 3.9))
    x = np.array([0.03, np.clip(peak / bandwidth, 0.03, 100), 100])
    name = f"the roof: {bandwidth:.0f} GB/s,\nthen {peak:.0f} GFLOP/s"
    ax.plot(x, np.minimum(peak, bandwidth * x), color=INK, label=name)
    for (name, point), colour, marker in zip(points.items(), cycle(SERIES), cycle("os^D")):
        ax.scatter(*point, color=colour, marker=marker, s=60, zorder=3, label=name)
    ax.set(xscale="log", yscale="log")
    ax.minorticks_off()
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    finish(ax, "operations per byte", "GFLOP/s")
    return picture


@keyed
def online(scores: Numbers, states: Numbers, exact: float, *, title: str) -> Picture:
    """`states` has (top, total, mixed) after each edge that has been seen so far."""
    scores, (top, total, mixed) = to_numpy(scores), to_numpy(states).T
    shows = "The scores with their running top, and the running output against the exact one."
    picture, (left, right) = canvas(title, shows, (8.6, 3.2), 2)
    edges, seen = np.arange(1, len(scores) + 1), len(top)
    left.bar(edges, scores, color=[BLUE if e <= seen else "#DDDDDD" for e in edges])
    left.step(edges[:seen], top, "o-", where="post", color=RED, label="top so far")
    left.set(xlabel="edge", ylabel="score", xticks=edges, ylim=(0, 1.35 * scores.max()))
    right.axhline(exact, color=GREY, linestyle="--", label="the exact output")
    right.plot(edges[:seen], mixed / total, "o-", color=GREEN, label="mixed / total")
    right.set(xlabel="edges seen", ylabel="output", xticks=edges, xlim=(0.5, len(scores) + 0.5))
    for ax in (left, right):
        ax.legend(frameon=False)
    return picture


@keyed
def grouped(start: Numbers, src: Numbers) -> Picture:
    start, src = to_numpy(start).astype(int), to_numpy(src).astype(int)
    shows = "The list start, with an arrow from each entry to where that node's sources begin."
    picture, (ax,) = canvas(
        "Sorted by destination, a node's edges lie side by side", shows, (8.2, 2.5)
    )
    ax.set(xlim=(-1.3, len(src) + 0.5), ylim=(-0.6, 1.6))
    ax.set_axis_off()
    owners = np.repeat(np.arange(len(start) - 1), np.diff(start))
    cells = [
        label_box(ax, x, 0, str(j), SERIES[i % 6])
        for x, (i, j) in enumerate(zip(owners, src, strict=True))
    ]
    cells.append(label_box(ax, len(src), 0, "end", GREY))
    for i, place in enumerate(start):
        x, last = i * len(src) / (len(start) - 1), i == len(start) - 1
        link(ax, label_box(ax, x, 1, str(place), GREY if last else SERIES[i % 6]), cells[place])
        ax.text(x, 1.35, "" if last else f"node {i}", ha="center")
    for x in range(len(src)):
        ax.text(x, -0.45, f"place {x}", ha="center", color=GREY)
    for y, name in enumerate(["source", "start"]):
        ax.text(-1.3, y, name, va="center", family="monospace")
    return picture


@keyed
def passes(graph: Graph, node: int) -> Picture:
    shows = "The graph twice: with the edges into one node, and with those out of it."
    picture, axes = canvas(
        "In each pass, a node writes only its own gradient", shows, (8.2, 3.0), 2
    )
    names = [
        "first pass: d_q, from the incoming edges",
        "second pass: d_k and d_v, from the outgoing",
    ]
    for ax, name, end, colour in zip(
        axes, names, (graph.dst, graph.src), (ORANGE, BLUE), strict=True
    ):
        draw_molecule(ax, graph, query=node, bond_colour="#DDDDDD")
        for e in (end == node).nonzero()[:, 0].tolist():
            draw_arrow(ax, graph, int(graph.src[e]), int(graph.dst[e]), colour=colour, width=2.2)
        ax.set_title(name, fontsize=10)
    return picture
