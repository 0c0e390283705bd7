"""Plain charts: lines, bars, dots and histograms."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gtutor.plots.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    SERIES,
    Numbers,
    Picture,
    canvas,
    number,
    to_numpy,
)


def lines(
    x: Numbers,
    series: Mapping[str, Numbers],
    *,
    title: str,
    xlabel: str,
    ylabel: str,
    log: str = "",
    baseline: tuple[str, Numbers] | None = None,
) -> Picture:
    """A line for each series. `log` names the logarithmic axes: "x", "y" or "xy".

    `baseline` is a name and one number, or a number for each x.
    """
    shows = f"Lines of {ylabel} against {xlabel} for {'; '.join(series)}."
    picture, (ax,) = canvas(title, shows, (7.6, 3.7))
    x = to_numpy(x)
    for (name, y), colour, marker in zip(series.items(), cycle(SERIES), cycle("os^Dv")):
        ax.plot(
            x, to_numpy(y), color=colour, marker=marker, markersize=4 * (len(x) <= 30), label=name
        )
    if baseline:
        y = np.broadcast_to(to_numpy(baseline[1]), x.shape)
        ax.plot(x, y, color=GREY, linestyle="--", label=baseline[0], zorder=1)
    ax.set(xscale="log" if "x" in log else "linear", yscale="log" if "y" in log else "linear")
    if "x" in log:
        ax.set_xticks(x, [f"{value:,g}" for value in x])
        ax.set_xticks([], minor=True)
    elif (x == x.round()).all():
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    finish(ax, xlabel, ylabel)
    return picture


def bars(
    groups: Sequence[str],
    series: Mapping[str, Numbers],
    *,
    title: str,
    ylabel: str,
    decimals: int = 2,
) -> Picture:
    """For each group, a bar for each series."""
    shows = f"Bars of {ylabel} for {'; '.join(series)}, in the groups {', '.join(groups)}."
    picture, (ax,) = canvas(title, shows, (7.6, 3.4))
    width = 0.8 / len(series)
    for i, ((name, y), colour) in enumerate(zip(series.items(), cycle(SERIES))):
        places = np.arange(len(groups)) + (i - (len(series) - 1) / 2) * width
        drawn = ax.bar(places, to_numpy(y), width * 0.92, color=colour, label=name)
        ax.bar_label(drawn, [number(value, decimals) for value in to_numpy(y)])
    ax.set_xticks(range(len(groups)), groups)
    ax.margins(y=0.12)
    finish(ax, "", ylabel)
    return picture


def histograms(
    series: Mapping[str, Numbers],
    *,
    title: str,
    xlabel: str,
    bins: int | Sequence[float] = 30,
    baseline: tuple[str, float] | None = None,
) -> Picture:
    """Each series as shares of its own total, so that a small one shows beside a large one."""
    picture, (ax,) = canvas(title, f"Histograms of {xlabel} for {'; '.join(series)}.", (7.6, 3.4))
    arrays = [to_numpy(values).ravel() for values in series.values()]
    edges = np.histogram_bin_edges(np.concatenate(arrays), bins)
    for name, values, colour in zip(series, arrays, cycle(SERIES)):
        shares = np.histogram(values, edges)[0] / len(values)
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.25)
        ax.stairs(shares, edges, color=colour, linewidth=1.6, label=name)
    if baseline:
        ax.axvline(baseline[1], color=GREY, linestyle="--", label=baseline[0])
    finish(ax, xlabel, "share of the group")
    return picture


def dots(
    scores: Mapping[str, Numbers],
    *,
    title: str,
    xlabel: str,
    baseline: tuple[str, float] | None = None,
    notes: Mapping[str, str] | None = None,
    colours: Mapping[str, str] | None = None,
) -> Picture:
    """A row for each model, with a dot for each seed and a bar at their mean.

    The mean also stands at the right, followed by the model's entry in `notes`.
    """
    shows = f"A dot for each seed's {xlabel}, for {'; '.join(scores)}."
    picture, (ax,) = canvas(title, shows, (8.4, 1.4 + 0.38 * len(scores)))
    for y, name in enumerate(scores):
        values = to_numpy(scores[name])
        colour = (colours or {}).get(name, BLUE)
        ax.scatter(values, [y] * len(values), color=colour, alpha=0.55, clip_on=False)
        ax.vlines(values.mean(), y - 0.3, y + 0.3, color=INK)
        note = f"{number(values.mean(), 3)} {(notes or {}).get(name, '')}"
        ax.text(1.02, y, note, transform=ax.get_yaxis_transform(), va="center")
    if baseline:
        ax.axvline(baseline[1], color=GREY, linestyle="--", label=baseline[0])
        ax.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 0.97))
    ax.set_yticks(range(len(scores)), list(scores))
    ax.set(xlabel=f"{xlabel} (a dot for each seed, a bar at their mean)", axisbelow=True)
    ax.set_ylim(len(scores) - 0.5, -0.5)
    ax.grid(axis="y", color="#EAEAEA")
    return picture


def finish(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.grid(axis="y", color="#EAEAEA")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def training_curve(
    reached: Sequence[float],
    losses: Sequence[float],
    scores: Sequence[float],
    epochs: int,
    metric: str,
    name: str,
) -> Picture:
    """`reached` is the epoch at which each loss and score was measured."""
    shows = "The training loss and the validation score after each epoch."
    picture, axes = canvas(f"Training {name}", shows, (8.6, 3.0), 2)
    metric = metric if metric in ("loss", "accuracy") else metric.upper().replace("_", "-")
    panels = [(losses, "training loss", RED), (scores, f"validation {metric}", BLUE)]
    for ax, (values, label, colour) in zip(axes, panels, strict=True):
        ax.plot(reached, values, color=colour, marker="o", markersize=3)
        ax.set(xlabel="epoch", ylabel=label, xlim=(0, epochs + 0.5))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    if metric == "ROC-AUC":
        axes[1].axhline(0.5, color=GREY, linestyle="--", label="chance")
        axes[1].legend(frameon=False, loc="center right")
    return picture
