"""Get hold of a lesson's widgets, and move their controls, for the tests and the benchmark."""

import contextlib
import io
import time
from pathlib import Path
from unittest import mock

import torch

from gtutor.widgets.panel import Panel


def collect_panels() -> dict[str, Panel]:
    """From now on, each widget that is shown also goes into this dictionary, by its key."""
    panels: dict[str, Panel] = {}
    show = Panel.show

    def keep_and_show(panel: Panel, key: str) -> None:
        panels[key] = panel
        show(panel, key)

    mock.patch.object(Panel, "show", keep_and_show).start()
    return panels


def check_controls(panels: dict[str, Panel]) -> None:
    """Every control must draw at both of its ends, and change the picture."""
    for key, panel in panels.items():
        for name, moves in drive(panel).items():
            assert len({picture for picture, _ in moves}) > 1, f"{key}: {name} changes nothing"


def panels_of(source: Path) -> dict[str, Panel]:
    """Run a lesson up to its last widget, with no long training, and collect the widgets."""
    panels: dict[str, Panel] = {}
    cells = (
        source.read_text(encoding="utf-8").replace("TRAIN = True", "TRAIN = False").split("# %%")
    )
    last = max(number for number, cell in enumerate(cells) if "\nwidget(" in cell)
    code = "# %%".join(cells[: last + 1])
    with (
        mock.patch.object(Panel, "show", lambda panel, key: panels.update({key: panel})),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        exec(compile(code, source, "exec"), {"__name__": "lesson"})
    torch.set_printoptions(profile="default")
    return panels


def drive(panel: Panel) -> dict[str, list[tuple[bytes, float]]]:
    """Move each control to both ends, or to each entry of a menu, and then back.

    Returns the picture and the seconds until it was sent, for each move of each control.
    """
    moves: dict[str, list[tuple[bytes, float]]] = {}
    sent: list[float] = []
    panel.image.observe(lambda _: sent.append(time.perf_counter()), "value")
    for name, control in panel.controls.items():
        values: list[object]
        if hasattr(control, "options"):
            trait, values = "index", list(range(len(control.options)))
        elif isinstance(control.value, bool):
            trait, values = "value", [False, True]
        elif isinstance(control.value, str):
            trait, values = "value", ["", "C(C", "O", "[Na+].[Cl-]", "CN1CCCC1c1cccnc1"]
        else:
            trait, values = "value", [control.min, control.max]
        start = getattr(control, trait)
        for value in [*(value for value in values if value != start), start]:
            began = time.perf_counter()
            setattr(control, trait, value)
            ended = sent[-1] if sent and sent[-1] > began else time.perf_counter()
            moves.setdefault(name, []).append((bytes(panel.image.value), ended - began))
    return moves
