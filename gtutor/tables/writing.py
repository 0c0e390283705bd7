"""CSV files that a spreadsheet opens rightly and safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_PLAIN_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if runs and not _PLAIN_NUMBER.fullmatch(cell) else cell


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8, with the mark that Excel needs to see if there is anything beyond ASCII."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([as_text(str(cell)) for cell in row] for row in rows)
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")
