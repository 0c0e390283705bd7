"""Find the header and the SMILES column of someone's table, by what the cells hold."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from gtutor import chemistry
from gtutor.tables.labels import MISSING, is_number
from gtutor.tables.rows import Row, read_rows

SAMPLE = 300  # rows from the top, and as many from further down
_NAMED = re.compile(
    r"(?i)(.*[\s_.-])?((canonical|isomeric)?smiles|structure|mol(ecule)?)([\s_.(-].*)?"
)


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]  # "" for a column with no name
    rows: list[Row]  # below the header; each has a cell for every column, and perhaps more
    smiles: int  # the column
    width: int  # a row with more cells than this has a stray delimiter
    above: list[int]  # the lines of the title

    def name(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def names(self, columns: list[int]) -> str:
        more = f" and {len(columns) - 20} more" if len(columns) > 20 else ""
        return ", ".join(repr(self.name(c)[:60]) for c in columns[:20]) + more

    def find(self, name: str) -> int:
        """The column of this name, in any letter case, or "column N"."""
        every = list(range(len(self.header)))
        found = [c for c in every if self.header[c] == name] or [
            c for c in every if _plain(name) in (_plain(self.header[c]), f"column {c + 1}")
        ]
        if not found:
            raise ValueError(f"{self.path} has no column {name!r}. It has {self.names(every)}.")
        if len(found) > 1:
            places = " or ".join(f"'column {c + 1}'" for c in found[:5])
            raise ValueError(f"{self.path} has several columns named {name!r}. Say {places}.")
        return found[0]


def _plain(name: str) -> str:
    return " ".join(str(name).casefold().split())


@lru_cache(maxsize=10_000)
def is_smiles(cell: str) -> bool:
    """Words such as NO are SMILES too, but not in a table."""
    if not re.fullmatch(r"[BCNOPSFIbcnops*\[][^\s,;]{0,1999}", cell) or cell.upper() == "NO":
        return False
    try:
        chemistry.parse(cell, chemistry.MAX_ATOMS)
    except ValueError:
        return False
    return True


def read_table(path: Path, smiles: str | None, encoding: str | None) -> Table:
    rows = read_rows(path, lambda cell: len(cell) > 1 and is_smiles(cell), encoding)
    sample = rows[:SAMPLE] + rows[SAMPLE :: max(1, len(rows) // SAMPLE)]
    candidates = _smiles_columns(sample)
    if not candidates:  # then a name must do, and each row will say what is wrong with it
        wanted = _plain(smiles or "smiles")
        named = (c for row in sample for c, cell in enumerate(row.cells) if _plain(cell) == wanted)
        if not (candidates := list(named)[:1]):
            raise ValueError(
                f"{path} has no column of SMILES, such as CCO for ethanol. Add one, or if most of "
                f"its SMILES are faulty, name it with --smiles (smiles= in Python)."
            )
    start = _header_row(rows[:SAMPLE], candidates[0], smiles)
    body = rows[start + 1 :]
    if not body:
        raise ValueError(f"{path} has a header, but no rows below it.")
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    header = rows[start].cells if start >= 0 else [""] * usual
    width = len(header)
    if all(not any(row.cells[width:]) for row in body if len(row.cells) == usual):
        width = max(width, usual)  # every row ends in a delimiter
    while start >= 0 and len(header) > max(candidates) + 1 and not header[-1]:
        header = header[:-1]  # a spreadsheet's empty columns, or a stray cell beside the table
    header = header + [""] * (max(candidates) + 1 - len(header))
    if len(header) * len(body) > 100 * sum(len(row.cells) for row in body):
        raise ValueError(
            f"{path}, line {rows[start].line}: the header is far longer than the rows."
        )
    for row in body:
        row.cells.extend([""] * (len(header) - len(row.cells)))

    above = [row.line for row in rows[: max(0, start)]]
    table = Table(path, header, body, candidates[0], max(width, len(header)), above)
    if smiles is not None:
        return replace(table, smiles=table.find(smiles))
    rivals = [c for c in candidates if any(r.cells[c] != r.cells[table.smiles] for r in body)]
    if rivals:
        listed = table.names(sorted([table.smiles, *rivals]))
        raise ValueError(
            f"{path} has SMILES in several columns: {listed}. "
            f"Choose one with --smiles (smiles= in Python)."
        )
    return table


def _smiles_columns(sample: list[Row]) -> list[int]:
    """The columns that hold molecules, the fullest first. Classes such as B and C do not count."""
    found: dict[int, list[str]] = {}
    filled: Counter[int] = Counter()
    for row in sample:
        for column, cell in enumerate(row.cells):
            filled[column] += bool(cell)
            if is_smiles(cell):
                found.setdefault(column, []).append(cell)
    longer = [c for c, cells in found.items() if max(map(len, cells)) > 1]
    columns = sorted(longer or found, key=lambda c: (-len(set(found[c])), c))
    if not columns or len(found[columns[0]]) < 0.1 * filled[columns[0]]:
        return []
    variety = min(10, len(set(found[columns[0]])) / 2)
    rivals = [
        c for c in columns[1:] if 2 * len(found[c]) >= filled[c] and len(set(found[c])) >= variety
    ]
    return [columns[0], *rivals]


def _header_row(top: list[Row], column: int, smiles: str | None) -> int:
    """Its place, or -1. Above it may be a title, and below it rows whose SMILES are faulty."""

    def cell(row: Row) -> str:
        return row.cells[column] if column < len(row.cells) else ""

    first = next((i for i, row in enumerate(top) if is_smiles(cell(row))), len(top))
    below = top[first:]
    width = max((sum(map(bool, row.cells)) for row in below), default=1)
    values = {(c, text) for row in below for c, text in enumerate(row.cells) if text}
    above = [i for i in range(first) if sum(map(bool, top[i].cells)) >= min(2, width)]

    def names_smiles(row: Row) -> bool:
        given = smiles is not None and _plain(smiles) in map(_plain, row.cells)
        return given or bool(_NAMED.fullmatch(cell(row)))

    def is_data(row: Row) -> bool:
        text = cell(row)
        attempt = re.fullmatch(r"(Cl|Br|[BCNOPSFIcnos\d])+|\S*[(\[=#@].*", text)  # at a SMILES
        if attempt and not re.search("[a-z]{3}", re.sub("[cnos]", "", text)):
            return True
        others = [(c, text) for c, text in enumerate(row.cells) if c != column and text]
        return any(is_number(t) or t.casefold() in MISSING or (c, t) in values for c, t in others)

    named = [i for i in above if names_smiles(top[i])]
    wordy = [i for i in above if not is_data(top[i])]
    full = [i for i in wordy if sum(map(bool, top[i].cells)) >= width]
    # In doubt the earlier one, since a header that is taken for a row is at least reported.
    return (named or full[:1] or wordy or [-1])[-1]
