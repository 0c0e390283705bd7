"""A file as bytes and as lines of text. It may be gzipped, and is never held in memory whole."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

MAX_BYTES = 1_000_000_000  # of a table, unpacked
MAX_CELL = 100_000  # characters
BLOCK = 2**18  # bytes
# Those that need no naming. Of two that fit equally well, the earlier is taken.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "gb18030", "cp932"]
ADVICE = "Save it as CSV (UTF-8), or give --encoding, such as cp1251 (encoding= in Python)."
NO_TEXT = "{} is damaged, no text table, or in another encoding. " + ADVICE


class Row(NamedTuple):
    line: int  # where it starts, as an editor or a spreadsheet numbers it
    cells: list[str]  # without the spaces around them
    fault: str = ""  # why it has no molecule, if the format can tell


def unpacked(path: Path) -> BinaryIO:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return cast(BinaryIO, gzip.open(path)) if is_packed else path.open("rb")


def is_workbook(path: Path) -> bool:
    """Or else it is text. What can be neither, or is too large, is refused."""
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    try:
        with unpacked(path) as file:
            start = file.read(4)
            packed = isinstance(file, gzip.GzipFile)
            check_size(path, file.seek(MAX_BYTES + 1) if packed else path.stat().st_size)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is a damaged gzip file ({error}). Copy it again.") from None
    if start in (b"%PDF", b"\xd0\xcf\x11\xe0"):
        raise ValueError(f"{path} is a PDF or an old Excel file. Save the table as CSV or xlsx.")
    return start == b"PK\x03\x04"


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(
            f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes. Split it, or leave "
            f"out the columns that you do not need."
        )


def too_long(path: Path, line: int) -> str:
    return (
        f"{path}, line {line}: a cell has more than the limit of {MAX_CELL:,} characters. "
        f"Shorten it, or look for a quotation mark that is never closed."
    )


class Text:
    """The lines of a file, without their ends. Each loop over them reads the file afresh."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        with unpacked(path) as file:
            if file.read(3) == codecs.BOM_UTF8:  # as gtutor's own files have
                encoding = "utf-8"
        self.encoding = encoding or self._recognised()

    def __iter__(self) -> Iterator[str]:
        before = ""
        try:
            with unpacked(self.path) as file:
                for line in io.TextIOWrapper(file, self.encoding, newline=""):
                    if "\0" in line:
                        raise ValueError(NO_TEXT.format(self.path))
                    if not (line == "\r\n" and before.endswith("\r")):  # CR CR LF is one end
                        yield (line if before else line.removeprefix("\ufeff")).rstrip("\r\n")
                    before = line
        except (LookupError, UnicodeError) as error:
            raise ValueError(
                f"{self.path} cannot be read as {self.encoding} ({error}). {ADVICE}"
            ) from None

    def _recognised(self) -> str:
        import charset_normalizer

        with unpacked(self.path) as file:  # plain ASCII says nothing, so go on to where it ends
            before, block = b"", file.read(BLOCK)
            while block.isascii() and b"\0" not in block and (following := file.read(BLOCK)):
                before, block = block, following
            sample = before + block + (b"" if b"\0" in block else file.readline())
        matches = charset_normalizer.from_bytes(sample, cp_isolation=ENCODINGS, threshold=0.3)
        fitting = [match for match in matches if "\0" not in str(match)]
        if not fitting:
            raise ValueError(NO_TEXT.format(self.path))
        # The library's own best goes by language, of which a table has too little.
        if any("utf_8" in match.could_be_from_charset for match in fitting):
            return "utf-8"
        return min(fitting, key=lambda m: (m.chaos, ENCODINGS.index(m.encoding))).encoding
