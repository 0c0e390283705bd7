"""The figures of lesson 0."""

from collections.abc import Mapping
from itertools import pairwise

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    SERIES,
    Numbers,
    Picture,
    canvas,
    colour_scale,
    label_box,
    link,
    number,
    to_numpy,
)
from gtutor.plots.layout import node_names
from gtutor.plots.matrices import draw_matrix, frame
from gtutor.plots.molecules import colour_map, draw_arrow, draw_molecule

LESSONS = (
    ("0  Start here", "edge lists\nmessage passing\nbatches", "a graph as\ntwo tensors"),
    (
        "1  Attention",
        "masking\nthree operations\nmany heads",
        "attention that\nfollows bonds",
    ),
    ("2  The layer", "DGL's operators\nrelative positions\nnormalisation", "a transformer\nlayer"),
    (
        "3  A model",
        "positions\nhonest training\nbaselines",
        "a model of\nHIV inhibition",
    ),
    ("4  Kernels", "random features\ntheir error\nkinds of bias", "all pairs in\nlinear time"),
    ("5  Anchors", "dominating sets\ndetours\nsoft minimum", "distances\nwithout a table"),
    ("6  Structure", "subtrees, subgraphs\nSAT and LSAT\nfair timing", "a model for\nhuge graphs"),
    ("7  Evidence", "five baselines\nnoise in a table\nten claims", "a verdict\non a paper"),
    ("8  Your data", "real tables\nsplits, calibration\nattribution", "a model\nof your table"),
    ("9  Speed", "the roofline\nonline softmax\nAmdahl's law", "a fused\nkernel"),
    ("10  When?", "colour refinement\nreach\nover-squashing", "probes that\nneed attention"),
    ("11  The field", "walks between pairs\nexpanders\nablations", "three of\ntoday's models"),
    ("12  Your model", "testing a layer\na fair comparison\nerror bars", "a layer\nand a report"),
)


@keyed
def course_map() -> Picture:
    shows = " ".join(
        f"Lesson {name}: {', '.join(ideas.splitlines())}." for name, ideas, _ in LESSONS
    )
    title = "The parts of a graph transformer, and the lessons that build them"
    picture, axes = canvas(title, shows, (8.6, 8.6), 1, 4)
    themes = ["along\nthe edges", "over\nall pairs", "in practice", "beyond\nthe paper"]
    rows = [
        (theme, LESSONS[a:b])
        for theme, (a, b) in zip(themes, pairwise([0, 4, 8, 10, 13]), strict=True)
    ]
    for ax, (theme, lessons) in zip(axes, rows, strict=True):
        ax.set(xlim=(-1, 3.5), ylim=(-0.1, 1))
        ax.set_axis_off()
        heads = []
        for x, (name, ideas, result) in enumerate(lessons):
            heads.append(label_box(ax, x, 0.88, name, BLUE, fontweight="bold", fontsize=9))
            ax.text(x, 0.55, ideas, ha="center", va="center", linespacing=1.5, fontsize=9)
            label_box(ax, x, 0.15, result, GREEN, fontsize=9)
        ax.text(-1, 0.88, theme, va="center", fontweight="bold", fontsize=9)
        for y, text in [(0.55, "you learn"), (0.15, "you build")]:
            ax.text(-1, y, text, color=GREY, va="center", fontstyle="italic", fontsize=9)
        for start, end in pairwise(heads):
            link(ax, start, end)
    return picture


@keyed
def edge_list(graph: Graph) -> Picture:
    shows = "A molecule with a numbered arrow for each edge, beside the lists src and dst."
    title = "Each bond is two edges, one in each direction"
    picture, (left, right) = canvas(title, shows, (9.2, 3.3), 2)
    draw_molecule(left, graph, bond_colour="#BBBBBB")
    edges = list(zip(graph.src.tolist(), graph.dst.tolist(), strict=True))
    for e, (src, dst) in enumerate(edges):
        draw_arrow(left, graph, src, dst, text=f"e{e}", bend=0.3)
    right.set_axis_off()
    table = right.table(
        [[str(node) for node in end] for end in zip(*edges, strict=True)],
        rowLabels=[" src ", " dst "],
        colLabels=[f"e{e}" for e in range(len(edges))],
        colColours=["#DCEBF5"] * len(edges),
        cellLoc="center",
        loc="center",
    )
    table.scale(1, 2)
    return picture


@keyed
def messages(graph: Graph, before: Numbers, after: Numbers, *, node: int) -> Picture:
    before, after = to_numpy(before).ravel(), to_numpy(after).ravel()
    title = f"In one round, {node_names(graph)[node]} adds up what its neighbours send"
    shows = "A molecule with a number on each atom, before and after a round of message passing."
    picture, axes = canvas(title, shows, (8.6, 3.1), 2)
    colours = colour_map([before, after])
    for ax, name, values in zip(axes, ["before", "after"], [before, after], strict=True):
        texts = [number(value, 0) for value in values]
        draw_molecule(ax, graph, fill=colours.to_rgba(values), texts=texts, query=node)
        ax.set_title(name, fontsize=10)
    for src in graph.src[graph.dst == node].tolist():
        draw_arrow(axes[0], graph, src, node, width=2, bend=0.45)
    return picture


@keyed
def batch(graphs: Mapping[str, Graph], together: Graph) -> Picture:
    shows = "Small molecules, beside their batch's adjacency matrix, which has one block for each."
    title = "A batch is one graph whose parts never touch"
    picture, (left, right) = canvas(title, shows, (8.6, 4.2), 2)
    left.set_axis_off()
    adjacency = to_numpy(together.adjacency())
    draw_matrix(right, adjacency, colour_scale([adjacency]), names=node_names(together))
    right.set(xlabel="source", ylabel="destination")
    first = 0
    for i, (name, graph) in enumerate(graphs.items()):
        colour, size = SERIES[i % len(SERIES)], graph.num_nodes
        ax = left.inset_axes((0.45, 1 - (i + 1) / len(graphs), 0.55, 1 / len(graphs)))
        draw_molecule(ax, graph, numbered=False, bond_colour=colour)
        text = f"{name}\nnodes {first} to {first + size - 1}"
        left.text(0.05, 1 - (i + 0.5) / len(graphs), text, color=colour, va="center")
        frame(right, first, first, size, size, colour)
        first += size
    return picture
