"""The figures of lesson 0."""

from collections.abc import Mapping
from itertools import pairwise

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    BLUE,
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

# For each row of the map, its lessons: the name, the ideas, and what the reader builds.
LESSONS = {
    "along\nthe edges": (
        ("0  Start here", "edge lists, batches\nmessage passing", "a graph as two tensors"),
        ("1  Attention", "masking, heads\nthree sparse operations", "attention along bonds"),
        ("2  The layer", "DGL's operators\nrelative positions", "a transformer layer"),
        ("3  A model", "positional encodings\ntraining, baselines", "a model of HIV inhibition"),
    ),
    "over\nall pairs": (
        ("4  Kernels", "random features\nkinds of bias", "linear attention"),
        ("5  Anchors", "dominating sets\nsoft minimum", "distances without a table"),
        ("6  Structure", "subtrees, subgraphs\nSAT and LSAT", "a model for huge graphs"),
        ("7  Evidence", "five baselines\nnoise in a table", "a verdict on a paper"),
    ),
    "in practice,\nand today": (
        ("8  Your data", "splits, calibration\nattribution", "a model of your table"),
        ("9  Speed", "the roofline\nonline softmax", "a fused kernel"),
        ("10  When?", "colour refinement\nover-squashing", "tasks that need attention"),
        ("11  The field", "walks between pairs\nexpanders", "three of today's models"),
    ),
    "going\nfurther": (
        ("12  Your model", "testing a layer\na fair comparison", "a layer and a report"),
        ("13  Pre-training", "linear probes\nfine-tuning", "a pre-trained model"),
        ("14  Links", "leaks, ranking\nthe labelling trick", "attention for pairs"),
        ("15  Large graphs", "neighbour sampling\nhop tokens", "training in batches"),
    ),
}


@keyed
def course_map() -> Picture:
    listed = (lesson for lessons in LESSONS.values() for lesson in lessons)
    shows = " ".join(
        f"Lesson {name}: {', '.join(ideas.splitlines())}." for name, ideas, _ in listed
    )
    title = "The parts of a graph transformer, and the lessons that build them"
    picture, axes = canvas(title, shows, (9.6, 5.2), 1, len(LESSONS))
    for ax, (theme, lessons) in zip(axes, LESSONS.items(), strict=True):
        ax.set(xlim=(-1.05, 3.5), ylim=(-0.05, 1))
        ax.set_axis_off()
        heads = []
        for x, (name, ideas, result) in enumerate(lessons):
            heads.append(label_box(ax, x, 0.85, name, BLUE, fontweight="bold"))
            ax.text(x, 0.47, ideas, ha="center", va="center")
            ax.text(x, 0.18, result, ha="center", va="center", color=BLUE)
        ax.text(-1.05, 0.85, theme, va="center", fontweight="bold")
        for y, text in [(0.47, "you learn"), (0.18, "you build")]:
            ax.text(-1.05, y, text, color=GREY, va="center", fontstyle="italic")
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
    title = "A batch is one graph with no edges between its parts"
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
