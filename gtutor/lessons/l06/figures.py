"""The figures of lesson 6."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import LogLocator
from pandas import DataFrame

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    PURPLE,
    QUERY,
    SERIES,
    Numbers,
    Picture,
    Style,
    canvas,
    label_box,
    link,
    to_numpy,
)
from gtutor.plots.charts import finish, lines
from gtutor.plots.layout import layout, node_names
from gtutor.plots.molecules import draw_molecule

PALE = (0.75, 0.87, 0.95, 1.0)


@keyed
def extractors(graph: Graph, root: int, k: int, *, title: str) -> Picture:
    shows = "Left, the tree of all walks from one node. Right, the graph with its subgraph marked."
    picture, (left, right) = canvas(title, shows, (9.6, 3.6), 2, width_ratios=(3, 2))
    a = to_numpy(graph.adjacency()) > 0
    levels = [[(root, 0)]]  # each entry: a node, and its parent's place in the level above
    for _ in range(k):
        above = enumerate(levels[-1])
        levels.append([(int(j), place) for place, (i, _) in above for j in np.flatnonzero(a[i])])
    _draw_tree(left, levels, node_names(graph))
    left.set_title(f"{k}-subtree: all walks from the root, unrolled", fontsize=10)

    ball = sorted({node for level in levels for node, _ in level})
    fill = np.ones((graph.num_nodes, 4))
    fill[ball] = PALE
    draw_molecule(right, graph, fill=fill, query=root, bond_colour="#BBBBBB")
    xy, bonds = layout(graph).xy, layout(graph).bonds
    inside = [xy[[u, v]] for u, v, _ in bonds if u in ball and v in ball]
    right.add_collection(LineCollection(inside, colors=BLUE, linewidths=5, zorder=2.5))
    right.set_title(f"{k}-subgraph: {len(ball)} nodes, {len(inside)} edges", fontsize=10)
    return picture


def _draw_tree(ax: Axes, levels: list[list[tuple[int, int]]], names: list[str]) -> None:
    xs = [np.arange(len(levels[-1]), dtype=float)]
    for level, below in reversed(list(pairwise(levels))):  # a parent stands over its children
        parents = np.array([parent for _, parent in below], dtype=int)
        counts = np.bincount(parents, minlength=len(level))
        xs.insert(0, np.bincount(parents, xs[0], len(level)) / np.maximum(counts, 1))
    pad = 0.4 if len(levels[-1]) <= 12 else 0.1
    for depth, level in enumerate(levels):
        for x, (node, parent) in zip(xs[depth], level, strict=True):
            if depth:
                ax.plot([xs[depth - 1][parent], x], [1 - depth, -depth], color=GREY, linewidth=1)
            disc: Style = {
                "boxstyle": f"circle,pad={pad}",
                "fc": PALE,
                "ec": GREY if depth else QUERY,
            }
            disc["lw"] = 0.9 if depth else 3
            ax.text(x, -depth, names[node], ha="center", va="center", bbox=disc)
    ax.set(xlim=(-0.7, max(len(levels[-1]), 1) - 0.3), ylim=(0.6 - len(levels), 0.4))
    ax.set_axis_off()


@keyed
def kinds(graph: Graph, panels: Mapping[str, Numbers], *, title: str) -> Picture:
    """Each panel numbers the nodes' kinds from 0. Nodes of one kind get one letter and colour."""
    shows = f"The graph with a letter for each kind of node, for {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (9.6, 2.5), len(panels))
    colours = [*SERIES, "#F0E442", "#BBBBBB", "#FFFFFF", INK]
    for ax, (name, numbers) in zip(axes, panels.items(), strict=True):
        order = list(dict.fromkeys(to_numpy(numbers).tolist()))
        ranks = [order.index(number) for number in to_numpy(numbers).tolist()]
        fill = [colours[rank % len(colours)] for rank in ranks]
        draw_molecule(ax, graph, fill=fill, texts=[chr(ord("a") + rank) for rank in ranks])
        ax.set_title(f"{name}: {len(order)} kinds", fontsize=10)
    return picture


@keyed
def layer() -> Picture:
    shows = "A flow chart: h gives q, k and v; h and the graph give S, which joins only q and k."
    picture, (ax,) = canvas("In a SAT layer, the edges affect only the scores", shows, (9.6, 3))
    ax.set(xlim=(0, 10), ylim=(-0.25, 3))
    ax.set_axis_off()
    h, graph = label_box(ax, 0.5, 1.5, "h", GREY), label_box(ax, 0.5, 2.65, "edges", QUERY)
    gnn = label_box(ax, 2.5, 2.65, "extractor: S", PURPLE)
    structure = label_box(ax, 4.5, 2.65, "sq, sk", PURPLE)
    content, values = label_box(ax, 4.5, 1.5, "q, k", BLUE), label_box(ax, 4.5, 0.35, "v", GREEN)
    scores = label_box(ax, 6.4, 2.05, "scores\nq·k + sq·sk", BLUE)
    mixed = label_box(ax, 7.7, 0.9, "attention over\nall pairs", BLUE)
    rest = label_box(ax, 9.4, 2.05, "add, norm,\nfeed-forward", GREY)
    for path in [
        (graph, gnn, structure, scores, mixed, rest),
        (h, gnn),
        (h, content, scores),
        (h, values, mixed),
    ]:
        for start, end in pairwise(path):
            link(ax, start, end)
    ax.plot([0.5, 0.5, 9.4], [1.5, -0.15, -0.15], color=GREY, linewidth=1.3)
    ax.annotate("", (9.4, 1.7), (9.4, -0.15), arrowprops={"arrowstyle": "-|>", "color": GREY})
    ax.text(7, -0.05, "residual: h, but not S", color=GREY, ha="center")
    return picture


def swap(panels: Mapping[str, tuple[Numbers, Numbers]], *, title: str) -> Picture:
    """Each panel is (SAT's outputs, LSAT's outputs) for the same graphs."""
    shows = f"LSAT's output against SAT's, with a dot for each graph, for {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (8.6, 3.8), len(panels))
    for ax, (name, outputs), colour in zip(axes, panels.items(), SERIES, strict=False):
        exact, estimate = (to_numpy(values).ravel() for values in outputs)
        ax.axline((0, 0), slope=1, color=GREY, linestyle="--")
        ax.scatter(exact, estimate, s=16, color=colour, alpha=0.6)
        reach = 1.1 * max(np.abs(exact).max(), np.abs(estimate).max())
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
        ax.set(xlabel="SAT's logit", ylabel="LSAT's logit")
        changed = np.mean((exact > 0) != (estimate > 0))
        ax.set_title(f"{name}: {changed:.0%} of answers change", fontsize=10)
    return picture


@keyed
def moved(
    counts: Numbers, errors: Mapping[str, Numbers], averaging: Mapping[str, float], *, title: str
) -> Picture:
    """For each design, its error at each count of features, and that of plain averaging."""
    labels = {"xlabel": "features, r", "ylabel": "change in the outputs / their spread"}
    picture = lines(counts, errors, title=title, log="xy", baseline=None, **labels)
    (ax,) = picture.axes
    for (name, level), colour in zip(averaging.items(), SERIES, strict=False):
        ax.axhline(float(level), color=colour, linestyle="--", label=f"{name},\nplain averaging")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("")
    finish(ax, **labels)
    return picture


@keyed
def c_max(panels: Mapping[str, Numbers], *, title: str, reported: float) -> Picture:
    """Each panel is [layers, graphs]. Each has its own axis."""
    shows = f"Histograms of c_max over graphs, one for each layer, for {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (8.6, 4.6), 1, len(panels))
    for ax, (name, layers) in zip(axes, panels.items(), strict=True):
        values, mark = to_numpy(layers), reported
        ax.set(xlabel="c_max", ylabel="graphs")
        if values.max() > 10:
            values, mark = np.log10(values.clip(max=1e100)), np.log10(reported)
            ax.xaxis.set_major_formatter("$10^{{{x:g}}}$")
            ax.set_xlabel("c_max, in powers of ten; anything above $10^{100}$ is drawn there")
        edges = np.linspace(min(values.min(), mark), values.max(), 60)
        for i, (row, colour) in enumerate(zip(values, SERIES, strict=False)):
            counts = np.histogram(row, edges)[0]
            ax.stairs(counts, edges, fill=True, color=colour, alpha=0.25)
            ax.stairs(counts, edges, color=colour, linewidth=1.5, label=f"layer {i + 1}")
        ax.axvline(mark, color=GREY, linestyle="--", label="the paper's mean")
        ax.set_title(name, fontsize=10)
    axes[0].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return picture


@keyed
def speedups(table: DataFrame, *, title: str, reported: float) -> Picture:
    """`table` has the columns mode, width, nodes and speedup."""
    shows = "Lines of LSAT's speed-up over SAT against the nodes, for each width, in two panels."
    modes = list(table.groupby("mode"))
    picture, axes = canvas(title, shows, (9.6, 3.6), len(modes), sharey=True)
    for ax, (mode, rows) in zip(axes, modes, strict=True):
        for (width, line), colour, mark in zip(
            rows.groupby("width"), SERIES, "os^Dv", strict=False
        ):
            ax.plot(line.nodes, line.speedup, color=colour, marker=mark, label=f"width {width}")
        ax.axhline(reported, color=GREY, linestyle="--", label="the paper's best")
        ax.axhline(1, color=INK, linestyle=":", label="equally fast")
        ax.set(xlabel="nodes, N", xlim=(0, None), ylim=(0, 1.08 * table.speedup.max()))
        ax.set_xticks(range(0, table.nodes.max() + 1, 4096))
        ax.set_title(mode, fontsize=10)
    axes[0].set_ylabel("SAT's time / LSAT's time")
    axes[-1].legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return picture
