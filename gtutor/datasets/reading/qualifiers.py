"""Columns that say how to read a number in another: its relation, such as >, and its unit."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gtutor.datasets.reading.columns import Table
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.numbers import MISSING, is_amount

EXACT = {"=", "=="}
RELATIONS = EXACT | {"<", ">", "<=", ">=", "<<", ">>", "≤", "≥", "~", "≈"}
MOLAR = {"m": 1.0, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "pm": 1e-12, "fm": 1e-15}
_UNIT = r"[fpnuµμm]?M|[nuµμm]?(?:g|mol)[/.] ?(?:[mdk]?[Llg])(?:-1)?|%|°C|k(?:cal|J)/mol"
_UNIT_WORDS = {"unit", "units", "uom"}
_FILLERS = _UNIT_WORDS | {"relation", "qualifier", "modifier", "operator", "prefix", "mod", "sign"}
_FILLERS |= {"value", "values", "type"}


class Qualified(NamedTuple):
    cells: list[str]  # each with its relation in front, as in >10000
    factors: list[float]  # to the one unit; NaN where that cannot be
    unit: str
    notes: list[str]


class Qualifiers:
    """Which columns of a table qualify which."""

    def __init__(self, table: Table, rows: Sequence[Row]) -> None:
        self.table = table
        self.rows = rows
        self.relations: list[int] = []
        self.units: list[int] = []
        self.amounts: list[int] = []
        for column, name in enumerate(table.header):
            seen = {row.cells[column] for row in rows}
            cells = [cell for cell in sorted(seen) if cell.casefold() not in MISSING]
            cells = cells[:: 1 + len(cells) // 200]
            if _most(_sign(cell) in RELATIONS for cell in cells):
                self.relations.append(column)
            elif _most(map(is_amount, cells)):
                self.amounts.append(column)
            elif _UNIT_WORDS & _words(name) or _most(_is_unit(cell) for cell in cells):
                self.units.append(column)

    def read(self, target: int, censored: str | None, wanted: str | None) -> Qualified:
        """The target's cells, with what its qualifiers say. `wanted` is a unit."""
        where = f"{self.table.path.name}, {self.table.names([target])}"
        cells = [row.cells[target] for row in self.rows]
        filled = [i for i, cell in enumerate(cells) if cell.casefold() not in MISSING]
        problems = []
        notes = self._mixed_types(target, filled)
        for column in self.relations:
            signs = {i: _sign(self.rows[i].cells[column]) for i in filled}
            signs = {
                i: x for i, x in signs.items() if x not in EXACT and x.casefold() not in MISSING
            }
            about = f"{self.table.names([column])} marks {len(signs):,} of these values as inexact"
            if signs and self._owner(column, side=+1) == target:
                for i, sign in signs.items():
                    cells[i] = sign + cells[i]
                if not censored:
                    problems.append(
                        f"{about}, such as {cells[min(signs)][:40]!r} on line "
                        f"{self.rows[min(signs)].line}. Treat them as gaps with --censored missing,"
                        f" or as the bound itself with --censored bound (censored= in Python)."
                    )
            elif signs and target in self.amounts and self._related(column, target):
                notes.append(f"{where}: {about}, but seems to be another column's, and is ignored.")

        units = self._units(target)
        counts = Counter(units[i] for i in filled)
        spelt = {_same(unit): unit for unit in reversed(counts)}
        listed = ", ".join(f"{n:,} in {u or 'no unit'}" for u, n in counts.most_common(10))
        if wanted is None and len(spelt) > 1:
            problems.append(
                f"Its units are mixed: {listed}. Choose one with --unit (unit= in Python). Molar "
                f"units are then converted to it, and values in others become gaps."
            )
        unit = next(iter(spelt.values()), "") if wanted is None else wanted
        factor = {each: _factor(each, unit) for each in set(units)}
        if wanted is not None and all(math.isnan(factor[each]) for each in counts):
            problems.append(f"None of its values is in {wanted}. It has {listed}.")
        if problems:
            raise ValueError(f"{where}: {' '.join(problems)}")
        if any(factor[each] != 1 for each in counts):
            lost = sum(n for each, n in counts.items() if math.isnan(factor[each]))
            notes.append(f"{where} had {listed}. All but {lost:,}, now gaps, are read in {unit}.")
        return Qualified(cells, [factor[each] for each in units], unit, notes)

    def _units(self, target: int) -> list[str]:
        for column in self.units:
            if self._owner(column, side=-1) == target:
                cells = [row.cells[column] for row in self.rows]
                return ["" if cell.casefold() in MISSING else cell for cell in cells]
        in_name = re.search(rf"[\s_(\[/]({_UNIT})[)\]]?$", self.table.header[target])
        return [in_name[1] if in_name else ""] * len(self.rows)

    def _owner(self, column: int, side: int) -> int | None:
        """The numbers that share its name, or else the nearest. A tie goes to the given side."""
        stem = self._stem(column)
        alike = [c for c in self.amounts if self._stem(c) == stem and self.table.header[c]]
        alike = alike or [c for c in self.amounts if stem and stem <= self._stem(c)]
        near = [c for c in self.amounts if not stem or abs(c - column) == 1 or not self.amounts[1:]]
        return min(
            alike or near, key=lambda c: (abs(c - column), side * (column - c)), default=None
        )

    def _related(self, column: int, target: int) -> bool:
        """Could the target have been computed from the qualified column, as pIC50 is?"""
        stem = self._stem(column)
        name = self.table.header[target].casefold()
        return not stem or "standard" in stem or any(word in name for word in stem)

    def _mixed_types(self, target: int, filled: list[int]) -> list[str]:
        notes = []
        for column, name in enumerate(self.table.header):
            if (
                "type" in _words(name)
                and column != target
                and self._stem(column) == self._stem(target)
            ):
                counts = Counter(self.rows[i].cells[column] for i in filled)
                if len(counts) > 1:
                    listed = ", ".join(f"{n:,} {kind[:30]}" for kind, n in counts.most_common(10))
                    notes.append(f"{name!r} shows that different measurements are mixed: {listed}.")
        return notes

    def _stem(self, column: int) -> set[str]:
        return _words(self.table.header[column]) - _FILLERS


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
    return re.sub("[µμ]", "u", unit).casefold().replace(" ", "")


def _factor(unit: str, wanted: str) -> float:
    if _same(unit) == _same(wanted):
        return 1.0
    return MOLAR.get(_same(unit), math.nan) / MOLAR.get(_same(wanted), math.nan)
