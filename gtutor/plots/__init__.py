"""The lessons' figures, fetched by key: numbers in, a matplotlib Figure out."""

from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from gtutor.plots import (
    _charts,
    _lesson00,
    _lesson01,
    _lesson02,
    _lesson03,
    _lesson04,
    _lesson05,
    _lesson06,
    _lesson07,
    _lesson08,
    _lesson09,
    _matrices,
    _molecules,
)

__all__ = ["figure"]

FIGURES: dict[str, Callable[..., Figure]] = {
    "bars": _charts.bars,
    "histograms": _charts.histograms,
    "lines": _charts.lines,
    "matrices": _matrices.matrices,
    "molecules": _molecules.molecules,
    "00.batch": _lesson00.batch,
    "00.course_map": _lesson00.course_map,
    "00.edge_list": _lesson00.edge_list,
    "00.messages": _lesson00.messages,
    "01.operation": _lesson01.operation,
    "01.vectors": _lesson01.vectors,
    "02.agreement": _lesson02.agreement,
    "02.layer": _lesson02.layer,
    "02.names": _lesson02.names,
    "02.norms": _lesson02.norms,
    "03.attention": _lesson03.attention,
    "03.model": _lesson03.model,
    "03.roc": _lesson03.roc,
    "03.scoreboard": _lesson03.scoreboard,
    "03.small_sample": _lesson03.small_sample,
    "04.brackets": _lesson04.brackets,
    "04.comparison": _lesson04.comparison,
    "04.errors": _lesson04.errors,
    "04.kernel": _lesson04.kernel,
    "04.lemma": _lesson04.lemma,
    "05.bound": _lesson05.bound,
    "05.greedy": _lesson05.greedy,
    "05.paths": _lesson05.paths,
    "05.weights": _lesson05.weights,
    "06.c_max": _lesson06.c_max,
    "06.extractors": _lesson06.extractors,
    "06.kinds": _lesson06.kinds,
    "06.layer": _lesson06.layer,
    "06.moved": _lesson06.moved,
    "06.speedups": _lesson06.speedups,
    "07.frontier": _lesson07.frontier,
    "07.gaps": _lesson07.gaps,
    "07.grid": _lesson07.grid,
    "07.listening": _lesson07.listening,
    "08.errors": _lesson08.errors,
    "08.explanations": _lesson08.explanations,
    "08.intervals": _lesson08.intervals,
    "09.costs": _lesson09.costs,
    "09.grouped": _lesson09.grouped,
    "09.online": _lesson09.online,
    "09.passes": _lesson09.passes,
    "09.roofline": _lesson09.roofline,
}


def figure(key: str, /, *args: Any, **kwargs: Any) -> Figure:
    """Draw the figure with this key. As a cell's last line it shows itself; `.savefig` saves it."""
    if key not in FIGURES:
        raise ValueError(f"There is no figure {key!r}. Choose {', '.join(FIGURES)}.")
    return FIGURES[key](*args, **kwargs)
