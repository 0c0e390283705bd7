"""Rows of cells, from text with commas, semicolons, tabs, bars or spaces between them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from gtutor.chemistry.parsing import CX_BLOCK
from gtutor.datasets.reading.files import MAX_CELL, Row, Text, too_long

DELIMITERS = "\t;,| "  # in the order in which a tie is settled
# A CXSMILES has delimiters inside it, and is seldom quoted. While a line is split, characters
# that Unicode keeps for such uses stand in for them.
_STAND_INS = "\ufdd0\ufdd1\ufdd2\ufdd3"
_HIDE = str.maketrans(";,| ", _STAND_INS)
_SHOW = str.maketrans(_STAND_INS, ";,| ")


class Delimited:
    """The rows that are not empty. Each loop over them reads the file afresh.

    `recognise` knows a kind of cell that the table must have. The delimiter is the one that lays
    bare the most of those. Without it, it is the one that cuts the most rows to one length.
    """

    def __init__(self, text: Text, recognise: Callable[[str], bool] | None) -> None:
        self.text = text
        self.recognise = recognise
        self.delimiter = max(DELIMITERS, key=self._merit)

    def __iter__(self) -> Iterator[Row]:
        reader = csv.reader(
            self._lines(self.delimiter), delimiter=self.delimiter, skipinitialspace=True
        )
        start = 1
        try:
            for cells in reader:
                if max(map(len, cells), default=0) > MAX_CELL:
                    raise csv.Error
                if reader.line_num > start or (cells and "\n" in cells[-1]):
                    self._check_quotes(cells, start)
                if any(cells := _tidied(cells)):
                    yield Row(start, cells)
                start = reader.line_num + 1
        except csv.Error:
            raise ValueError(too_long(self.text.path, start)) from None

    def _lines(self, delimiter: str) -> Iterator[str]:
        for number, line in enumerate(self.text):
            if number == 0 and re.fullmatch(r'"?sep=."?\W*', line):  # Excel's note to itself
                line = ""
            if " |" in line:
                line = CX_BLOCK.sub(lambda block: block[0].translate(_HIDE), line)
            if delimiter == " ":
                line = line.replace("\t", " ").rstrip()
                line = re.sub(r"(?<= [<>~≤≥]) +(?=[\d.])|(?<= [<>]=) +(?=[\d.])", "", line)  # > 10
            yield f"{line}\n"

    def _merit(self, delimiter: str) -> tuple[int, bool, int]:
        rows = []
        for line in islice(filter(str.strip, self._lines(delimiter)), 100):
            reader = csv.reader([line[:MAX_CELL]], delimiter=delimiter, skipinitialspace=True)
            rows.append(_tidied(next(reader, [])[:200]))
        if self.recognise is None:
            lengths = [len(row) for row in rows if not "".join(row[:1]).startswith(("#", "%"))]
            lengths = lengths or list(map(len, rows))
            most = max(Counter(n for n in lengths if n > 1).values(), default=0)
            names = delimiter == " " and len(set(lengths)) > 1 and lengths[0] == 1  # one column
            return 0 if names else most, delimiter != " ", not most and delimiter == ","
        found = sum(any(map(self.recognise, row)) for row in rows)
        return found, delimiter != " ", sum(len(row) > 1 for row in rows) or delimiter == ","

    def _check_quotes(self, cells: list[str], line: int) -> None:
        recognise = self.recognise or bool
        for swallowed in (x for cell in cells if "\n" in cell for x in cell.split("\n")):
            parts = swallowed.split(self.delimiter)
            if len(parts) >= len(cells) and any(recognise(p.strip(' "')) for p in parts):
                raise ValueError(
                    f"{self.text.path}, line {line}: a quotation mark is not closed, and swallows "
                    f"the rows after it. Close it or remove it."
                )


def _tidied(cells: list[str]) -> list[str]:
    return [(cell if cell.isascii() else cell.translate(_SHOW)).strip() for cell in cells]
