"""Which columns of a table are to be predicted."""

import fnmatch
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from gtutor.datasets.reading.columns import Table
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.labels import could_be_labels
from gtutor.datasets.reading.sdf import Sdf
from gtutor.task import Kind

SAMPLE = 3_000  # rows
IDENTIFIER = re.compile(
    r"(.*[\s_.-])?([cs]?id|idx|name|no|nr|num|#)\.?"
    r"|(compound|cpd|mol\w*|chembl|row)[ _]?(id|number|index)"
    r"|index|molregno|number|entry|row|unnamed: 0|split|fold",
    re.IGNORECASE,
)


def choose_targets(
    table: Table,
    rows: Sequence[Row],
    names: Sequence[str] | None,
    taken: Collection[int],
    kind: Kind | None,
) -> list[int]:
    """The named columns, or the only one that could be labels. Those `taken` have other jobs."""
    others = [c for c in range(len(table.header)) if c != table.smiles and c not in taken]
    usable = [c for c in others if _could_be_target(table, rows, c, kind)]
    if len(rows) >= 20 or not all(_counts_rows(rows, c) for c in usable):
        usable = [c for c in usable if not _counts_rows(rows, c)]
    if names is None:
        if len(usable) > 1:
            raise ValueError(
                f"{table.path} has several possible targets: {table.names(usable)}. "
                f"Choose with --target, once for each, or take them all with --target '*' "
                f"(targets= in Python)."
            )
        return usable
    columns = []
    for name in names:
        pattern = str(name).casefold()
        like = [c for c in usable if fnmatch.fnmatchcase(table.name(c).casefold(), pattern)]
        is_pattern = "*" in pattern and name not in table.header
        columns += like if is_pattern and like else [table.find(name)]
    if table.smiles in columns:
        raise ValueError(f"{table.names([table.smiles])} holds the SMILES, so it is no target.")
    return list(dict.fromkeys(columns))


def _could_be_target(table: Table, rows: Sequence[Row], column: int, kind: Kind | None) -> bool:
    cells = [row.cells[column] for row in rows]
    if len(cells) > SAMPLE:  # of the filled ones, since a sparse column can be the target
        cells = list(filter(None, cells))
        cells = cells[:: 1 + len(cells) // SAMPLE]
    if not could_be_labels(cells, kind):
        return False
    if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", cell) for cell in cells):
        return True  # measured, whatever its name
    names_rows = column == 0 and not table.header[0] and any(table.header)  # as in R and pandas
    names_records = column == 1 and isinstance(table.source, Sdf)
    return not (names_rows or names_records or IDENTIFIER.fullmatch(table.header[column]))


def _counts_rows(rows: Sequence[Row], column: int) -> bool:
    """In steps of 1, but for a few rows that were left out. Sorted amounts take larger steps."""
    cells = [row.cells[column] for row in rows[:SAMPLE]]
    if len(cells) < 3 or not all(re.fullmatch(r"[0-9]{1,15}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    steps = [b - a for a, b in pairwise(numbers)]
    return numbers[0] <= 2 and min(steps) > 0 and steps.count(1) >= 0.8 * len(steps)
