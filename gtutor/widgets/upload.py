"""A button that brings a file from the reader's computer to where the notebook runs."""

import itertools
from pathlib import Path, PureWindowsPath
from typing import Any

import ipywidgets

from gtutor.core.files import write_whole
from gtutor.messages import box, paragraph, show
from gtutor.widgets.panel import view_of


class TableUpload:
    """Shows the button. An upload is saved in `uploads/`, replacing nothing, and `path` is set."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self._button = ipywidgets.FileUpload(description="Upload a table", layout={"width": "14em"})
        self._reply = ipywidgets.HTML()
        self._button.observe(self._receive, "value")
        still = "An upload button. Run this cell in JupyterLab or Colab to get it."
        view = ipywidgets.VBox([self._button, self._reply])
        show(view_of(view) | {"text/plain": still})

    def _receive(self, change: Any) -> None:
        if isinstance(change.new, dict):  # ipywidgets 7
            files = [(name, file["content"]) for name, file in change.new.items()]
        else:
            files = [(file["name"], file["content"]) for file in change.new]
        for name, content in files[-1:]:
            try:
                self.path = _save(PureWindowsPath(name).name.lstrip(".") or "table", bytes(content))
            except OSError as error:
                self._reply.value = box("bad", "It could not be saved", paragraph(str(error)))
                return
            keep = f"To use it again another day, set `PATH = {self.path.as_posix()!r}`."
            self._reply.value = box("good", "Uploaded. Now run the cells below.", paragraph(keep))


def _save(name: str, content: bytes) -> Path:
    Path("uploads").mkdir(exist_ok=True)
    paths = (Path("uploads", f"{n}-{name}" if n > 1 else name) for n in itertools.count(1))
    path = next(p for p in paths if not p.exists() or p.read_bytes() == content)
    write_whole(path, content)
    return path
