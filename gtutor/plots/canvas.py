"""The course's colours, and a Figure that shows itself without pyplot."""

import io
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#8A8A8A", "#222222"
SERIES = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
QUERY, KEY, VALUE = ORANGE, BLUE, GREEN
AMOUNTS, SIGNED = "Blues", "RdBu"  # colour maps; blue is positive in both

Numbers = torch.Tensor | ArrayLike  # whatever `to_numpy` takes
Style = dict[str, Any]  # keyword arguments for matplotlib

# Text is never under matplotlib's 10 points, and a figure is at most 9.6 by 5.2 inches. On a slide
# that makes 18 pixels.
LETTER = 6.5  # about the width of a character, in points
DPI = 120
SCREEN_DPI = 90  # shown smaller than drawn, which keeps it sharp


class Picture(Figure):
    """A Figure with alternative text."""

    alt = ""
    _area: Bbox | None = None

    def add_footnote(self, text: str) -> None:
        """Add a line of small print below the finished figure."""
        width, height = self.get_size_inches()
        style: Style = {"color": GREY, "fontstyle": "italic", "in_layout": False}
        self.text(0.5, -0.2 / height, text, ha="center", **style)
        self._area = Bbox([[0, -0.3], [width, height]])

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", facecolor="white", dpi=DPI, bbox_inches=self._area)
        return buffer.getvalue()

    def screen_width(self) -> int:
        return round(self.get_figwidth() * SCREEN_DPI)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, bytes | str], dict[str, object]]:
        # The text is the title alone, with no size or address in it, so that nbval can compare it.
        data: dict[str, bytes | str] = {
            "image/png": self.png(),
            "text/plain": f"<Figure: {self.get_suptitle()}>",
        }
        return data, {"image/png": {"alt": self.alt, "width": self.screen_width()}}


def canvas(
    title: str, shows: str, size: tuple[float, float], cols: int = 1, rows: int = 1, **grid: Any
) -> tuple[Picture, list[Axes]]:
    """A figure whose title makes its point. `shows` is for a reader who cannot see it."""
    picture = Picture(figsize=size, layout="constrained", facecolor="white")
    wrap = "$" not in title  # to wrap, matplotlib reads $...$ as a formula, despite parse_math
    picture.suptitle(title, wrap=wrap, fontsize=12, fontweight="bold", color=INK, parse_math=False)
    picture.alt = f"{title}. {shows}"
    axes = list(picture.subplots(rows, cols, squeeze=False, **grid).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
    return picture, axes


def size_in_points(ax: Axes) -> np.ndarray:
    """About how wide and high a panel will be."""
    shares = ax.get_position(original=True).size
    return np.multiply(shares, ax.figure.bbox.size) / ax.figure.dpi * 72


def to_numpy(values: Numbers) -> np.ndarray:
    if isinstance(values, torch.Tensor):
        values = values.detach().cpu().double().numpy()
    elif isinstance(values, list | tuple):
        values = [to_numpy(value) for value in values]
    return np.asarray(values, dtype=float)


def colour_scale(arrays: list[np.ndarray], top: float | None = None) -> Style:
    """One scale for all the panels that are compared: from zero, or even about it."""
    values = np.concatenate([array[np.isfinite(array)] for array in arrays])
    top = top or float(np.abs(values).max(initial=0)) or 1.0
    if (values < -1e-6).any():
        return {"cmap": SIGNED, "vmin": -top, "vmax": top}
    return {"cmap": AMOUNTS, "vmin": 0.0, "vmax": top}


def ink_on(colour: ColorType) -> str:
    """A text colour that can be read on this background."""
    return INK if np.dot(to_rgb(colour), (0.3, 0.59, 0.11)) > 0.5 else "white"


def number(value: float, decimals: int = 2) -> str:
    if np.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")


def label_box(ax: Axes, x: float, y: float, text: str, colour: str, **style: object) -> Text:
    """A rounded box of text, for diagrams."""
    pale = 1 - 0.16 * (1 - np.array(to_rgb(colour)))
    frame = {"boxstyle": "round,pad=0.5", "facecolor": pale, "edgecolor": colour, "linewidth": 1.4}
    centred: Style = {"ha": "center", "va": "center", "fontsize": 10, "linespacing": 1.4}
    merged: Style = centred | style
    return ax.text(x, y, text, bbox=frame, zorder=3, **merged)


def link(ax: Axes, start: Text, end: Text, bend: float = 0.0, colour: str = INK) -> None:
    """An arrow from one `label_box` to another."""
    arrow: Style = {"arrowstyle": "-|>", "color": colour, "connectionstyle": f"arc3,rad={bend}"}
    arrow |= {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch(), "linewidth": 1.3}
    ax.annotate("", end.get_position(), start.get_position(), arrowprops=arrow, zorder=4)
