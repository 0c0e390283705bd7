"""In a .smi file, spaces part the cells, and yet a molecule's name may have spaces inside it."""

import re
from collections.abc import Iterable, Iterator
from itertools import count

from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.numbers import MISSING, WORDS, is_amount

_NAME = re.compile(r"(?i).*(name|title|comment|note|description|compound).*|(.*[_.-])?id")


class WithNamesJoined:
    """The rows, with the words that they have too many put back into the column of names."""

    def __init__(self, rows: Iterable[Row], sample: list[Row], column: int, width: int) -> None:
        self.rows = rows
        self.column = column
        self.width = width
        names = [row.cells[column : column + 1 + len(row.cells) - width] for row in sample]
        self.numbered = [name[:-1] for name in names if len(name) > 1 and name[-1].isdigit()]

    def __iter__(self) -> Iterator[Row]:
        for row in self.rows:
            end = self.column + 1 + len(row.cells) - self.width
            following = "".join(row.cells[end : end + 1])
            if following.isdigit() and row.cells[self.column : end] in self.numbered:
                end += 1  # "compound 12" beside "compound 11 5.2" lacks its label
            words = row.cells[self.column : end]
            # A measurement among them is a cell too many, and its row must be reported.
            if len(words) > 1 and not any(is_amount(x) and not x.isdigit() for x in words[1:]):
                row.cells[self.column : end] = [" ".join(words)]
            yield row


def place_of_names(header: list[str], sample: list[Row]) -> tuple[int, int] | None:
    """The column of names and the table's width, if they can be told. The SMILES comes first."""
    if header:
        named = [c for c in range(1, len(header)) if _NAME.fullmatch(header[c])]
        spoken = [c for c in named if not header[c].casefold().endswith("id")] or named
        return (spoken[0], len(header)) if len(spoken) == 1 else None
    rows = [row.cells[1:] for row in sample if len(row.cells) > 1]
    if len(set(map(len, rows))) < 2:
        return None

    def holds_values(place: int) -> bool:
        cells = [row[place] for row in rows if -len(row) <= place < len(row)]
        values = sum(is_amount(x) or x.casefold() in MISSING | WORDS.keys() for x in cells)
        return 2 * values > len(cells)

    before = next(n for n in count() if not holds_values(n))
    after = next(n for n in count() if not holds_values(-1 - n))
    return (1 + before, 2 + before + after) if before < max(map(len, rows)) else None
