"""Someone's file of molecules, in any format, as named columns over rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Row, Text, is_workbook
from gtutor.datasets.reading.header import find_header, is_smiles, plain, smiles_columns
from gtutor.datasets.reading.numbers import list_lines
from gtutor.datasets.reading.sdf import Sdf, is_sdf
from gtutor.datasets.reading.spaced_names import WithNamesJoined, place_of_names
from gtutor.datasets.reading.workbook import read_sheet

SAMPLE = 300  # rows from the top, and up to as many from further down


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]  # "" for a column with no name
    source: Iterable[Row]  # all the file's rows, read afresh by each loop
    start: int  # how many of those are title and header
    smiles: int  # the column
    width: int  # a row with more cells than this has a stray delimiter
    widest: int  # the columns that anything stands in, beyond the header too
    decimal: str | None  # the mark that the file as a whole suggests
    notes: list[str]

    def rows(self) -> Iterator[Row]:
        """Each has a cell for every column, and perhaps more."""
        for row in islice(self.source, self.start, None):
            yield row._replace(cells=row.cells + [""] * (len(self.header) - len(row.cells)))

    def name(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def names(self, columns: list[int]) -> str:
        more = f" and {len(columns) - 20} more" if len(columns) > 20 else ""
        return ", ".join(repr(self.name(c)[:60]) for c in columns[:20]) + more

    def find(self, name: str) -> int:
        """The column of this name, in any letter case, or "column N"."""
        every = list(range(len(self.header)))
        found = [c for c in every if self.header[c] == name] or [
            c for c in every if plain(name) in (plain(self.header[c]), f"column {c + 1}")
        ]
        if not found:
            raise ValueError(f"{self.path} has no column {name!r}. It has {self.names(every)}.")
        if len(found) > 1:
            places = " or ".join(f"'column {c + 1}'" for c in found[:5])
            raise ValueError(f"{self.path} has several columns named {name!r}. Say {places}.")
        return found[0]

    def structure(self) -> str:
        """Where the molecules come from, in words."""
        drawn = isinstance(self.source, Sdf) and self.smiles == 0
        return "each record's drawing" if drawn else f"the SMILES in {self.names([self.smiles])}"


def read_table(
    path: Path, smiles: str | None = None, encoding: str | None = None, sheet: str | None = None
) -> Table:
    def recognise(cell: str) -> bool:
        return len(cell) > 1 and is_smiles(cell)

    if is_workbook(path):
        rows, notes = read_sheet(path, recognise, sheet)
        return _laid_out(path, rows, "", smiles, notes)
    if sheet is not None:
        raise ValueError(f"{path} is no workbook, so it has no sheets. Leave out --sheet.")
    if is_sdf(text := Text(path, encoding)):
        width = len((sdf := Sdf(text)).header)
        table = Table(path, sdf.header, sdf, 0, 0, width, width, None, [])
        return table if smiles is None else replace(table, smiles=table.find(smiles))
    source = Delimited(text, recognise)
    return _laid_out(path, source, source.delimiter, smiles, [])


def _laid_out(
    path: Path, source: Iterable[Row], delimiter: str, smiles: str | None, notes: list[str]
) -> Table:
    sample = _sample(source)
    if not sample:
        raise ValueError(f"{path} is empty.")
    candidates = smiles_columns(sample) or _named_column(path, sample, smiles)
    place, header = find_header(sample[:SAMPLE], candidates, smiles)
    body = sample[place + 1 :]
    if not body:
        raise ValueError(f"{path} has a header, but no rows below it.")
    if place > 0:
        notes.append(f"Taken for a title: {list_lines([row.line for row in sample[:place]])}.")
    if header and len(header) > len(sample[place].cells):
        notes.append("The header is one name short, as R writes it: column 1 names the rows.")
    if delimiter == " " and candidates[0] == 0 and (names := place_of_names(header, body)):
        source = WithNamesJoined(source, *names)
        header = header or [""] * names[1]
        candidates = [0]

    header, width, widest = _measured(path, islice(source, place + 1, None), header, candidates)
    decimal = "." if delimiter == "," else _decimal_comma(body)
    table = Table(path, header, source, place + 1, candidates[0], width, widest, decimal, notes)
    if smiles is not None:
        return replace(table, smiles=table.find(smiles))
    others = candidates[1:]
    if rivals := [
        c for c in others if any(r.cells[c] != r.cells[table.smiles] for r in table.rows())
    ]:
        raise ValueError(
            f"{path} has SMILES in several columns: {table.names(sorted([table.smiles, *rivals]))}."
            f" Choose one with --smiles (smiles= in Python)."
        )
    return table


def _sample(rows: Iterable[Row]) -> list[Row]:
    top: list[Row] = []
    spread: list[Row] = []
    stride = 1
    for number, row in enumerate(rows):
        if number < SAMPLE:
            top.append(row)
        elif number % stride == 0:
            spread.append(row)
            if len(spread) > SAMPLE:
                spread = spread[::2]
                stride *= 2
    return top + spread


def _named_column(path: Path, sample: list[Row], smiles: str | None) -> list[int]:
    """With no column of good SMILES a name must do, and each row will say what is wrong with it."""
    for row in sample:
        for column, cell in enumerate(row.cells):
            if plain(cell) == plain(smiles or "smiles"):
                return [column]
    raise ValueError(
        f"{path} has no column of SMILES, such as CCO for ethanol. Add one, or if most of its "
        f"SMILES are faulty, name it with --smiles (smiles= in Python)."
    )


def _measured(
    path: Path, body: Iterable[Row], header: list[str], candidates: list[int]
) -> tuple[list[str], int, int]:
    """The header with one name for each column, and a Table's `width` and `widest`."""
    shapes: Counter[tuple[int, int]] = Counter()  # cells, and those up to the last filled one
    for row in body:
        filled = len(row.cells)
        while not row.cells[filled - 1]:
            filled -= 1
        shapes[len(row.cells), filled] += 1
    lengths: Counter[int] = Counter()
    for (length, _), rows in shapes.items():
        lengths[length] += rows
    usual = lengths.most_common(1)[0][0]

    names = list(header) or [""] * usual
    width = len(names)
    if all(filled <= width for length, filled in shapes if length == usual):
        width = max(width, usual)  # every row ends in a delimiter
    (_, usually_filled), _ = shapes.most_common(1)[0]
    while any(header) and len(names) > max(max(candidates) + 1, usually_filled) and not names[-1]:
        names.pop()  # a spreadsheet's empty columns, or a stray cell beside the table
    names += [""] * (max(candidates) + 1 - len(names))
    if len(names) * lengths.total() > 100 * sum(length * n for length, n in lengths.items()):
        raise ValueError(f"{path}: the header is far longer than the rows.")
    return names, max(width, len(names)), max(len(names), *(filled for _, filled in shapes))


def _decimal_comma(rows: list[Row]) -> str | None:
    cells = (cell for row in rows for cell in row.cells)
    return "," if any(re.fullmatch(r"-?\d+,(\d\d?|\d{4,})", cell) for cell in cells) else None
