"""Someone's own table of molecules, as a Dataset."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from gtutor import chemistry
from gtutor.datasets.dataset import Dataset, Skipped
from gtutor.datasets.molecules import molecule_features, pack, split_families
from gtutor.tables.columns import SAMPLE, Table, is_smiles, read_table
from gtutor.tables.labels import Labels, could_be_labels, list_lines, read_labels
from gtutor.tables.rows import Row
from gtutor.task import USUAL_METRIC, Kind, Task

_IDENTIFIER = re.compile(
    r"(.*[\s_.-])?([cs]?id|index|idx|name|no|nr|num|#)\.?|(compound|cpd|mol\w*|chembl) ?(id|number)"
    r"|molregno|number|entry|row|unnamed: 0|split|fold",
    re.IGNORECASE,
)


def read_molecules(
    path: str | Path,
    *,
    smiles: str | None = None,
    targets: str | Sequence[str] | None = None,
    kind: Kind | None = None,
    decimal: str | None = None,
    censored: str | None = None,
    encoding: str | None = None,
) -> Dataset:
    """A table of molecules (CSV, TSV, .smi or xlsx, perhaps gzipped), with a scaffold split.

    The molecules keep the file's order, duplicates included. `.skipped` has the line and the reason
    of each row that is left out, and `.notes` the rest, such as conflicting labels. Where the file
    is ambiguous, the error names the argument that settles it.

    Args:
        smiles: the name of the SMILES column. By default it is found by its content.
        targets: the names of the label columns. `*` in a name stands for anything.
        kind: "binary", "multiclass" or "regression". By default the labels decide.
        decimal: "." or ",", the decimal mark.
        censored: what a cell such as `>10` is: "missing", or "bound" for 10. With either, other
            text among numbers is a gap.
        encoding: such as "cp1251", for text that is not UTF-8, UTF-16 or Windows-1252.
    """
    allowed = {"kind": tuple(USUAL_METRIC), "decimal": (".", ","), "censored": ("missing", "bound")}
    for (option, choices), given in zip(allowed.items(), (kind, decimal, censored), strict=True):
        if given is not None and given not in choices:
            raise ValueError(f"{option} must be {' or '.join(map(repr, choices))}, not {given!r}.")
    table = read_table(Path(path).expanduser(), smiles, encoding)
    columns = _target_columns(table, [targets] if isinstance(targets, str) else targets)
    rows, molecules, skipped = _read_smiles(table)
    lines = [row.line for row in rows]

    def read(column: int) -> Labels:
        where = f"{table.path.name}, {table.names([column])}"
        return read_labels(where, lines, [r.cells[column] for r in rows], kind, decimal, censored)

    found = [read(column) for column in columns]
    task = _task(table, columns, found)
    labels = (
        torch.tensor([each.values for each in found]).view(len(found), len(rows)).T.contiguous()
    )
    split, about_split = _split(molecules, labels, task)
    notes = [note for each in found for note in each.notes]
    notes += _duplicates(molecules, lines, labels) + about_split
    if table.above:
        notes.append(f"Taken for a title: {list_lines(table.above)}.")
    if unlabelled := [
        n for n, empty in zip(lines, labels.isnan().all(1).tolist(), strict=True) if empty
    ]:
        lacking = f"There is no label on {list_lines(unlabelled)}, so training leaves these out."
        notes.append(lacking if columns else "No column looks like labels.")
    return Dataset(
        table.path.name,
        pack([molecule.arrays for molecule in molecules]),
        labels,
        split,
        molecule_features(),
        task,
        tuple(row.cells[table.smiles] for row in rows),
        tuple(skipped),
        tuple(notes),
    )


def _target_columns(table: Table, names: Sequence[str] | None) -> list[int]:
    sample = table.rows[:: max(1, len(table.rows) // (10 * SAMPLE))]
    whole = [row for row in sample if len(row.cells) <= table.width]
    sample = [row for row in whole if is_smiles(row.cells[table.smiles])] or sample
    cells = {
        c: [row.cells[c] for row in sample] for c in range(len(table.header)) if c != table.smiles
    }
    usable = [c for c in cells if could_be_labels(cells[c])]
    measured = [
        c for c in usable if any(re.fullmatch(r"-?\d*[.,]\d*[1-9]\d*", x) for x in cells[c])
    ]
    usable = [c for c in usable if c in measured or not _IDENTIFIER.fullmatch(table.header[c])]
    usable = [c for c in usable if not _counts_rows(cells[c])] or [
        c for c in usable if len(sample) < 20
    ]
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
        columns += (
            like if "*" in pattern and like and name not in table.header else [table.find(name)]
        )
    if table.smiles in columns:
        raise ValueError(f"{table.names([table.smiles])} holds the SMILES, so it is no target.")
    return list(dict.fromkeys(columns))


def _counts_rows(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if re.fullmatch(r"[0-9]{1,15}", cell)]
    return (
        2 < len(numbers) == len(cells)
        and numbers[0] <= 10
        and all(a < b for a, b in pairwise(numbers))
    )


def _read_smiles(table: Table) -> tuple[list[Row], list[chemistry.Molecule], list[Skipped]]:
    rows = []
    molecules = []
    skipped = []
    for row in tqdm(table.rows, f"reading {table.path.name}", disable=len(table.rows) < 20_000):
        text = row.cells[table.smiles]
        try:
            if len(row.cells) > table.width:
                raise ValueError(
                    f"The row has more cells than the table's {len(table.header)} columns, so its "
                    f"labels may be shifted. Put a cell that holds the delimiter inside quotes."
                )
            molecules.append(chemistry.describe(text))
            rows.append(row)
        except ValueError as error:
            skipped.append(Skipped(row.line, text, str(error)))
    if not rows:
        raise ValueError(
            f"{table.path} has no usable row. Line {skipped[0].line}: {skipped[0].reason}"
        )
    return rows, molecules, skipped


def _task(table: Table, columns: list[int], found: list[Labels]) -> Task:
    kinds = {each.kind for each in found}
    if len(found) > 1 and (len(kinds) > 1 or "multiclass" in kinds):
        listed = ", ".join(
            f"{table.name(c)!r} is {x.kind}" for c, x in zip(columns, found, strict=True)
        )
        raise ValueError(
            f"Several targets must all be yes or no, or all be numbers, but {listed}. Choose fewer "
            f"with --target, or read them as numbers with --kind regression (kind= in Python)."
        )
    kind: Kind = found[0].kind if found else "regression"
    names = found[0].classes if len(found) == 1 else ()
    count = len(names) if kind == "multiclass" else 0
    return Task("graph", kind, tuple(map(table.name, columns)), USUAL_METRIC[kind], count, names)


def _duplicates(molecules: list[chemistry.Molecule], lines: list[int], labels: Tensor) -> list[str]:
    copies = defaultdict(list)
    for i, molecule in enumerate(molecules):
        copies[molecule.canonical].append(i)
    notes = []
    if repeats := len(molecules) - len(copies):
        notes.append(
            f"Rows that repeat a molecule: {repeats:,}. Copies stay in one part of the split."
        )
    for text, ids in copies.items():
        if len(ids) > 1:
            columns = labels[ids].T.tolist()
            if any(len({x for x in column if x == x}) > 1 for column in columns):
                where = list_lines([lines[i] for i in ids])
                notes.append(f"Conflicting labels for one molecule on {where}: {text[:60]}")
    return notes


def _split(
    molecules: list[chemistry.Molecule], labels: Tensor, task: Task
) -> tuple[dict[str, Tensor], list[str]]:
    families = [molecule.scaffold for molecule in molecules]
    notes = []
    labelled = (~labels.isnan()).any(1) | (not task.targets)
    sizes: dict[str, int] = defaultdict(int)
    for family in families:
        sizes[family] += 1
    if sizes[largest := max(sizes, key=lambda family: sizes[family])] > 0.8 * len(families):
        families = [f" {m.flat}" if m.scaffold == largest else m.scaffold for m in molecules]
        notes.append(
            "Nearly all the molecules share one scaffold, or have no ring, so those are split "
            "molecule by molecule. The scores then say nothing about new scaffolds."
        )

    def can_be_scored(ids: Tensor) -> bool:
        both = (labels[ids] == 0).any(0) & (labels[ids] == 1).any(0)
        return bool(both.any() if task.kind == "binary" else labelled[ids].any())

    for shuffle in range(50 if len(families) < 20_000 else 1):
        split = split_families(families, shuffle)
        if all(map(can_be_scored, split.values())):
            return split, notes
    return split_families(families), notes
