"""CSV files that a spreadsheet opens rightly and safely."""

import codecs
import csv
import io
import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gtutor.core.files import write_whole

_PLAIN_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    runs = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if runs and not _PLAIN_NUMBER.fullmatch(cell) else cell


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """Each row in UTF-8."""
    for row in rows:
        buffer = io.StringIO()
        csv.writer(buffer).writerow([as_text(str(cell)) for cell in row])
        yield buffer.getvalue().encode(errors="replace")


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """With the mark that Excel needs to see if there is anything beyond ASCII."""
    content = b"".join(csv_lines(rows))
    return content if content.isascii() else codecs.BOM_UTF8 + content


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write `csv_bytes(rows)`, whole or not at all, without holding it in memory."""
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        mark = b""
        for line in csv_lines(rows):
            spool.write(line)
            if not line.isascii():
                mark = codecs.BOM_UTF8
        spool.seek(0)
        write_whole(path, itertools.chain([mark], spool))
