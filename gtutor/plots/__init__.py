"""Figures, fetched by key: numbers in, a matplotlib Figure out."""

from collections.abc import Callable
from typing import cast

from matplotlib.figure import Figure

from gtutor import keys
from gtutor.plots import charts, matrices, molecules

__all__ = ["figure"]

GENERAL: dict[str, Callable[..., Figure]] = {
    "bars": charts.bars,
    "dots": charts.dots,
    "histograms": charts.histograms,
    "lines": charts.lines,
    "matrices": matrices.matrices,
    "molecules": molecules.molecules,
}


def figure(key: str, /, *args: object, **kwargs: object) -> Figure:
    """Draw the figure with this `key`, from `args` and `kwargs`, and return it.

    As a cell's last line it shows itself, and `.savefig` saves it. A lesson's own figure has a key
    such as "01.name". These are for any use. Each needs `title=`, and `series` maps names to
    numbers:

    - `figure("lines", x, series, xlabel=, ylabel=)` has a line for each series.
    - `figure("bars", groups, series, ylabel=)` has a bar for each series in each named group.
    - `figure("histograms", series, xlabel=)` has a histogram for each series.
    - `figure("dots", series, xlabel=)` has a row of dots for each series, and marks their mean.
    - `figure("matrices", panels)` has a heat map for each of a dict of matrices.
    - `figure("molecules", graphs)` draws each of a dict of graphs.

    >>> picture = figure("bars", ["a", "b"], {"gt": [1, 2]}, title="b is higher", ylabel="score")
    >>> [float(bar.get_height()) for bar in picture.axes[0].patches]
    [1.0, 2.0]
    """
    draw = GENERAL.get(key) or keys.find("figures", key)
    if draw is None:
        choices = ", ".join([*GENERAL, *keys.functions("figures")])
        raise ValueError(f"There is no figure {key!r}. Choose {choices}.")
    return cast(Figure, draw(*args, **kwargs))
