"""Someone's table of nodes: their ids, their features, their labels and their split."""

import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor

from gtutor.datasets.reading.header import plain
from gtutor.datasets.reading.labels import read_labels, task_of
from gtutor.datasets.reading.numbers import Style, list_lines
from gtutor.datasets.reading.splits import names_parts, rows_of_parts
from gtutor.datasets.reading.targets import IDENTIFIER
from gtutor.datasets.splits import balanced_split
from gtutor.tables.codings import coded
from gtutor.tables.plain import PlainTable
from gtutor.task import Coding, Task

ID = re.compile(r"#? ?(id|node|node[ _]?id|vertex)")
SUMMARY = re.compile(r"(grand )?(total|sum|mean|average)\b.*")


class NodeTable(PlainTable):
    """It must have a header."""

    def __init__(self, path: str | Path, encoding: str | None) -> None:
        super().__init__(path, encoding, lambda top: not top[0].fault or _has_id(top[0].cells))

    def id_column(self, wanted: set[str]) -> int:
        """The column that has the most of these ids. Of several, the one that is named so."""
        every = range(len(self.header))
        named = [c for c in every if ID.fullmatch(plain(self.header[c]))]
        if len(named) == 1 and wanted <= set(self.cells(named[0])):
            return named[0]
        found = [len(wanted.intersection(self.cells(c))) for c in every]
        best = [c for c in every if found[c] == max(found)]
        best = [c for c in best if c in named] or best
        if not max(found) and not named:
            raise ValueError(
                f"No column of {self.path} has the edges' ids, such as {min(wanted)[:40]!r}. Ids "
                f"are text, so write them alike in both files."
            )
        if any(list(self.cells(c)) != list(self.cells(best[0])) for c in best[1:]):
            raise ValueError(
                f"{self.path} has the edges' ids in several columns: {self.names(best)}. Choose "
                f"one with --id (id= in Python)."
            )
        return best[-1]

    def numbers(self, id_column: int) -> dict[str, int]:
        """Each id's row."""
        column = self.column(id_column)
        numbers = dict(zip(column.cells, range(len(column.cells)), strict=True))
        if "" in numbers:
            line = self.lines[column.cells.index("")]
            raise ValueError(f"{column.where} is empty on line {line}. Give each node an id.")
        if len(numbers) < len(column.cells):
            first = next(i for i, cell in enumerate(column.cells) if numbers[cell] != i)
            again = self.lines[numbers[column.cells[first]]]
            raise ValueError(f"{column.has(first)}, and again on line {again}. Keep one row of it.")
        return numbers

    def check_lone(self, ids: Sequence[str], rows: list[int]) -> None:
        """These `rows` have no edge. A spreadsheet's sum would pass for such a node."""
        if rows and rows[-1] == len(ids) - 1 and SUMMARY.fullmatch(plain(ids[-1])):
            raise ValueError(
                f"{self.path}, line {self.lines[-1]}: {ids[-1]!r} has no edge, and looks like a "
                f"sum of the rows above. Remove it or, if it is a node, move it up."
            )
        if rows:
            where = list_lines([self.lines[row] for row in rows])
            self.notes.append(f"{self.path.name}: the nodes on {where} have no edge.")

    def features(self, taken: Collection[int], style: Style) -> list[tuple[Coding, Tensor]]:
        """Of all the other columns, but for names and numberings."""
        found = []
        left_out = []
        for c in (c for c in range(len(self.header)) if c not in taken):
            if self._is_bookkeeping(c):
                left_out.append(c)
                continue
            self.find(self.name(c))  # which refuses a name that two columns have
            if each := coded(self.name(c), self.column(c), style):
                found.append(each)
            else:
                left_out.append(c)
        if left_out:
            self.notes.append(f"Left out, as names, numberings or a split: {self.names(left_out)}.")
        return found

    def _is_bookkeeping(self, c: int) -> bool:
        """Where the rows are sorted by class, a row's number would give its label away."""
        if not self.header[c] or IDENTIFIER.fullmatch(self.header[c]) or self.numbers_rows(c):
            return True
        return names_parts(list(islice(self.cells(c), 10_000)))

    def labels(self, target: int, style: Style) -> tuple[Tensor, Task]:
        found = read_labels(self.column(target), style)
        self.notes += found.notes
        task = task_of("node", (self.name(target),), [found], style.log)
        return torch.tensor(found.values)[:, None], task

    def split(self, number: int, labels: Tensor, task: Task) -> dict[str, Tensor]:
        """As this column says. If it has no validation part, 15% of the training part is one."""
        column = self.column(number)
        members = rows_of_parts(column)
        if unused := [self.lines[i] for i in members.pop("") if not labels[i].isnan()]:
            self.notes.append(f"{column.where} is empty on {list_lines(unused)}: no label is used.")
        split = {part: torch.tensor(ids, dtype=torch.long) for part, ids in members.items()}
        if members["train"] and not members["valid"]:
            split["valid"] = split["train"][balanced_split(labels[split["train"]], task)["valid"]]
            split["train"] = split["train"][~torch.isin(split["train"], split["valid"])]
        return split


def _has_id(names: list[str]) -> bool:
    return any(ID.fullmatch(plain(name)) for name in names)
