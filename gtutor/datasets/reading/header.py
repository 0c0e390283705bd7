"""Find the SMILES column and the header of a table, by what the cells hold."""

import re
from collections import Counter
from functools import lru_cache

from gtutor import chemistry
from gtutor.chemistry.parsing import CX_BLOCK
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.numbers import MISSING, is_number

_NAMED = re.compile(r"(?i).*smiles.*|(.*[\s_.-])?(smi|structure|mol(ecule)?)([\s_.(-].*)?")
_SURELY_NAMED = re.compile(r"(?i).*smiles.*|smi")


def plain(name: str) -> str:
    return " ".join(str(name).casefold().split())


@lru_cache(maxsize=10_000)
def is_smiles(cell: str) -> bool:
    """Words such as NO are SMILES too, but not in a table."""
    smiles = CX_BLOCK.sub("", cell)
    if not re.fullmatch(r"[BCNOPSFIbcnops*\[][^\s,;]{0,1999}", smiles) or cell.upper() == "NO":
        return False
    try:
        chemistry.parse(cell, chemistry.MAX_ATOMS)
    except ValueError:
        return False
    return True


def smiles_columns(sample: list[Row]) -> list[int]:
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


def find_header(top: list[Row], columns: list[int], given: str | None) -> tuple[int, list[str]]:
    """Its place or -1, and its names, each over its column. `columns` are those of SMILES.

    Above it may be a title, and below it rows whose SMILES are faulty.
    """
    column = columns[0]
    first = next((i for i, row in enumerate(top) if is_smiles(_cell(row.cells, column))), len(top))
    below = [row.cells for row in top[first:]]
    usual = Counter(map(len, below)).most_common(1)[0][0] if below else 0
    width = max((sum(map(bool, cells)) for cells in below), default=1)
    values = {(c, _form(text)) for cells in below for c, text in enumerate(cells) if text}
    lined_up = [_lined_up(row.cells, usual, columns, given) for row in top[:first]]
    above = {i: x for i, x in enumerate(lined_up) if sum(map(bool, x)) >= min(2, width)}

    def names_smiles(cells: list[str]) -> bool:
        is_given = given is not None and plain(given) in map(plain, cells)
        return is_given or bool(_NAMED.fullmatch(_cell(cells, column)))

    def is_data(cells: list[str]) -> bool:
        text = _cell(cells, column)
        attempt = re.fullmatch(r"(Cl|Br|[BCNOPSFIcnos\d])+|\S*[(\[=#@].*", text)  # at a SMILES
        if attempt and not re.search("[a-z]{3}", re.sub("[cnos]", "", text)):
            return True
        others = [(c, text) for c, text in enumerate(cells) if c != column and text]
        return any(
            is_number(t) or t.casefold() in MISSING or (c, _form(t)) in values for c, t in others
        )

    named = [i for i, cells in above.items() if names_smiles(cells)]
    alone = [i for i, cells in enumerate(lined_up) if plain(_cell(cells, column)) == "smiles"]
    wordy = [i for i, cells in above.items() if not is_data(cells)]
    full = [i for i in wordy if sum(map(bool, above[i])) >= width]
    # In doubt the earlier one, since a header that is taken for a row is at least reported.
    place = (named or full[:1] or alone or wordy or [-1])[-1]
    return place, lined_up[place] if place >= 0 else []


def _form(text: str) -> str:
    """The same for "compound 1" and "compound 20"."""
    return re.sub(r"\d+", "0", text)


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if 0 <= column < len(cells) else ""


def _lined_up(cells: list[str], usual: int, columns: list[int], given: str | None) -> list[str]:
    """Two kinds of header are one place off, which shows in where they have the SMILES' name."""

    def fit(names: list[str]) -> int:
        over = [_cell(names, column) for column in columns]
        return sum(
            plain(x) == plain(given or "smiles") or bool(_SURELY_NAMED.fullmatch(x)) for x in over
        )

    as_comment = cells[1:] if cells[0] == "#" else [cells[0].lstrip("# "), *cells[1:]]
    if cells[0].startswith("#") and fit(as_comment) >= max(1, fit(cells)):
        return as_comment
    with_row_names = ["", *cells]  # R's write.table gives the first column no name, not even ""
    return with_row_names if len(cells) == usual - 1 and fit(with_row_names) > fit(cells) else cells
