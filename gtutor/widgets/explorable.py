"""A module of JavaScript with its data: live where a kernel runs, and a picture in a saved file."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import anywidget
import traitlets

from gtutor.core.messages import show
from gtutor.plots.canvas import Picture
from gtutor.widgets.modules import joined_source, stylesheet
from gtutor.widgets.payload import Json, plain

PACKAGE = Path(__file__).resolve().parents[1]
STILL = "A still picture. To get the controls, run this cell and those above it."


@dataclass(frozen=True)
class Explorable:
    """What a lesson's widget function returns. "05.greedy" is drawn by lessons/l05/greedy.js."""

    data: Json  # for the page; it may hold tensors
    still: Picture  # for a saved notebook
    answer: Callable[..., object] | None = None  # is called with what the page asks, by name


class View(anywidget.AnyWidget):
    """`module` is the path of a file of JavaScript inside the package."""

    _css = stylesheet()
    data = traitlets.Dict().tag(sync=True)

    def __init__(
        self, module: str, data: Json, answer: Callable[..., object] | None = None
    ) -> None:
        self._esm = joined_source(PACKAGE / module)
        super().__init__(data=plain(data))
        self._module = module
        self._answer = answer
        self.on_msg(self._reply)

    def update(self, data: Json) -> None:
        self.data = cast(Json, plain(data))

    def _reply(self, _: object, message: dict[str, Any], buffers: object) -> None:
        assert self._answer is not None
        try:
            self.send({"id": message["id"], "answer": plain(self._answer(**message["question"]))})
        except Exception as error:  # Jupyter would hide it, and the page would wait for ever
            self.send({"id": message["id"], "error": f"{type(error).__name__}: {error}"})
            raise

    def show(
        self, forms: Mapping[str, str], still: Picture | None = None, **options: object
    ) -> None:
        """One output, which has this view, and `forms` and `still` for where no kernel runs."""
        data, metadata = cast(tuple[Json, Json], self._repr_mimebundle_())  # Colab needs both
        data |= forms
        if still is not None:
            picture, about = still._repr_mimebundle_()
            data["image/png"] = base64.b64encode(cast(bytes, picture["image/png"])).decode()
            metadata |= about
        metadata["gtutor"] = {"format_version": 1, "module": self._module}
        show(data, metadata=metadata, **options)
