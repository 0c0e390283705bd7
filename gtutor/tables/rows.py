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
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 1_000_000_000  # of a table, unpacked
MAX_CELL = 100_000  # characters
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]  # those that need no naming
DELIMITERS = "\t;,| "  # in the order in which a tie is settled


class Row(NamedTuple):
    line: int  # where it starts, as an editor or a spreadsheet numbers it
    cells: list[str]  # without the spaces around them


def read_rows(
    path: Path, recognise: Callable[[str], bool], encoding: str | None = None
) -> list[Row]:
    """The rows that are not empty, from delimited text or the first sheet of an xlsx file.

    `recognise` knows a kind of cell that the table must have. The delimiter is the one that lays
    bare the most of those.
    """
    data = _unpacked(path)
    if data.startswith((b"%PDF", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a PDF or an old Excel file. Save the table as CSV or xlsx.")
    rows: Iterable[Row]
    if data.startswith(b"PK\x03\x04"):
        rows = _sheet(path, data)
    else:
        rows = _text(path, _decode(path, data, encoding), recognise)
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

    def text(value: object) -> str:
        if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", repr(value)):
            return f"{value!r}0"  # with a fourth decimal, 1.234 cannot mean 1234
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


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    import charset_normalizer

    advice = "Save it as CSV (UTF-8), or give --encoding, such as cp1251 (encoding= in Python)."
    if encoding and not data.startswith(codecs.BOM_UTF8):  # as gtutor's own files do
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ValueError(f"{path} cannot be read as {encoding} ({error}). {advice}") from None
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=0.3)
    texts = [match for match in matches if "\0" not in str(match)]
    if not texts:
        raise ValueError(f"{path} is damaged, no text table, or in another encoding. {advice}")
    # The library's own best takes some short UTF-8 tables for Windows-1252, so UTF-8 goes first.
    return str(max(texts, key=lambda match: "utf_8" in match.could_be_from_charset))


def _text(path: Path, text: str, recognise: Callable[[str], bool]) -> Iterator[Row]:
    lines = re.split(r"\r*\n|\r", text)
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
