"""The lessons' widgets, fetched by key, and the live view of a training run."""

from collections.abc import Callable
from typing import Any

from gtutor.widgets import _kernels, _lessons, _own_data, _paper, _speed
from gtutor.widgets._live_curve import LiveCurve
from gtutor.widgets._panel import Panel
from gtutor.widgets._upload import TableUpload

__all__ = ["LiveCurve", "TableUpload", "widget"]

WIDGETS: dict[str, Callable[..., Panel]] = {
    "00.rounds": _lessons.rounds,
    "01.query": _lessons.query,
    "01.steps": _lessons.steps,
    "02.patterns": _lessons.patterns,
    "02.reach": _lessons.reach,
    "03.attention": _lessons.attention,
    "03.encodings": _lessons.encodings,
    "03.threshold": _lessons.threshold,
    "04.features": _kernels.features,
    "04.rank": _kernels.rank,
    "05.greedy": _kernels.greedy,
    "05.locality": _kernels.locality,
    "05.paths": _kernels.paths,
    "06.extractors": _paper.extractors,
    "06.swap": _paper.swap,
    "07.lottery": _paper.lottery,
    "07.table": _paper.table,
    "08.misses": _own_data.misses,
    "08.smiles": _own_data.smiles,
    "09.online": _speed.online,
    "09.roofline": _speed.roofline,
}


def widget(key: str, /, *args: Any, **kwargs: Any) -> None:
    """Show the widget with this key. A saved notebook keeps a still picture of it."""
    if key not in WIDGETS:
        raise ValueError(f"There is no widget {key!r}. Choose {', '.join(WIDGETS)}.")
    WIDGETS[key](*args, **kwargs).show(key)
