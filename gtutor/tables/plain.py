"""A table of nodes, edges or pairs. It is read once, and each column is kept as packed text."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

from gtutor.datasets.reading.columns import Named
from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Row, Text, is_workbook
from gtutor.datasets.reading.numbers import Column, likely_decimal, list_lines
from gtutor.datasets.reading.workbook import read_sheet

PIECE = 20_000  # rows. A million rows' cells would take gigabytes as strings of their own
COMMENT = re.compile(r"[#%]+(\s.*)?|%%.*")  # as SNAP and KONECT write them. #tag is an id


class PlainTable(Named):
    """`is_header` gets the first rows, and says whether the very first holds the names."""

    def __init__(
        self, path: str | Path, encoding: str | None, is_header: Callable[[list[Row]], bool]
    ) -> None:
        self.path = Path(path).expanduser()
        source: Iterable[Row]
        if is_workbook(self.path):
            source, self.notes = read_sheet(self.path, bool)
            self.delimiter = ""
        else:
            source = Delimited(Text(self.path, encoding), None)
            self.delimiter, self.notes = source.delimiter, []
        rows = map(self._tidied, source)
        top = list(islice(rows, 200))
        filled = Counter(sum(map(bool, row.cells)) > 1 for row in top)
        usual = Counter(len(row.cells) for row in top).most_common(1)
        above = []  # comments and titles
        while top and top[0].cells[0].startswith("#") and len(top[0].cells) > usual[0][0]:
            above.append(top.pop(0))
        while top and (
            self._is_comment(top[0]) or (filled[True] > filled[False] and _is_lone(top[0]))
        ):
            above.append(top.pop(0))
        self.comments = " ".join(cell for row in above for cell in row.cells)
        if not top:
            raise ValueError(f"{self.path} is empty.")
        self.header = self._header(above, top, is_header)
        self.lines = array("q")
        self._pieces: list[list[str]] = []  # for each piece of rows, each column's cells joined
        self._skipped = [row.line for row in above]
        body = filter(self._is_data, chain(top, rows))
        while piece := list(islice(body, PIECE)):
            self.lines.extend(row.line for row in piece)
            columns = zip(*map(self._fitted, piece), strict=True)
            self._pieces.append([normalize("NFC", "\0".join(cells)) for cells in columns])
        if not self.lines:
            raise ValueError(f"{self.path} has a header, but no rows below it.")
        if self._skipped:
            where = list_lines(self._skipped)
            self.notes.append(f"{self.path.name}: taken for a title, comment or header: {where}.")

    def _tidied(self, row: Row) -> Row:
        return row

    def _header(
        self, above: list[Row], top: list[Row], is_header: Callable[[list[Row]], bool]
    ) -> list[str]:
        """It is taken off the `top` rows. SNAP and numpy write it as the last comment."""
        width = Counter(len(row.cells) for row in top).most_common(1)[0][0]
        if above and self._is_comment(above[-1]):
            names = [above[-1].cells[0].lstrip("#% "), *above[-1].cells[1:]]
            names = names[1:] if self.delimiter == " " else names
            if len(names) == width and is_header([Row(above[-1].line, names, "a comment"), *top]):
                return names
        if not is_header(top):
            return [""] * width
        names = top.pop(0).cells
        if len(names) == width - 1 and any(
            any(row.cells[width - 1 :]) for row in top
        ):  # R names the rows
            return ["", *names]
        return names

    def _is_comment(self, row: Row) -> bool:
        """A first column may be named "#"."""
        is_name = row.cells[0] == "#" and self.delimiter != " " and not _is_lone(row)
        return bool(COMMENT.fullmatch(row.cells[0])) and not is_name

    def _is_data(self, row: Row) -> bool:
        is_comment = row.cells[0][:1] in "#%" and self._is_comment(row)
        is_ruler = row.cells[0].startswith(("```", "---")) and _is_lone(row)
        if (
            is_ruler
            or row.cells == self.header
            or (is_comment and (self.delimiter == " " or _is_lone(row)))
        ):
            self._skipped.append(row.line)
            return False
        return True

    def _fitted(self, row: Row) -> list[str]:
        width = len(self.header)
        if len(row.cells) == width:
            return row.cells
        if any(row.cells[width:]) or self.delimiter == " ":
            raise ValueError(
                f"{self.path}, line {row.line} has {len(row.cells)} cells, and the table has "
                f"{width} columns. Put a cell that holds the delimiter inside quotes, and write a "
                f"gap between spaces as NA."
            )
        return (row.cells + [""] * width)[:width]

    def cells(self, column: int) -> Iterator[str]:
        return chain.from_iterable(piece[column].split("\0") for piece in self._pieces)

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*map(self.cells, range(len(self.header))), strict=True)

    def column(self, number: int) -> Column:
        where = f"{self.path.name}, {self.names([number])}"
        return Column(where, self.lines, list(self.cells(number)))

    def numbers_rows(self, column: int) -> bool:
        """Whether it counts 0, 1, 2, ... or 1, 2, 3, ..., over more than a few rows."""
        cells = list(islice(self.cells(column), 1000))
        counts = ([str(first + i) for i in range(len(cells))] for first in (0, 1))
        return len(cells) >= 10 and cells in counts

    def likely_decimal(self) -> str | None:
        """A workbook's numbers come with a point, as those between commas do."""
        return likely_decimal(self.delimiter or ",", chain.from_iterable(islice(self.rows(), 600)))


def _is_lone(row: Row) -> bool:
    return sum(map(bool, row.cells)) == 1
