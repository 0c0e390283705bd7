"""What a handed-in notebook says, as far as that can be seen without running it."""

import ast
import importlib.util
import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jupytext

from gtutor.classroom import notebook_code
from gtutor.classroom.pictures import Attachments

_TEXT = r"""('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_STAMP = re.compile(rf"Handout\(\s*{_TEXT},\s*student={_TEXT},\s*edition={_TEXT}")
_CHECK = re.compile(r"^(\w+)(?:, .*)?: (passed|answered|not yet right|not attempted)$", re.M)


class Stamp(NamedTuple):
    """Which handout a notebook began as."""

    assignment: str
    student: str
    edition: str


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    attachments: Attachments = field(default_factory=dict)
    outputs: list[dict[str, str]] = field(default_factory=list)  # each by type; they earn nothing


@dataclass(frozen=True)
class Paper:
    cells: list[Cell]
    stamp: Stamp | None
    is_script: bool = False

    def saved_checks(self) -> dict[str, str]:
        """What each problem's check showed when the notebook was saved. A pass counts most."""
        found: dict[str, str] = {}
        for cell in (cell for cell in self.cells if ".check(" in cell.source):
            for output in cell.outputs:
                for name, state in _CHECK.findall(output.get("text/plain", "")[:100_000]):
                    if found.get(name) not in ("passed", "answered"):
                        found[name] = state
        return found


def read_paper(content: bytes, name: str) -> Paper:
    """Raises ValueError, with a message for the student. It asks less of a file than nbformat."""
    if not content.strip():
        raise ValueError("The file is empty.")
    if content.startswith(b"%PDF"):
        raise ValueError("The file is a PDF. Hand in the .ipynb file itself.")
    is_script = name.lower().endswith(".py") and not content.lstrip().startswith(b"{")
    try:
        notebook = _from_script(content) if is_script else json.loads(content)
        cells = [_cell(cell) for cell in notebook["cells"]]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, SyntaxError):
        raise ValueError("The file is damaged, or is no Jupyter notebook.") from None
    found = [m for cell in cells if cell.kind == "code" for m in _STAMP.findall(cell.source)]
    try:
        if found:  # the code comes first: it decides the student's data, and Colab drops metadata
            return Paper(cells, Stamp(*map(ast.literal_eval, found[-1])), is_script)
        about = notebook["metadata"]["gtutor"]
        return Paper(cells, Stamp(*(str(about[key]) for key in Stamp._fields)), is_script)
    except (ValueError, TypeError, KeyError, SyntaxError):
        return Paper(cells, None, is_script)


def _from_script(content: bytes) -> dict[str, Any]:
    """A notebook exported as Python. It is split into cells only if a fault would cost it all."""
    text = importlib.util.decode_source(content)
    if not _STAMP.search(text) and not re.search(r"^assignment\.check\(", text, re.M):
        raise ValueError("It is a helper, and no export.")
    try:
        notebook_code.statements(text, "<script>")
    except SyntaxError:
        return {"cells": jupytext.reads(text, "py:light").cells}
    return {"cells": [{"cell_type": "code", "source": text}]}


def _cell(cell: dict[str, Any]) -> Cell:
    attachments = {name: _bundle(each) for name, each in (cell.get("attachments") or {}).items()}
    outputs = [
        _bundle(output.get("data") or {"text/plain": output.get("text", "")})
        for output in cell.get("outputs") or []
        if isinstance(output, dict)
    ]
    return Cell(str(cell["cell_type"]), _text(cell.get("source")), attachments, outputs)


def _bundle(data: dict[str, Any]) -> dict[str, str]:
    return {k: _text(v) for k, v in data.items() if k == "text/plain" or k.startswith("image/")}


def _text(lines: str | list[str] | None) -> str:
    return "".join(lines or "").encode(errors="replace").decode().replace("\r\n", "\n")
