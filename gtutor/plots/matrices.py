"""Matrices as heat maps, with their numbers written in when they are small."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from gtutor.graph import Graph
from gtutor.plots.canvas import (
    LETTER,
    QUERY,
    Numbers,
    Picture,
    Style,
    canvas,
    colour_scale,
    ink_on,
    number,
    size_in_points,
    to_numpy,
)
from gtutor.plots.layout import node_names


def matrices(
    panels: Mapping[str, Numbers],
    *,
    title: str,
    graph: Graph | None = None,
    label: str = "",
    row: int | None = None,
    axes: tuple[str, str] = ("key j", "query i"),
    shared: bool = True,
) -> Picture:
    """Heat maps side by side, on one colour scale if `shared`. NaN is drawn as an empty cell.

    `graph` names the rows, and the columns of a square matrix. `row` gets a frame.
    """
    arrays = [to_numpy(matrix) for matrix in panels.values()]
    if any(array.ndim != 2 for array in arrays):
        raise ValueError(f"Each panel must be a matrix; got shapes {[a.shape for a in arrays]}.")
    size = (
        min(9.6, 1.6 + 3.6 * len(arrays)),
        3.9 if len(arrays) < 3 else 3.7 - 0.5 * (len(arrays) - 3),
    )
    shows = f"Heat maps of {'; '.join(panels)}, with {axes[1]} down and {axes[0]} across."
    picture, places = canvas(title, shows, size, len(arrays))
    names = None if graph is None else node_names(graph)
    for ax, name, array in zip(places, panels, arrays, strict=True):
        scale = colour_scale(arrays if shared else [array])
        image = draw_matrix(ax, array, scale, names=names, row=row)
        ax.set_title(name, fontsize=10)
        ax.set(xlabel=axes[0], ylabel=axes[1] if ax is places[0] else "")
        if label and not shared:
            picture.colorbar(image, ax=ax, label=label if ax is places[-1] else "", shrink=0.7)
    if shared and label:
        picture.colorbar(image, ax=places, label=label, shrink=0.75, pad=0.02)
    return picture


def draw_matrix(
    ax: Axes,
    matrix: np.ndarray,
    scale: Style,
    *,
    names: Sequence[str] | None = None,
    row: int | None = None,
    write: bool = True,
) -> AxesImage:
    rows, cols = matrix.shape
    colours = colormaps[scale["cmap"]].with_extremes(bad="#E4E4E4")
    image = ax.imshow(np.ma.masked_invalid(matrix), colours, vmin=scale["vmin"], vmax=scale["vmax"])
    cell = min(size_in_points(ax) / (cols, rows))
    if rows <= 24 and cols <= 24:
        every = math.ceil(2 * LETTER / cell)  # or the names would overlap
        down = names or [str(i) for i in range(rows)]
        across = down if rows == cols else [str(j) for j in range(cols)]
        ax.set_yticks(range(0, rows, every), down[::every])
        is_tight = LETTER * (len(across[-1]) + 0.5) > cell * every
        ax.set_xticks(range(0, cols, every), across[::every], rotation=90 * is_tight)
        ax.hlines(np.arange(rows - 1) + 0.5, -0.5, cols - 0.5, colors="white", linewidths=0.8)
        ax.vlines(np.arange(cols - 1) + 0.5, -0.5, rows - 0.5, colors="white", linewidths=0.8)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if write and rows <= 8 and cols <= 8:
        finite = matrix[np.isfinite(matrix)]
        decimals = 0 if (finite == finite.round()).all() else 2
        cells = image.to_rgba(np.ma.masked_invalid(matrix))
        for (i, j), value in np.ndenumerate(matrix):
            if not np.isnan(value):
                ink = ink_on(tuple(cells[i, j]))
                text = number(value, decimals) if value else "0"
                if cell < 4.5 * LETTER:  # too narrow for 0.25, so it says .25
                    text = re.sub(r"\b0\.", ".", text)
                ax.text(j, i, text, ha="center", va="center", color=ink, in_layout=False)
    if row is not None:
        frame(ax, row, 0, cols=cols)
    return image


def frame(ax: Axes, row: int, col: int, rows: int = 1, cols: int = 1, colour: str = QUERY) -> None:
    """Draw a frame around some cells of a heat map."""
    style: Style = {
        "fill": False,
        "edgecolor": colour,
        "linewidth": 2.5,
        "clip_on": False,
        "zorder": 5,
    }
    ax.add_patch(Rectangle((col - 0.5, row - 0.5), cols, rows, **style))
