"""Someone's file of molecules, in any format, as named columns over rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path

from gtutor.datasets.reading.delimited import Delimited
from gtutor.datasets.reading.files import Row, Text, is_workbook
from gtutor.datasets.reading.header import find_header, is_smiles, plain, smiles_columns
from gtutor.datasets.reading.numbers import Column, list_lines
from gtutor.datasets.reading.sdf import Sdf, is_sdf
from gtutor.datasets.reading.spaced_names import WithNamesJoined, place_of_names
from gtutor.datasets.reading.workbook import read_sheet

SAMPLE = 300  # rows from the top. Further down, 64 more are taken each time that the count doubles


class Named:
    """A table whose columns can be found by their names."""

    path: Path
    header: list[str]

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


@dataclass(frozen=True)
class Table(Named):
    path: Path
    header: list[str]  # "" for a column with no name
    source: Iterable[Row]  # all the file's rows, read afresh by each loop
    start: int  # how many of those are title and header
    smiles: int  # the column
    width: int  # a row with more cells than this has a stray delimiter
    widest: int  # the columns that anything stands in, beyond the header too
    delimiter: str  # "" in a workbook or an SDF file
    notes: list[str]

    def rows(self) -> Iterator[Row]:
        """Each has a cell for every column, and perhaps more."""
        for row in islice(self.source, self.start, None):
            yield row._replace(cells=row.cells + [""] * (len(self.header) - len(row.cells)))

    def column(self, number: int, rows: Sequence[Row]) -> Column:
        where = f"{self.path.name}, {self.names([number])}"
        return Column(where, [row.line for row in rows], [row.cells[number] for row in rows])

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
        table = Table(path, sdf.header, sdf, 0, 0, width, width, "", [])
        return table if smiles is None else replace(table, smiles=table.find(smiles))
    source = Delimited(text, recognise)
    return _laid_out(path, source, source.delimiter, smiles, [])


def _laid_out(
    path: Path, source: Iterable[Row], delimiter: str, smiles: str | None, notes: list[str]
) -> Table:
    numbered = enumerate(source)
    sample = [row for n, row in numbered if n < SAMPLE or n % 2 ** (n.bit_length() - 7) == 0]
    if not sample:
        raise ValueError(f"{path} is empty.")
    # With no column of good SMILES a name must do, and each row will say what is wrong with it.
    wanted = plain(smiles or "smiles")
    named = (c for row in sample for c, cell in enumerate(row.cells) if plain(cell) == wanted)
    if not (candidates := smiles_columns(sample) or list(islice(named, 1))):
        raise ValueError(
            f"{path} has no column of SMILES, such as CCO for ethanol. Add one, or if most of its "
            f"SMILES are faulty, name it with --smiles (smiles= in Python). If it is a network's "
            f"table, give the edges with --edges (read_network in Python)."
        )
    place, header = find_header(sample[:SAMPLE], candidates, smiles)
    body = sample[place + 1 :]
    if not body:
        raise ValueError(f"{path} has a header, but no rows below it.")
    if place > 0:
        notes.append(f"Taken for a title: {list_lines([row.line for row in sample[:place]])}.")
    if header and len(header) > len(sample[place].cells):
        notes.append("The header is one name short, as R writes it: column 1 names the rows.")
    if delimiter == " " and candidates[0] == 0 and (names := place_of_names(header, body)):
        source = WithNamesJoined(source, body, *names)
        header = header or [""] * names[1]
        candidates = [0]

    header, width, widest = _measured(path, islice(source, place + 1, None), header, candidates)
    table = Table(path, header, source, place + 1, candidates[0], width, widest, delimiter, notes)
    if smiles is not None:
        return replace(table, smiles=table.find(smiles))
    first, *others = candidates
    if rivals := [c for c in others if any(r.cells[c] != r.cells[first] for r in table.rows())]:
        raise ValueError(
            f"{path} has SMILES in several columns: {table.names(sorted([first, *rivals]))}."
            f" Choose one with --smiles (smiles= in Python)."
        )
    return table


def _measured(
    path: Path, body: Iterable[Row], header: list[str], candidates: list[int]
) -> tuple[list[str], int, int]:
    """The header with one name for each column, and a Table's `width` and `widest`."""
    # Of each row: how many cells it has, and how many up to the last filled one.
    shapes = Counter((len(x), max(compress(range(1, len(x) + 1), x))) for _, x, _ in body)
    lengths = Counter(length for length, _ in shapes.elements())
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
