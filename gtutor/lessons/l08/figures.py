"""The figures of lesson 8."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    AMOUNTS,
    BLUE,
    GREY,
    INK,
    SIGNED,
    Numbers,
    Picture,
    canvas,
    ink_on,
    to_numpy,
)
from gtutor.plots.molecules import draw_molecule
from gtutor.task import ERRORS, Task
from gtutor.training import Report

MOST_NODES = 60  # that are drawn, of a graph that is no molecule
METRIC_NAMES = {"roc_auc": "ROC-AUC", "accuracy": "accuracy", "mae": "mean absolute error"}
METRIC_NAMES["log_mae"] = "mean absolute error of log₁₀"


@keyed
def intervals(report: Report, *, title: str) -> Picture:
    """A row for the model and for each baseline of a `Report`."""
    metric = METRIC_NAMES[report.metric]
    shows = f"Test {metric}, with 95% intervals, of {'; '.join(report.scores)}."
    picture, (ax,) = canvas(title, shows, (8.0, 2.4))
    for y, (score, low, high) in enumerate(report.scores.values()):
        colour = GREY if y else BLUE
        ax.hlines(y, low, high, color=colour, linewidth=3, alpha=0.6)
        ax.scatter(score, y, color=colour, zorder=3)
        ax.text(1.01, y, f"{score:.3f}", transform=ax.get_yaxis_transform(), va="center")
    ax.set_yticks(range(len(report.scores)), list(report.scores))
    ax.set_ylim(len(report.scores) - 0.5, -0.5)
    better = "lower" if report.metric in ERRORS else "higher"
    ax.set_xlabel(f"test {metric}, with a 95% interval ({better} is better)")
    return picture


@keyed
def errors(task: Task, labels: Numbers, predictions: Numbers, *, title: str) -> Picture:
    """The picture that suits the task, for its first target."""
    y, p = to_numpy(labels)[:, 0], to_numpy(predictions)
    y, p = y[~np.isnan(y)], p[~np.isnan(y)]
    if task.kind == "multiclass":
        picture, (ax,) = canvas(title, "A table of true against predicted classes.", (6.4, 4.2))
        _confusion(ax, y, p, task)
        return picture
    if task.kind == "regression":
        shows = "Predicted against measured values, and a histogram of the errors."
        picture, (left, right) = canvas(title, shows, (8.6, 3.7), 2)
        if task.log:
            y, p = np.log10(y), np.log10(p)
        scale = ", log₁₀" if task.log else ""
        left.scatter(y, p[:, 0], color=BLUE, alpha=0.5, s=18)
        left.axline((y.mean(), y.mean()), slope=1, color=GREY, linestyle="--", label="perfect")
        left.set(xlabel=f"measured{scale}", ylabel=f"predicted{scale}")
        right.hist(p[:, 0] - y, 20, color=BLUE)
        right.axvline(0, color=GREY, linestyle="--")
        right.set(xlabel=f"predicted − measured{scale}", ylabel="molecules")
        left.legend(frameon=False)
        return picture
    shows = "Each molecule's probability by its label, and how often each probability came true."
    picture, (left, right) = canvas(title, shows, (8.6, 3.7), 2)
    _probabilities(left, right, y, p[:, 0])
    return picture


def _probabilities(left: Axes, right: Axes, y: np.ndarray, p: np.ndarray) -> None:
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(y))
    left.scatter(p, y + jitter, color=BLUE, alpha=0.5, s=18)
    left.set_yticks([0, 1], ["label 0", "label 1"])
    left.set(xlabel="predicted probability", xlim=(-0.03, 1.03))
    left.set_title("a dot for each molecule", fontsize=10)
    for group in np.array_split(p.argsort(), min(5, len(p))):
        share = (y[group].sum() + 1) / (len(group) + 2)  # never quite 0 or 1, for the error bar
        spread = 2 * np.sqrt(share * (1 - share) / len(group))
        right.errorbar(p[group].mean(), y[group].mean(), spread, color=BLUE, marker="o")
    right.plot([0, 1], [0, 1], color=GREY, linestyle="--", label="calibrated")
    right.set(xlabel="mean predicted probability", ylabel="share with label 1", ylim=(-0.05, 1.05))
    right.set_title("five equal groups, ± 2 standard errors", fontsize=10)
    right.legend(frameon=False, loc="upper left")


def _confusion(ax: Axes, y: np.ndarray, p: np.ndarray, task: Task) -> None:
    counts = np.zeros((task.classes, task.classes))
    np.add.at(counts, (y.astype(int), p.argmax(1)), 1)
    image = ax.imshow(counts, cmap=AMOUNTS, vmin=0)
    for row, col in np.argwhere(counts) if task.classes <= 12 else ():
        colour = ink_on(tuple(image.to_rgba(counts[row, col])))
        ax.text(col, row, f"{counts[row, col]:.0f}", ha="center", va="center", color=colour)
    names = [name[:14] for name in task.class_names] or list(map(str, range(task.classes)))
    ax.set_xticks(range(task.classes), names, rotation=90 * (task.classes > 4))
    ax.set_yticks(range(task.classes), names)
    ax.set(xlabel="predicted", ylabel="true")


@keyed
def explanations(
    graph: Graph, panels: Mapping[str, Numbers], *, title: str, query: int | None = None
) -> Picture:
    """The graph once for each row of numbers, each on a colour scale of its own."""
    shows = f"The same graph, with its nodes coloured by {' and by '.join(panels)}."
    picture, axes = canvas(title, shows, (9.6, 3.7), len(panels))
    plain = graph.node_features is None or graph.node_features.is_floating_point()
    rows, names = np.stack([to_numpy(row) for row in panels.values()]), None
    if plain and graph.num_nodes > MOST_NODES:
        graph, kept = _strongest(graph, np.abs(rows).sum(0), query or 0)
        rows, names, query = rows[:, kept], list(map(str, kept)), None if query is None else 0
    for ax, name, values in zip(axes, panels, rows, strict=True):
        top = float(np.abs(values).max()) or 1.0
        signed = bool((values < 0).any())
        colours = ScalarMappable(Normalize(-top * signed, top), SIGNED if signed else AMOUNTS)
        draw_molecule(
            ax, graph, fill=colours.to_rgba(values), texts=names, numbered=plain, query=query
        )
        ticks = [-top, 0, top][not signed :]
        bar = picture.colorbar(colours, ax=ax, location="bottom", shrink=0.5, aspect=25, pad=0.02)
        bar.set_label(name)
        bar.set_ticks(ticks, labels=[f"{x:.2g}" for x in ticks])
    return picture


def _strongest(graph: Graph, strength: np.ndarray, first: int) -> tuple[Graph, list[int]]:
    """A connected part, grown from `first` by always adding the strongest neighbour."""
    src, dst, kept = graph.src.numpy(), graph.dst.numpy(), [first]
    while len(kept) < MOST_NODES and len(near := np.setdiff1d(src[np.isin(dst, kept)], kept)):
        kept.append(int(near[strength[near].argmax()]))
    place = np.full(graph.num_nodes, -1)
    place[kept] = range(len(kept))
    inside = (place[src] >= 0) & (place[dst] >= 0)
    return Graph(place[src[inside]], place[dst[inside]], len(kept)), kept


def message(title: str, text: str) -> Picture:
    picture, (ax,) = canvas(title, text, (9.6, 3.7))
    ax.set_axis_off()
    lines = textwrap.fill(text[:400], 90)
    ax.text(0.5, 0.6, lines, ha="center", va="center", color=INK, parse_math=False)
    return picture
