"""The class list, and the names under which its students appear in files."""

import hashlib
import re
import unicodedata
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from gtutor.tables.rows import read_rows

_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)  # no file names on Windows


class Student(NamedTuple):
    id: str
    names: frozenset[str]  # squashed, in each order that a platform may write them
    aliases: frozenset[str]  # what the other columns say, such as a login or a platform's number


def read_roster(path: Path, encoding: str | None = None) -> list[Student]:
    rows = read_rows(path, lambda cell: cell.casefold() == "id", encoding)
    start = next((i for i, r in enumerate(rows) if "id" in map(str.casefold, r.cells)), None)
    if start is None:
        raise ValueError(
            f"{path} has no column named id. Put `id` at the head of the students' ids."
        )
    header = [squash(cell) for cell in rows[start].cells]
    students: list[Student] = []
    lines: dict[str, int] = {}
    for line, cells, _ in rows[start + 1 :]:
        fields = dict(zip(header, map(composed, cells), strict=False))
        if not (id_ := fields.get("id")):
            if "pointspossible" in map(squash, cells):  # the second line of Canvas's grade book
                continue
            raise ValueError(
                f"{path}, line {line}: the id is empty. Fill it in, or delete the row."
            )
        if (first := lines.setdefault(id_.casefold(), line)) != line:
            raise ValueError(f"{path}: lines {first} and {line} have the same id, {id_!r}.")
        whole = [fields.get(key, "") for key in ("name", "fullname", "student", "studentname")]
        parts = [
            v for k, v in fields.items() if re.fullmatch("(first|given|last|sur|family)name", k)
        ]
        names = {
            squash("".join(order))
            for text in [*whole, " ".join(parts), id_]
            for order in _orders(text)
        }
        other = [v for k, v in fields.items() if re.search("id|login|user|mail|number", k)]
        aliases = {text.casefold() for v in other for text in (v, v.partition("@")[0])}
        students.append(Student(id_, frozenset(names - {""}), frozenset(aliases - {""})))
    if not students:
        raise ValueError(f"{path} lists no students under its header.")
    return students


def _orders(name: str) -> list[tuple[str, ...]]:
    words = re.findall(r"[^\s,]+", name)
    return list(permutations(words)) if len(words) <= 5 else [tuple(words)]


def composed(text: str) -> str:
    """macOS stores é as two characters."""
    return unicodedata.normalize("NFC", text)


def squash(text: str) -> str:
    """Lower-case letters and digits with no accents, as Canvas writes a name."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if c.isalnum())


def file_name(student: str) -> str:
    """The id itself where that is a safe name on every system. Two ids never get the same."""
    name = re.sub(
        r'[\x00-\x1f<>:"/\\|?*%]|^[. ]|[. ]$', lambda found: f"%{ord(found[0]):02X}", student
    )
    if _DEVICES.fullmatch(name) or len(name.encode(errors="replace")) > 150:
        return f"_{name[:30]}-{hashlib.sha256(ascii(student).encode()).hexdigest()[:8]}"
    return name
