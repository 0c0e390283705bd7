"""What a handed-in notebook says, as far as that can be seen without running it."""

import ast
import json
import re
from dataclasses import dataclass
from typing import NamedTuple

from gtutor.classroom.authoring.master import ANSWER_MARK, PLACEHOLDER, Master

_TEXT = r"""('(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_STAMP = re.compile(rf"Handout\(\s*{_TEXT},\s*student={_TEXT},\s*edition={_TEXT}")


class Stamp(NamedTuple):
    """Which handout a notebook began as."""

    assignment: str
    student: str
    edition: str


@dataclass(frozen=True)
class Paper:
    cells: list[tuple[str, str]]  # (type, source); outputs are never read
    stamp: Stamp | None

    def written_answers(self, master: Master) -> dict[str, str]:
        """The student's own text, from each question up to the next text that they were given."""
        given = {source.strip() for kind, source in master.cells if kind == "markdown"}
        openers = {}
        extras = {}
        for (_, question), (_, cell) in zip(master.cells, master.cells[1:], strict=False):
            for name in master.written:
                if cell.startswith(ANSWER_MARK.format(name)):
                    openers[question.strip()] = name
                    extras[name] = cell.splitlines()[0]
        answers: dict[str, list[str]] = {name: [] for name in master.written}
        current = None
        for kind, source in self.cells:
            marked = [name for name in answers if ANSWER_MARK.format(name) in source]
            lines = filter(None, map(str.strip, source.splitlines()))
            code = kind == "code" and not marked and not all(x.startswith("#") for x in lines)
            if code or source.startswith("## How to submit"):
                continue
            if source.strip() in given and not marked:
                current = openers.get(source.strip())
            elif current := marked[0] if marked else current:
                for ours in (extras.get(current, ""), ANSWER_MARK.format(current), PLACEHOLDER):
                    source = source.replace(ours, "")
                answers[current].append(source.strip())
        return {name: "\n\n".join(filter(None, parts)) for name, parts in answers.items()}


def read_paper(content: bytes) -> Paper:
    """Raises ValueError, with a message for the student. It asks less of a file than nbformat."""
    if not content.strip():
        raise ValueError("The file is empty.")
    if content.startswith(b"%PDF"):
        raise ValueError("The file is a PDF. Hand in the .ipynb file itself.")
    try:
        notebook = json.loads(content)
        cells = [(str(c["cell_type"]), "".join(c.get("source") or "")) for c in notebook["cells"]]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise ValueError("The file is damaged, or is no Jupyter notebook.") from None
    cells = [(kind, s.encode(errors="replace").decode().replace("\r\n", "\n")) for kind, s in cells]
    found = [m for kind, source in cells if kind == "code" for m in _STAMP.findall(source)]
    try:
        if found:  # the code comes first: it decides the student's data, and Colab drops metadata
            return Paper(cells, Stamp(*map(ast.literal_eval, found[-1])))
        about = notebook["metadata"]["gtutor"]
        return Paper(cells, Stamp(*(str(about[key]) for key in Stamp._fields)))
    except (ValueError, TypeError, KeyError, SyntaxError):
        return Paper(cells, None)
