"""The figures of lesson 7. A `table` is `lesson07_fair`, or one from `gtutor compare`."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from pandas import DataFrame

from gtutor.graph import Graph
from gtutor.keys import keyed
from gtutor.plots.canvas import (
    AMOUNTS,
    BLUE,
    GREY,
    INK,
    RED,
    Numbers,
    Picture,
    canvas,
    ink_on,
    number,
    to_numpy,
)
from gtutor.plots.molecules import colour_map, draw_molecule

METRICS = {"accuracy": "accuracy", "roc_auc": "ROC-AUC", "mae": "mean absolute error"}

Leads = Mapping[tuple[str, str, str], tuple[float, float]]


def label(dataset: str, gap: str = " ") -> str:
    """A data set's name, which says so if it is a stand-in."""
    return dataset.replace("_structure", f"{gap}(no features)")


def finished(table: DataFrame, dataset: str) -> DataFrame:
    """The runs on this data set that have a score."""
    runs = table[table.dataset == dataset].dropna(subset="test")
    if runs.empty:
        raise ValueError(f"The table has no finished run on {dataset!r}. Leave that name out.")
    return runs


@keyed
def listening(graph: Graph, query: int, panels: Mapping[str, Numbers], *, title: str) -> Picture:
    """Each panel is the query's weight on every node."""
    shows = f"A molecule with its atoms coloured by one query's weights: {'; '.join(panels)}."
    size = (min(9.6, 2.2 + 3.7 * len(panels)), 3.1 if len(panels) < 3 else 2.6)
    picture, axes = canvas(title, shows, size, len(panels))
    rows = [to_numpy(row) for row in panels.values()]
    colours = colour_map(rows)
    for ax, name, row in zip(axes, panels, rows, strict=True):
        draw_molecule(ax, graph, fill=colours.to_rgba(row), query=query)
        ax.set_title(name, fontsize=10)
    picture.colorbar(colours, ax=axes, label="weight", shrink=0.8, pad=0.02)
    picture.supxlabel("orange ring: the query", fontsize=10)
    return picture


@keyed
def grid(
    table: DataFrame, datasets: Sequence[str], models: Sequence[str], *, title: str
) -> Picture:
    shows = "A table of test scores, as mean and deviation, with a row for each model."
    picture, (ax,) = canvas(title, shows, (9.6, 1.9 + 0.3 * len(models)))
    heads, colours = [], np.ones((len(models) + 1, len(datasets), 4))
    for x, dataset in enumerate(datasets):
        ok = finished(table, dataset)
        trivial = ok.trivial.mean()  # each fold has its own
        metric = ok.metric.iloc[0]
        means = ok.groupby("model").test.mean()
        best = means.min() if metric == "mae" else means.max()
        heads.append(
            f"{label(dataset, chr(10))}\n{'MAE ↓' if metric == 'mae' else METRICS[metric]}"
        )
        ax.text(x, len(models), f"{trivial:.3f}", ha="center", va="center")
        for y, model in enumerate(models):
            if model not in means:
                continue
            gain = (means[model] - trivial) / (best - trivial)
            colours[y, x] = colormaps[AMOUNTS](0.55 * max(gain, 0) ** 2)
            text = f"{means[model]:.3f} ± {ok[ok.model == model].test.std():.3f}"
            ink = ink_on(colours[y, x])
            weight = "bold" if means[model] == best else "normal"
            ax.text(x, y, text, ha="center", va="center", color=ink, weight=weight)
    ax.imshow(colours, aspect="auto")
    ax.set_xticks(range(len(datasets)), heads)
    ax.set_yticks(range(len(models) + 1), [*models, "trivial answer"])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    key = "test score, mean ± deviation over runs;  darker is further from trivial"
    picture.supxlabel(key, fontsize=10)
    return picture


def tradeoff(table: DataFrame, dataset: str, *, title: str) -> Picture:
    """Each model's runs on one data set, beside the time that they took."""
    ok = finished(table, dataset)
    metric, means = ok.metric.iloc[0], ok.groupby("model")[["test", "cpu_seconds"]].mean()
    order = means.test.sort_values(ascending=metric != "mae").index.tolist()
    shows = f"The models from worst to best, with their scores and times: {', '.join(order)}."
    picture, (left, right) = canvas(title, shows, (9.6, 4.4), 2, sharey=True, width_ratios=(5, 2))
    left.scatter(ok.test, [order.index(model) for model in ok.model], color=BLUE, alpha=0.55)
    places = np.arange(len(order))
    left.vlines(means.test[order], places - 0.3, places + 0.3, color=INK)
    left.axvline(ok.trivial.mean(), color=GREY, linestyle="--", label="trivial answer")
    left.legend(loc="best")
    left.set_yticks(places, order)
    left.set(xlabel=f"test {METRICS[metric]} (a dot per run, a bar at their mean)", axisbelow=True)
    left.grid(axis="y", color="#EAEAEA")
    bars = right.barh(places, means.cpu_seconds[order], 0.6, color=GREY)
    right.bar_label(bars, fmt="%.0f", padding=2)
    right.set_xlabel("seconds on one core")
    right.margins(x=0.15)
    return picture


@keyed
def frontier(table: DataFrame, datasets: Sequence[str], *, title: str) -> Picture:
    shows = f"Each model's mean test score against its time, on {' and '.join(datasets)}."
    picture, axes = canvas(title, shows, (9.6, 4.2), len(datasets))
    for ax, dataset in zip(axes, datasets, strict=True):
        ok = finished(table, dataset)
        means = ok.groupby("model")[["cpu_seconds", "test"]].mean().sort_values("test")
        ax.scatter(means.cpu_seconds, means.test, color=BLUE, zorder=3)
        ax.set(
            xscale="log", xlabel="seconds on one core", ylabel=f"test {METRICS[ok.metric.iloc[0]]}"
        )
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
        # The names stand in a column at the side, in the order of the scores.
        for height, (model, (x, y)) in zip(
            np.linspace(0.03, 0.97, len(means)), means.iterrows(), strict=True
        ):
            line = {"arrowstyle": "-", "color": "#CCCCCC", "linewidth": 0.8, "relpos": (0, 0.5)}
            ax.annotate(
                model,
                (x, y),
                (1.03, height),
                textcoords="axes fraction",
                arrowprops=line,
                va="center",
            )
        ax.set_title(label(dataset), fontsize=10)
    return picture


@keyed
def gaps(rows: Leads, *, title: str) -> Picture:
    """For each (data set, model, other model): the first one's lead, and the noise of that."""
    shows = "Differences between pairs of models, each with a margin of twice its noise."
    picture, (ax,) = canvas(title, shows, (9.0, 1.1 + 0.225 * len(rows)))
    for y, (lead, noise) in enumerate(rows.values()):
        colour = GREY if abs(lead) <= 2 * noise else BLUE if lead > 0 else RED
        ax.errorbar(lead, y, xerr=2 * noise, color=colour, marker="o", markersize=5, capsize=2)
        word = {GREY: "unclear", BLUE: "ahead", RED: "behind"}[colour]
        place = ax.get_yaxis_transform()
        ax.text(1.01, y, f"{number(lead)}  {word}", transform=place, va="center")
    ax.axvline(0, color=INK, linewidth=1)
    ax.set_yticks(range(len(rows)), [f"{label(d)}: {a} against {b}" for d, a, b in rows])
    ax.set(
        xlabel="the first model's lead in test score, ± twice the noise",
        ylim=(len(rows) - 0.4, -0.6),
    )
    return picture


def lottery(scores: Numbers, truth: float, *, title: str) -> Picture:
    """Measured scores of models that are all equally good."""
    scores = np.sort(to_numpy(scores))[::-1]
    shows = "A dot for each model's measured accuracy, around a line at the true one."
    picture, (ax,) = canvas(title, shows, (7.6, 3.2))
    ranks = np.arange(1, len(scores) + 1)
    ax.vlines(ranks, truth, scores, color="#CCCCCC")
    ax.scatter(ranks, scores, color=[RED] + [BLUE] * (len(scores) - 1), zorder=3)
    ax.axhline(truth, color=GREY, linestyle="--", label="every model's true accuracy")
    ax.set(
        xlabel="the models, by rank", ylabel="measured accuracy", ylim=(0.45, 1.01), xticks=ranks
    )
    ax.legend(frameon=False, loc="lower left")
    return picture
