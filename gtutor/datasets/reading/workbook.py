"""Rows of cells, from the sheet of an xlsx file that has the table."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from gtutor.datasets.reading.files import MAX_CELL, Row, check_size, too_long, unpacked

LOOK = 100  # rows at the top of each sheet


def read_sheet(
    path: Path, recognise: Callable[[str], bool], name: str | None = None
) -> tuple[list[Row], list[str]]:
    """The filled rows of this sheet, or of the one with cells that `recognise` knows; and notes."""
    with unpacked(path) as file:
        data = io.BytesIO(file.read())
    with _reading(path):
        size = sum(entry.file_size for entry in zipfile.ZipFile(data).infolist())
    check_size(path, size)
    with _reading(path):
        import openpyxl

        book = openpyxl.load_workbook(data, read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        tops = {sheet.title: top for sheet in visible if (top := list(islice(_rows(sheet), LOOK)))}
    titles = [sheet.title for sheet in book.worksheets]
    if name is None:
        found = [t for t, top in tops.items() if any(any(map(recognise, x.cells)) for x in top)]
    elif not (found := [t for t in titles if t.casefold().strip() == str(name).casefold().strip()]):
        raise ValueError(f"{path} has no sheet {name!r}. It has {_listed(titles)}.")
    if len(found) > 1:
        raise ValueError(
            f"{path} has tables on several sheets: {_listed(found)}. Choose one with --sheet "
            f"(sheet= in Python), or save it alone as CSV."
        )
    title = (found or list(tops) or titles)[0]
    with _reading(path):
        rows = list(_rows(book[title]))
    width = min(1000, max((len(row.cells) for row in rows), default=0))
    for row in rows:
        if max(map(len, row.cells)) > MAX_CELL:
            raise ValueError(too_long(path, row.line))
        row.cells.extend([""] * (width - len(row.cells)))
    return rows, [f"Read the sheet {title!r}."] if len(titles) > 1 else []


def _listed(titles: list[str]) -> str:
    return ", ".join(map(repr, titles[:20]))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
            yield
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ValueError(
            f"{path} is damaged, or is a zip archive but no xlsx file ({error}). Save the table "
            f"as CSV or xlsx."
        ) from None


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs write wrong ones
    for line, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := list(map(_text, row))):
            yield Row(line, cells)


def _text(cell: Any) -> str:
    """As the sheet shows it, but not rounded."""
    value = cell.value
    if type(value) in (int, float):
        layout = re.sub(r'"[^"]*"|\\.', "", cell.number_format)  # without its literal text
        if "%" in layout:
            return _number(float(f"{100 * value:.12g}")).removesuffix(".0") + "%"
        if re.fullmatch("00+", layout) and value % 1 == 0:
            return f"{int(value):0{len(layout)}}"
        return _number(value)
    return "" if value is None else str(value).strip()


def _number(value: float) -> str:
    """With a fourth decimal, 1.234 cannot mean 1234."""
    return repr(value) + "0" * bool(re.fullmatch(r"-?\d+\.\d{3}", repr(value)))
