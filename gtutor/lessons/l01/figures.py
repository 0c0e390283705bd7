"""The figures of lesson 1."""

import numpy as np
from matplotlib.axes import Axes

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    GREY,
    INK,
    KEY,
    QUERY,
    RED,
    VALUE,
    Numbers,
    Picture,
    Style,
    canvas,
    colour_scale,
    number,
    to_numpy,
)
from gtutor.plots.layout import node_names
from gtutor.plots.matrices import draw_matrix, frame
from gtutor.plots.molecules import draw_arrow, draw_molecule

OPERATIONS = {
    "SDDMM": "SDDMM computes one dot product for each edge",
    "softmax": "The sparse softmax normalises each node's incoming edges",
    "SpMM": "SpMM adds up the neighbours' values, each times its weight",
}


@keyed
def vectors(
    graph: Graph, q: Numbers, k: Numbers, v: Numbers, weights: Numbers, *, query: int
) -> Picture:
    """One query among the keys, and its output among the values, in two dimensions."""
    q, k, v, weights = map(to_numpy, (q, k, v, weights))
    names = node_names(graph)
    title = "Keys decide the weights; the output is a weighted average of the values"
    shows = (
        "Left: a query and the keys as arrows. Right: the values as points, the output among them."
    )
    picture, (left, right) = canvas(title, shows, (9.6, 3.4), 2)
    for name, key in zip(names, k, strict=True):
        left.arrow(0, 0, *key, color=KEY, width=0.015, head_width=0.09, length_includes_head=True)
        x, y = key + 0.3 * key / np.linalg.norm(key)
        left.text(x, y, f"key of\n{name}", color=KEY, ha="center", va="center")
    left.arrow(
        0,
        0,
        *q[query],
        color=QUERY,
        width=0.09,
        head_width=0.24,
        head_length=0.24,
        length_includes_head=True,
        zorder=0,
    )
    left.text(
        q[query, 0] / 2 + 0.2,
        q[query, 1] / 2 - 0.2,
        f"query of {names[query]}",
        color=RED,
    )
    furthest = k[(k @ q[query]).argmax()]
    left.axline(furthest, furthest + q[query][::-1] * (-1, 1) / 9, color=GREY, linestyle=":")
    left.margins(0.2, 0.5)
    out = weights @ v
    for name, value, weight in zip(names, v, weights, strict=True):
        right.plot(*zip(out, value, strict=True), color=VALUE, linewidth=14 * weight, alpha=0.4)
        shift = (0, 9) if value[1] > out[1] else (0, -17)
        style: Style = {"textcoords": "offset points", "ha": "center"}
        right.annotate(f"{name}: weight {weight:.2f}", value, shift, **style)
    right.scatter(*v.T, color=VALUE, zorder=3, label="values")
    right.scatter(
        out[0], out[1], color=QUERY, edgecolor=INK, marker="*", s=280, zorder=4, label="output"
    )
    right.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    right.margins(0.25)
    for ax in (left, right):
        ax.set(aspect="equal", xlabel="first component", ylabel="second component")
    return picture


def query_weights(graph: Graph, weights: Numbers, query: int) -> Picture:
    """One row of a matrix of weights, on the molecule and in the matrix."""
    weights, names = to_numpy(weights), node_names(graph)
    bonded = to_numpy(graph.adjacency())[query] > 0
    title = (
        f"{names[query]} gives {weights[query, ~bonded].sum():.0%} of its weight to non-neighbours"
    )
    shows = "Arrows into the query atom, as thick as their weights, beside the matrix of weights."
    picture, (left, right) = canvas(title, shows, (8.8, 3.7), 2, width_ratios=(1.25, 1))
    scale = colour_scale([weights], top=1.0)
    image = draw_matrix(right, weights, scale, names=names, row=query)
    right.set(xlabel="key j", ylabel="query i")
    texts = [f"{name}\n{weight:.2f}" for name, weight in zip(names, weights[query], strict=True)]
    draw_molecule(left, graph, fill=image.to_rgba(weights[query]), texts=texts, query=query)
    for j, weight in enumerate(weights[query]):
        if j != query and weight > 0.005:
            colour = KEY if bonded[j] else RED
            draw_arrow(left, graph, j, query, width=0.6 + 6 * weight, colour=colour, bend=0.55)
    left.set_title("blue: from a neighbour; red: from another atom", fontsize=10, color=GREY)
    return picture


@keyed
def operation(
    name: str,
    graph: Graph,
    q: Numbers,
    k: Numbers,
    v: Numbers,
    scores: Numbers,
    weights: Numbers,
    out: Numbers,
    *,
    edge: int,
) -> Picture:
    """One of the three operations at work on one edge. Inputs that it does not use may be None."""
    if name not in OPERATIONS:
        raise ValueError(f"There is no operation {name!r}. Choose {', '.join(OPERATIONS)}.")
    names = node_names(graph)
    src, dst = graph.src.numpy(), graph.dst.numpy()
    j, i, into = src[edge], dst[edge], np.flatnonzero(dst == dst[edge]).tolist()
    shows = f"The inputs and the result, with the edge from {names[j]} to {names[i]} marked."
    ratios = {"SDDMM": (2, 2, 5), "softmax": (5, 5), "SpMM": (5, 2, 2)}[name]
    picture, axes = canvas(
        OPERATIONS[name], shows, (9.6, 3.4), 1 + len(ratios), width_ratios=(5.5, *ratios)
    )
    draw_molecule(axes[0], graph, query=i, bond_colour="#BBBBBB")
    on_edges = to_numpy(scores if name == "SDDMM" else weights)
    for e in [edge] if name == "SDDMM" else into:
        colour = KEY if e == edge else GREY
        draw_arrow(axes[0], graph, src[e], i, width=2, colour=colour, text=number(on_edges[e]))

    def table(ax: Axes, heading: str, values: Numbers, row: int, colour: str = QUERY) -> None:
        values = to_numpy(values)
        if values.ndim == 1:  # a number for each edge: the other cells stay empty
            values, listed = np.full((len(names), len(names)), np.nan), values
            values[dst, src] = listed
        draw_matrix(ax, values, colour_scale([values]), names=names)
        ax.set_title(heading, fontsize=10)
        if values.shape[1] == len(names) and name != "softmax":
            frame(ax, row, j, colour=INK)
        else:
            frame(ax, row, 0, cols=values.shape[1], colour=colour)

    def vector(values: Numbers, decimals: int = 0) -> str:
        return f"({', '.join(number(x, decimals) for x in to_numpy(values))})"

    if name == "SDDMM":
        table(axes[1], "q", q, i)
        table(axes[2], "k", k, j, KEY)
        table(axes[3], "scores (grey: never computed)", scores, i)
        query, key = to_numpy(q)[i], to_numpy(k)[j]
        sum_ = f"score = {vector(query)} · {vector(key)} / √{len(query)} = {number(on_edges[edge])}"
    elif name == "softmax":
        table(axes[1], "scores", scores, i)
        table(axes[2], "weights", weights, i)
        terms = {e: f"exp({number(to_numpy(scores)[e])})" for e in into}
        sum_ = f"weight = {terms[edge]} / ({' + '.join(terms.values())}) = {number(on_edges[edge])}"
    else:
        table(axes[1], "weights", weights, i)
        table(axes[2], "v", v, j, VALUE)
        table(axes[3], "out", out, i)
        parts = " + ".join(f"{number(on_edges[e])} × {vector(to_numpy(v)[src[e]])}" for e in into)
        sum_ = f"out[{i}] = {parts} ≈ {vector(to_numpy(out)[i], 2)}"
    picture.supxlabel(f"edge {edge}, {names[j]} → {names[i]}:   {sum_}", fontsize=10)
    return picture
