"""The figures of lesson 4."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.patches import Rectangle

from gtutor.keys import keyed
from gtutor.plots.canvas import (
    GREY,
    INK,
    KEY,
    PURPLE,
    QUERY,
    RED,
    SERIES,
    VALUE,
    Numbers,
    Picture,
    canvas,
    colour_scale,
    to_numpy,
)
from gtutor.plots.charts import finish
from gtutor.plots.matrices import draw_matrix


@keyed
def brackets() -> Picture:
    shows = "Matrix shapes. Above, the product passes through an N by N square; below, a small one."
    title = "Moving the brackets replaces an N × N matrix by an r × D one"
    picture, axes = canvas(title, shows, (9.6, 4.8), rows=2)
    n, r, d = 6.0, 1.4, 1.0
    x, y = ("Φx", "N × r", n, r, QUERY), ("Φyᵀ", "r × N", r, n, KEY)
    v, out = ("V", "N × D", n, d, VALUE), ("out", "N × D", n, d, GREY)
    rows: list[list[Any]] = [
        ["(", x, y, ")", v, "=", ("all pairs", "N × N", n, n, RED), v, "=", out],
        [x, "(", y, v, ")", "=", x, ("summary", "r × D", r, d, PURPLE), "=", out],
    ]
    for ax, row, cost in zip(axes, rows, ["N² (r + D)", "2 N r D"], strict=True):
        ax.set(xlim=(0, 36), ylim=(-4.9, 3.1), aspect="equal")
        ax.set_axis_off()
        left = 0.0
        for item in row:
            if isinstance(item, str):
                ax.text(left + 0.4, 0, item, fontsize=22, ha="center", va="center", color=INK)
                left += 1.5
                continue
            name, shape, height, width, colour = item
            left += 0.6 * (name == "summary")
            ax.add_patch(Rectangle((left, -height / 2), width, height, color=colour, alpha=0.6))
            label = f"{name}\n{shape}"
            ax.text(left + width / 2, -height / 2 - 0.2, label, ha="center", va="top")
            left += width + 0.9
        ax.text(36, 0, f"work:\n{cost}", ha="right", va="center", fontweight="bold")
    return picture


@keyed
def kernel(x: Numbers, axis: Numbers, panels: Mapping[str, Numbers], *, title: str) -> Picture:
    """Each panel is a function of y on the grid `axis` × `axis`, with its first index upwards."""
    shows = f"Contours of exp(x·y) over the plane of y: {'; '.join(panels)}."
    picture, axes = canvas(title, shows, (9.6, 3.1), len(panels), sharey=True)
    (x1, x2), axis, levels = to_numpy(x), to_numpy(axis), 2.0 ** np.arange(-3, 3.1, 0.5)
    for ax, (name, values) in zip(axes, panels.items(), strict=True):
        filled = ax.contourf(
            axis, axis, to_numpy(values), levels, norm=LogNorm(), cmap="RdBu", extend="both"
        )
        ax.arrow(0, 0, x1, x2, color=QUERY, width=0.05, length_includes_head=True)
        ax.scatter(-x1, -x2, color="white", edgecolor=INK, zorder=3)
        ax.set(aspect="equal", xlabel="y₁")
        ax.set_title(name, fontsize=10)
    axes[0].set_ylabel("y₂")
    picture.supxlabel("orange arrow: x;  white dot: −x", fontsize=10)
    bar = picture.colorbar(filled, ax=axes, label="exp(x·y)", shrink=0.8, pad=0.02)
    bar.set_ticks([1 / 8, 1 / 2, 1, 2, 8], labels=["1/8", "1/2", "1", "2", "8"])
    bar.minorticks_off()
    return picture


@keyed
def comparison(
    exact: Numbers,
    estimate: Numbers,
    *,
    title: str,
    label: str = "weight",
    error_top: float | None = None,
) -> Picture:
    """The truth, an estimate and their difference, on one scale unless `error_top` is given."""
    exact, estimate = to_numpy(exact), to_numpy(estimate)
    shows = f"Heat maps of the exact {label}, of its estimate, and of the difference."
    picture, axes = canvas(title, shows, (9.6, 3.3), 3, sharey=True)
    scale = colour_scale([exact])
    top = error_top or scale["vmax"]
    signed = {"cmap": "RdBu", "vmin": -top, "vmax": top}
    panels = [("exact", exact, scale), ("estimate", estimate, scale)]
    panels.append(("estimate − exact", estimate - exact, signed))
    images = []
    for ax, (name, matrix, colours) in zip(axes, panels, strict=True):
        images.append(draw_matrix(ax, matrix, colours))
        images[-1].set_interpolation("nearest")
        ax.set_aspect("auto" if matrix.shape[0] != matrix.shape[1] else "equal")
        ax.set_title(name, fontsize=10)
        ax.set(xlabel="key j", xticks=[], yticks=[])
    axes[0].set_ylabel("query i")
    for ax, image, text in [(axes[1], images[1], label), (axes[2], images[2], "error")]:
        bar = picture.colorbar(image, ax=ax, label=text, shrink=0.8)
        bar.ax.locator_params(nbins=3)
    return picture


@keyed
def errors(
    x: Numbers,
    draws: Mapping[str, Numbers],
    *,
    title: str,
    xlabel: str,
    averaging: Numbers,
    slope: bool = False,
) -> Picture:
    """Each series is [len(x), draws]: a line of medians, and a band over the middle 80%."""
    shows = (
        f"Error against {xlabel} on logarithmic axes for {'; '.join(draws)}, and plain averaging."
    )
    picture, (ax,) = canvas(title, shows, (8.2, 3.9))
    x = to_numpy(x)
    for (name, values), colour, marker in zip(draws.items(), cycle(SERIES), cycle("os^Dv")):
        low, median, high = np.quantile(to_numpy(values), [0.1, 0.5, 0.9], axis=1)
        ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        ax.plot(x, median, color=colour, marker=marker, markersize=4, label=name)
    ax.plot(
        x, np.broadcast_to(to_numpy(averaging), x.shape), "--", color=GREY, label="plain averaging"
    )
    if slope:
        ax.plot(x, 0.6 * median[-1] * (x / x[-1]) ** -0.5, ":", color=INK, label="slope of 1/√r")
    ax.set(xscale="log", yscale="log")
    ax.set_xticks(x, [f"{value:g}" for value in x])
    ax.set_xticks([], minor=True)
    finish(ax, xlabel, "relative error of the output")
    return picture


@keyed
def lemma(runs: Mapping[str, tuple[Numbers, Numbers]], *, title: str) -> Picture:
    """Each series is (c_max, the largest factor by which a weight is off), a point for each row."""
    shows = "Measured factors against c_max, beside the curve (1 + c) / (1 - c)."
    picture, axes = canvas(title, shows, (8.6, 3.7), len(runs), sharex=True, sharey=True)
    curve = np.linspace(0, 0.9, 100)
    for ax, (name, (c, factor)), colour in zip(axes, runs.items(), cycle(SERIES)):
        ax.scatter(to_numpy(c), to_numpy(factor), s=7, alpha=0.45, color=colour)
        ax.plot(curve, (1 + curve) / (1 - curve), color=INK, label="the bound (1 + c)/(1 − c)")
        ax.set(xlabel=name, xlim=(0, 0.9), ylim=(1, 1.15 * to_numpy(factor).max()))
    axes[0].set_ylabel("largest factor by which a weight is off")
    axes[-1].legend(frameon=False, loc="upper right")
    return picture
