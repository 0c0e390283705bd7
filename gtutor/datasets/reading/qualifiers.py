"""Columns that say how to read a number in another: its relation, such as >, its unit, its type."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gtutor.datasets.reading.columns import Table
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.numbers import MISSING, PLAIN, Column, Style, is_amount

EXACT = {"=", "=="}
RELATIONS = EXACT | {"<", ">", "<=", ">=", "<<", ">>", "≤", "≥", "~", "≈"}
MOLAR = {"m": 1.0, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12, "fm": 1e-15}
_UNIT = r"[fpnuµμm]?M|[nuµμm]?(?:g|mol)[/.] ?(?:[mdk]?[Llg])(?:-1)?|%|°C|k(?:cal|J)/mol"
_TYPE = re.compile(r"(?i)p?((IC|EC|AC|XC|GI|CC|LC|LD|ED)\d\d|K[idbm]|MIC)|potency|inhibition")
_LOGARITHM = re.compile(r"p[A-Z]|(?i:pchembl|pic50|pki|-? ?log)")
_UNIT_WORDS = {"unit", "units", "uom"}
_FILLERS = _UNIT_WORDS | {"relation", "qualifier", "modifier", "operator", "prefix", "mod", "sign"}
_FILLERS |= {"value", "values", "type"}


class Qualified(NamedTuple):
    column: Column  # each cell with its relation in front, as in >10000
    factors: dict[int, float]  # to the one unit, by the cell's place
    unit: str
    notes: list[str]


class Qualifiers:
    """Such a column speaks of the target, unless its name gives it to other numbers.

    Where it stands counts only among several, since an SD may come between a value and its unit.
    """

    def __init__(self, table: Table, rows: Sequence[Row], ignored: Collection[int]) -> None:
        self.table = table
        self.relations: list[int] = []
        self.units: list[int] = []
        self.types: list[int] = []
        self.called_type: list[int] = []  # by name alone, so it may be a type of molecule
        self.amounts: list[int] = []
        for column, name in enumerate(table.header):
            if column == table.smiles or column in ignored:
                continue
            seen = {row.cells[column] for row in rows}
            cells = [cell for cell in sorted(seen) if cell.casefold() not in MISSING]
            cells = cells[:: 1 + len(cells) // 200]
            if _most(_sign(cell) in RELATIONS for cell in cells):
                self.relations.append(column)
            elif _most(map(is_amount, cells)):
                self.amounts.append(column)
            elif _UNIT_WORDS & _words(name) or _most(_is_unit(cell) for cell in cells):
                self.units.append(column)
            elif _most(map(_TYPE.fullmatch, cells)) or name.casefold() == "standard type":
                self.types.append(column)
            elif "type" in _words(name):
                self.called_type.append(column)

    def read(self, rows: Sequence[Row], target: int, style: Style) -> Qualified:
        """The target's cells, with what its qualifiers say."""
        unit, type_ = style.unit, style.type
        where, lines, written = self.table.column(target, rows)
        cells = list(written)
        filled = [i for i, cell in enumerate(cells) if cell.casefold() not in MISSING]
        problems: dict[int | None, str] = {}  # by the column that raises each
        notes = []

        namesakes = [c for c in self.called_type if self._stem(c) == self._stem(target)]
        column, types = self._column_of(rows, target, self.types or namesakes)
        counts = Counter(types[i] for i in filled)
        if type_:
            filled = [i for i in filled if _same(types[i]) == _same(type_)]
            if not filled:
                raise ValueError(f"{where} has no value of type {type_}. It has {_listed(counts)}.")
            notes.append(f"{where} had {_listed(counts)}. All but {type_} are now gaps.")
        elif len(set(map(_same, counts)) - {""}) > 1:
            problems[column] = (
                f"Different measurements are mixed: {_listed(counts)}. Choose one with --type "
                f"(type= in Python)."
            )

        column, signs = self._column_of(rows, target, self.relations)
        inexact = [i for i in filled if _sign(signs[i]) not in {*EXACT, ""}]
        for i in inexact:
            cells[i] = _sign(signs[i]) + cells[i]
        if column is not None and inexact and not style.censored:
            problems[column] = (
                f"{self.table.names([column])} marks {len(inexact):,} of these values as inexact, "
                f"such as {cells[inexact[0]][:40]!r} on line {lines[inexact[0]]}. Treat them "
                f"as gaps with --censored missing, or as the bound itself with --censored bound "
                f"(censored= in Python)."
            )

        has_unit = not _LOGARITHM.match(self.table.header[target])
        column, units = self._column_of(rows, target, self.units if has_unit else [])
        in_name = re.search(rf"[\s_(\[/]({_UNIT})[)\]]?$", self.table.header[target])
        if in_name and not any(units):
            units = [in_name[1]] * len(rows)
        counts = Counter(units[i] for i in filled)
        if not unit and len(set(map(_same, counts))) > 1:
            problems[column] = (
                f"Its units are mixed: {_listed(counts)}. Choose one with --unit (unit= in "
                f"Python). Molar units are then converted to it, and values in others become gaps."
            )
        factor = {each: _factor(each, unit) if unit else 1.0 for each in counts}
        if unit and all(map(math.isnan, factor.values())):
            problems[None] = f"None of its values is in {unit}. It has {_listed(counts)}."
        if problems:
            columns = self.table.names([c for c in problems if c is not None])
            otherwise = f" To take no notice of {columns}, give --ignore COL (ignore= in Python)."
            raise ValueError(f"{where}: {' '.join(problems.values())}{otherwise * bool(columns)}")
        factors = {i: factor[units[i]] for i in filled if not math.isnan(factor[units[i]])}
        if any(x != 1 for x in factor.values()):
            lost = f"All but {len(filled) - len(factors):,}, now gaps,"
            notes.append(f"{where} had {_listed(counts)}. {lost} are in {unit}.")
        if unit or type_:
            cells = [cell if i in factors else "" for i, cell in enumerate(cells)]
        shown = unit or (in_name[1] if in_name else next(iter(counts), ""))
        return Qualified(Column(where, lines, cells), factors, shown, notes)

    def _column_of(
        self, rows: Sequence[Row], target: int, columns: list[int]
    ) -> tuple[int | None, list[str]]:
        """The target's own among these, and its cells."""
        stem = self._stem(target)
        named = [c for c in columns if self._stem(c) == stem and self.table.header[c]]
        found = named or [c for c in columns if not self._is_anothers(c, target)]
        if target not in self.amounts or not found:
            return None, [""] * len(rows)
        sides = [side for side in (-1, 1) if all(c - side in self.amounts for c in found)]
        if len(sides) == 1 and target + sides[0] in found:  # as in IC50, Units, Ki, Units
            found = [target + sides[0]]
        cells = [row.cells[found[0]] for row in rows]
        if any([row.cells[c] for row in rows] != cells for c in found[1:]):
            raise ValueError(
                f"{self.table.path.name}: any of {self.table.names(found)} could belong to "
                f"{self.table.names([target])}. Name those that do not with --ignore COL, or "
                f"--ignore 'column 3' (ignore= in Python)."
            )
        return found[0], ["" if cell.casefold() in MISSING else cell for cell in cells]

    def _is_anothers(self, column: int, target: int) -> bool:
        """As "Ki units" is, beside a column Ki. But "IC50 relation" speaks of pIC50 too."""
        stem, name = self._stem(column), self.table.header[target]
        if any(word in name.casefold() for word in stem):
            return False
        if "standard" in stem and _LOGARITHM.match(name):  # ChEMBL's pChEMBL Value
            return False
        return bool(stem) and any(stem <= self._stem(c) for c in self.amounts)

    def _stem(self, column: int) -> set[str]:
        return _words(self.table.header[column]) - _FILLERS


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{n:,} in {name[:30] or 'no unit'}" for name, n in counts.most_common(10))


def _most(answers: Iterable[object]) -> bool:
    votes = [bool(answer) for answer in answers]
    return 2 * sum(votes) > len(votes)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name).casefold()))


def _is_unit(cell: str) -> bool:
    return cell != "M" and bool(re.fullmatch(_UNIT, cell))  # an M alone is likelier a class


def _sign(cell: str) -> str:
    return cell.strip("'\" ")  # ChEMBL quotes it, or a spreadsheet would take = for a formula


def _same(unit: str) -> str:
    return re.sub("[µμ]", "u", unit.translate(PLAIN)).casefold().replace(" ", "").rstrip(".")


def _factor(unit: str, wanted: str) -> float:
    if _same(unit) == _same(wanted):
        return 1.0
    return MOLAR.get(_same(unit), math.nan) / MOLAR.get(_same(wanted), math.nan)
