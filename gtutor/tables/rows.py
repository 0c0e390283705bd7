"""Tables as people and spreadsheets save them: delimited text or xlsx, perhaps gzipped."""

import codecs
import csv
import gzip
import io
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 1_000_000_000  # of a table, unpacked
MAX_CELL = 100_000  # characters
DELIMITERS = "\t;,| "  # in the order in which a tie is settled


class Row(NamedTuple):
    line: int  # where it starts, as an editor or a spreadsheet numbers it
    cells: list[str]  # without the spaces around them


def read_rows(path: Path, recognise: Callable[[str], bool]) -> list[Row]:
    """The rows that are not empty, from delimited text or the first sheet of an xlsx file.

    `recognise` knows a kind of cell that the table must have. The delimiter is the one that lays
    bare the most of those.
    """
    data = _unpacked(path)
    if data.startswith((b"%PDF", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a PDF or an old Excel file. Save the table as CSV or xlsx.")
    rows = _sheet(path, data) if data.startswith(b"PK\x03\x04") else _text(path, data, recognise)
    kept = []
    for line, cells in rows:
        if max(map(len, cells), default=0) > MAX_CELL:
            raise ValueError(_too_long(path, line))
        if any(stripped := [cell.strip() for cell in cells]):
            kept.append(Row(line, stripped))
    if not kept:
        raise ValueError(f"{path} is empty.")
    return kept


def _unpacked(path: Path) -> bytes:
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        try:
            if not packed:
                _check_size(path, path.stat().st_size)
                return file.read()
            with gzip.open(file) as stream:  # measured first, so that a refusal holds no memory
                _check_size(path, stream.seek(MAX_BYTES + 1))
                stream.seek(0)
                return stream.read()
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes. Split it, or leave "
            f"out the columns that you do not need."
        )


def _too_long(path: Path, line: int) -> str:
    return (
        f"{path}, line {line}: a cell has more than the limit of {MAX_CELL:,} characters. "
        f"Shorten it, or look for a quotation mark that is never closed."
    )


def _sheet(path: Path, data: bytes) -> list[Row]:
    import openpyxl

    def text(value: Any) -> str:
        if isinstance(value, float):  # with a fourth decimal, 1.234 cannot mean 1234
            return repr(value) + "0" * bool(re.fullmatch(r"-?\d+\.\d{3}", repr(value)))
        return "" if value is None else str(value)

    size = 0
    try:
        size = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if size <= MAX_BYTES:
            with warnings.catch_warnings(action="ignore"):  # about styles, which we do not read
                book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
                for sheet in (s for s in book.worksheets if s.sheet_state == "visible"):
                    sheet.reset_dimensions()  # some programs write wrong ones
                    values = enumerate(sheet.iter_rows(values_only=True), 1)
                    if rows := [
                        Row(i, list(map(text, row))) for i, row in values if any(row) or 0 in row
                    ]:
                        width = min(1000, max(len(row.cells) for row in rows))
                        return [Row(i, cells + [""] * (width - len(cells))) for i, cells in rows]
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise ValueError(
            f"{path} is damaged, or is a zip archive but no xlsx file ({error}). Save the table "
            f"as CSV or xlsx."
        ) from None
    _check_size(path, size)
    return []


def _decode(path: Path, data: bytes) -> str:
    encodings = ["utf-8-sig", "cp1252"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif 0 in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings:
        try:
            if "\0" not in (text := data.decode(encoding)):
                return text
        except UnicodeDecodeError:
            pass
    raise ValueError(f"{path} is damaged, or is no text table. Save it as CSV (UTF-8) or xlsx.")


def _text(path: Path, data: bytes, recognise: Callable[[str], bool]) -> Iterator[Row]:
    lines = re.split(r"\r*\n|\r", _decode(path, data))
    if re.fullmatch(r'"?sep=."?\W*', lines[0]):  # a note that Excel leaves for itself
        lines[0] = ""
    sample = [line[:MAX_CELL] for line in itertools.islice(filter(str.strip, lines), 100)]

    def split(line: str, delimiter: str) -> list[str]:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        return [cell.strip() for cell in cells[:200]]

    def merit(delimiter: str) -> tuple[int, bool, int]:
        rows = [split(line, delimiter) for line in sample]
        found = sum(any(map(recognise, row)) for row in rows)
        return found, delimiter != " ", sum(len(row) > 1 for row in rows) or delimiter == ","

    delimiter = max(DELIMITERS, key=merit)
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            for swallowed in (x for cell in cells if "\n" in cell for x in cell.split("\n")):
                parts = swallowed.split(delimiter)
                if len(parts) >= len(cells) and any(recognise(p.strip(' "')) for p in parts):
                    raise ValueError(
                        f"{path}, line {start}: a quotation mark is not closed, and swallows the "
                        f"rows after it. Close it or remove it."
                    )
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error:
        raise ValueError(_too_long(path, start)) from None
