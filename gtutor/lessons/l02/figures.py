"""The figures of lesson 2."""

from collections.abc import Mapping
from itertools import cycle, pairwise

import numpy as np
from matplotlib.collections import LineCollection

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    KEY,
    PURPLE,
    QUERY,
    SERIES,
    SKY,
    Numbers,
    Picture,
    canvas,
    colour_scale,
    label_box,
    link,
    to_numpy,
)
from gtutor.plots.layout import layout, node_names
from gtutor.plots.matrices import draw_matrix, frame
from gtutor.plots.molecules import colour_map, draw_arrow, draw_molecule


@keyed
def names() -> Picture:
    shows = "An edge e from a source u to a destination v, and what three operators read from each."
    picture, (ax,) = canvas(
        "An operator's name says which nodes or edges hold its inputs", shows, (9.2, 3.2)
    )
    ax.set(xlim=(0, 10), ylim=(0, 4.4))
    ax.set_axis_off()
    u = label_box(ax, 3.6, 3.7, "u\nsource, j", KEY, fontweight="bold")
    v = label_box(ax, 6.9, 3.7, "v\ndestination, i", QUERY, fontweight="bold")
    link(ax, u, v)
    ax.text(5.15, 3.85, "e, the edge", ha="center", fontweight="bold")
    ax.text(8.2, 3.7, "the result is", va="center", color=GREY, fontstyle="italic")
    rows = [
        ("u_dot_v(g, k, q)", "key", "", "query", "a score per edge"),
        ("edge_softmax(g, scores)", "", "score", "", "a weight per edge"),
        ("u_mul_e_sum(g, v, weights)", "value", "weight", "", "a sum per destination"),
    ]
    for y, (call, *inputs, result) in zip((2.4, 1.45, 0.5), rows, strict=True):
        ax.text(0, y, call, family="monospace", va="center")
        for x, text, colour in zip((3.6, 5.15, 6.9), inputs, (KEY, GREY, QUERY), strict=True):
            if text:
                label_box(ax, x, y, text, colour)
        ax.text(8.2, y, result, va="center")
    return picture


@keyed
def layer() -> Picture:
    shows = "A flow chart: attention, add, norm, feed-forward, add, norm, with two residual paths."
    picture, (ax,) = canvas("In a layer, only attention uses the edges", shows, (9.6, 2.7))
    ax.set(xlim=(0, 10), ylim=(0, 3))
    ax.set_axis_off()
    steps = [(0.3, "h", GREY), (1.8, "attention\nover edges", BLUE), (3.15, "+", GREY)]
    steps += [(4.3, "norm", PURPLE), (6.05, "feed-forward,\nnode by node", GREEN), (7.5, "+", GREY)]
    steps += [(8.5, "norm", PURPLE), (9.65, "new h", GREY)]
    boxes = [label_box(ax, x, 1.5, text, colour) for x, text, colour in steps]
    graph = label_box(ax, 1.8, 0.25, "graph", QUERY)
    for start, end in [*pairwise(boxes), (graph, boxes[1])]:
        link(ax, start, end)
    for first, last in [(0, 2), (3, 5)]:
        link(ax, boxes[first], boxes[last], bend=-0.5, colour=GREY)
        ax.text((steps[first][0] + steps[last][0]) / 2, 2.65, "residual", ha="center", color=GREY)
    return picture


@keyed
def agreement(
    reference: Numbers, ours: Mapping[str, Numbers], *, title: str, xlabel: str
) -> Picture:
    """Each of our outputs against a reference's, number by number."""
    shows = f"Scatter plots of our output against {xlabel}, for {'; '.join(ours)}."
    picture, axes = canvas(title, shows, (7.6, 3.7), len(ours), sharey=True)
    for ax, (name, values), colour in zip(axes, ours.items(), cycle(SERIES)):
        ax.axline((0, 0), slope=1, color=GREY, linestyle="--", zorder=0, label="equal")
        ax.scatter(to_numpy(reference), to_numpy(values), s=9, color=colour)
        ax.set(xlabel=xlabel, aspect="equal")
        ax.set_title(name, fontsize=10)
    axes[0].set_ylabel("our layer's output")
    axes[0].legend(frameon=False)
    return picture


@keyed
def norms() -> Picture:
    shows = "Two tables of nodes by features. LayerNorm frames a row; BatchNorm frames a column."
    title = "LayerNorm normalises each node; BatchNorm normalises each feature over the batch"
    picture, axes = canvas(title, shows, (8.6, 3.5), 2)
    molecule = np.repeat([0.15, 0.45], [4, 3])[:, None] * np.ones(8)
    for ax, name in zip(axes, ["LayerNorm", "BatchNorm"], strict=True):
        draw_matrix(ax, molecule, colour_scale([molecule], top=1), write=False)
        ax.set_yticks([1.5, 5], ["atoms of\nmolecule A", "atoms of\nmolecule B"])
        ax.set(xticks=[], xlabel="features")
        ax.set_title(f"{name}: a mean and variance per orange box", fontsize=10)
    frame(axes[0], 1, 0, cols=8)
    frame(axes[1], 0, 2, rows=7)
    return picture


def reach(graph: Graph, influence: Numbers, layers: int, source: int) -> Picture:
    """`influence[i]` is how far node i's output moves when the source's input does."""
    influence = to_numpy(influence)
    reached, name = influence > 0, node_names(graph)[source]
    count = f"{layers} layer{'s' * (layers != 1)}"
    title = f"After {count}, a change at {name} has reached {reached.sum()} of {len(reached)} atoms"
    shows = "A molecule whose atoms are coloured by how far their outputs moved, on a log scale."
    picture, (ax,) = canvas(title, shows, (8.2, 3.6))
    floor = -10
    exponent = np.log10(np.clip(influence, 10.0**floor, 1))
    colours = colour_map([exponent - floor + 2], top=2 - floor)
    fill = np.where(reached[:, None], colours.to_rgba(exponent - floor + 2), 1.0)
    sizes = [f"{x:.1f}" if x >= 0.1 else f"{x:.0e}" if x else "0" for x in influence]
    texts = [f"{atom}\n{size}" for atom, size in zip(node_names(graph), sizes, strict=True)]
    draw_molecule(ax, graph, fill=fill, texts=texts, query=source)
    bar = picture.colorbar(colours, ax=ax, label="change in output / change in input", aspect=14)
    bar.set_ticks([0, 4, 8, 12], labels=["none", "10⁻⁸", "10⁻⁴", "1"])
    return picture


def pattern(graph: Graph, edges: Graph, name: str, query: int, layers: float) -> Picture:
    """Other edges on a molecule's atoms. With `layers` layers every atom reaches every other."""
    need = "it is disconnected" if np.isinf(layers) else f"layer {layers:.0f} connects all pairs"
    shows = (
        "A molecule with the pattern's edges and arrows into one atom, beside the pattern's matrix."
    )
    title = f"{name}: {edges.num_edges} edges, and {need}"
    picture, (left, right) = canvas(title, shows, (9.2, 3.5), 2, width_ratios=(1.9, 1))
    draw_molecule(left, graph, query=query, bond_colour="#BBBBBB")
    left.set_title(
        "grey: bonds; light blue: the pattern; arrows: what the query attends to", fontsize=10
    )
    lines = layout(graph).xy[np.stack([edges.src.numpy(), edges.dst.numpy()], axis=1)]
    left.add_collection(LineCollection(list(lines), colors=SKY, linewidths=1, zorder=2))
    for src in edges.src[(edges.dst == query) & (edges.src != query)].tolist():
        draw_arrow(left, graph, src, query, bend=0.25)
    adjacency = to_numpy(edges.adjacency())
    draw_matrix(right, adjacency, colour_scale([adjacency]), row=query)
    right.set(xlabel="key j", ylabel="query i")
    return picture
