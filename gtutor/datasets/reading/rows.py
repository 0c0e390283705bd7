"""A small table of any kind, such as a roster, as a list of rows."""

from collections.abc import Callable
from pathlib import Path

from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Row, Text, is_workbook
from gtutor.datasets.reading.workbook import read_sheet


def read_rows(
    path: Path, recognise: Callable[[str], bool], encoding: str | None = None
) -> list[Row]:
    """`recognise` knows a kind of cell that the table must have."""
    if is_workbook(path):
        rows, _ = read_sheet(path, recognise)
    else:
        rows = list(Delimited(Text(path, encoding), recognise))
    if not rows:
        raise ValueError(f"{path} is empty.")
    return rows
