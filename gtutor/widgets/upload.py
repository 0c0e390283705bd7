"""A button that brings a file from the reader's computer to where the notebook runs."""

import base64
import itertools
import json
from pathlib import Path, PureWindowsPath

from gtutor.core.files import write_whole
from gtutor.core.messages import show_note
from gtutor.widgets.explorable import View
from gtutor.widgets.payload import Json

FOLDER = Path("uploads")
CHOSEN = FOLDER / ".chosen.json"  # which upload is in use
FORMAT_VERSION = 1  # of that file
MAX_BYTES = 200_000_000


class TableUpload:
    """Shows a button. An upload is saved in `uploads/`, replacing nothing, and `path` is set.

    It stays in use when the cell is run again, or the kernel restarts, until you choose otherwise.

    >>> upload = TableUpload()
    An upload button. To get it, run this cell and those above it in a notebook.
    >>> print(upload.path)  # after an upload, give this to read_molecules
    None
    """

    def __init__(self) -> None:
        self.path: Path | None = _remembered()  #: the table that is in use, if any
        self._received = bytearray()
        self._view = View("widgets/js/upload.js", self._data(), self._receive)
        text = "An upload button. To get it, run this cell and those above it in a notebook."
        self._view.show({"text/plain": f"{text} {self.path} is in use." if self.path else text})

    def _data(self) -> Json:
        status = "No table has been uploaded."
        if self.path:
            status = f"Your table {self.path.as_posix()} is in use. Run the cells below."
        too_large = (
            f"is over the limit of {MAX_BYTES // 10**6} MB. Put it beside this notebook, and set "
            f"PATH to its name."
        )
        in_use = self.path is not None
        return {"status": status, "inUse": in_use, "limit": MAX_BYTES, "tooLarge": too_large}

    def _receive(self, name: str = "", size: int = 0, offset: int = 0, piece: str = "") -> None:
        """One piece of a file. With no name, the reader has asked to stop using their table."""
        if not name:
            CHOSEN.unlink(missing_ok=True)
            self.path = None
        else:
            if offset == 0:
                self._received.clear()
            if offset != len(self._received):
                raise ValueError(f"A piece of {name} was lost on the way. Upload it again.")
            self._received += base64.b64decode(piece)
            if len(self._received) < size:
                return
            self.path = _save(PureWindowsPath(name).name.lstrip(".") or "table", self._received)
            self._received.clear()
        self._view.update(self._data())


def _save(name: str, content: bytearray) -> Path:
    FOLDER.mkdir(exist_ok=True)
    paths = (FOLDER / (f"{n}-{name}" if n > 1 else name) for n in itertools.count(1))
    path = next(p for p in paths if not p.exists() or p.read_bytes() == content)
    write_whole(path, bytes(content))
    write_whole(CHOSEN, json.dumps({"format_version": FORMAT_VERSION, "name": path.name}).encode())
    return path


def _remembered() -> Path | None:
    if not CHOSEN.exists():
        return None
    try:
        path = FOLDER / json.loads(CHOSEN.read_bytes())["name"]
        if path.is_file():
            return path
        cause = f"{path} is no longer there."
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        cause = f"{CHOSEN}, which names it, cannot be read."
    show_note("warning", "The table that you uploaded is not in use", f"{cause} Upload it again.")
    return None
