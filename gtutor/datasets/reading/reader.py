"""Someone's own file of molecules, as a Dataset."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from gtutor.chemistry.parsing import MIXTURE, difference
from gtutor.datasets.dataset import Dataset, Skipped
from gtutor.datasets.molecules import Molecules, molecule_features, read_smiles
from gtutor.datasets.reading import splits
from gtutor.datasets.reading.columns import Table, read_table
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.labels import Labels, read_labels, task_of
from gtutor.datasets.reading.numbers import (
    Style,
    check_choices,
    is_amount,
    likely_decimal,
    list_lines,
)
from gtutor.datasets.reading.qualifiers import Qualified, Qualifiers
from gtutor.datasets.reading.targets import choose_targets
from gtutor.task import Kind, Reading

WIDE = 100  # the ratio of large values to small ones, above which the large would decide the loss
SHIFTED = (
    "The row has {} cells than the table's {} columns, so its labels may be shifted. Put a cell "
    "that holds the delimiter inside quotes, and write a gap between spaces as NA."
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
    sheet: str | None = None,
    unit: str | None = None,
    type: str | None = None,
    ignore: str | Sequence[str] | None = None,
    log: bool = False,
    strip_salts: bool = False,
    split: str | None = None,
) -> Dataset:
    """A file of molecules (CSV, TSV, .smi, CXSMILES, xlsx or SDF, perhaps gzipped), with a split.

    The molecules keep the file's order, duplicates included, and each one's atoms get a canonical
    order. `.reading` says what was taken as what, `.skipped` has the line and the reason of each
    row that is left out, and `.notes` the rest, such as conflicting labels. Where the file is
    ambiguous, the error names the argument that settles it.

    Args:
        path: the file.
        smiles: the name of the SMILES column. By default it is found by its content.
        targets: the names of the label columns. `*` in a name stands for anything.
        kind: "binary", "multiclass" or "regression". By default the labels decide.
        decimal: "." or ",", the decimal mark.
        censored: what a value such as `>10` is: "missing", or "bound" for 10. With either, other
            text among numbers is a gap.
        encoding: such as "cp1251", if the text's encoding is not recognised.
        sheet: the name of a workbook's sheet.
        unit: such as "nM", where a column of units has several.
        type: such as "IC50", where a column says that the values are of several types.
        ignore: the names of columns of units, relations or types that are not the target's.
        log: train on the logarithm. Labels and predictions stay in the target's units.
        strip_salts: keep only each molecule's parent, without counter-ions, solvents and charges.
        split: the name of a column that says train, valid or test. By default it is by scaffold.

    >>> path = Path(mkdtemp(), "table.csv")
    >>> table = {"smiles": ["CCO", "c1ccccc1", "C1CC", "CCN"], "logp": [-0.3, 2.1, 1.0, -0.1]}
    >>> pd.DataFrame(table).to_csv(path, index=False)
    >>> data = read_molecules(path)
    >>> len(data), data.task.kind, data.skipped[0].text  # that ring is never closed
    (3, 'regression', 'C1CC')
    """
    check_choices(kind, decimal, censored, log)
    table = read_table(Path(path).expanduser(), smiles, encoding, sheet)
    split_column = None if split is None else table.find(split)
    rows, skipped = _sound_rows(table)
    parts = [c for c in range(len(table.header)) if splits.names_parts([r.cells[c] for r in rows])]
    ignored = [table.find(name) for name in ([ignore] if isinstance(ignore, str) else ignore or ())]
    qualifiers = Qualifiers(table, rows, ignored)
    taken = {*parts, *ignored, *qualifiers.relations, *qualifiers.units, *qualifiers.types}
    names = [targets] if isinstance(targets, str) else targets
    columns = choose_targets(table, rows, names, taken, kind)

    rows, molecules = _with_molecules(table, rows, skipped, strip_salts)
    lines = [row.line for row in rows]
    likely = likely_decimal(table.delimiter, (cell for row in rows[:600] for cell in row.cells))
    style = Style("regression" if log else kind, decimal, censored, unit, type, log, likely)
    found = [_labels(qualifiers.read(rows, c, style), style) for c in columns]
    task = task_of("graph", tuple(map(table.name, columns)), found, log)
    labels = torch.tensor([x.values for x in found]).view(len(found), len(rows)).T.contiguous()

    written = [row.cells[table.smiles] for row in rows]
    notes = [note for each in found for note in each.notes]
    notes += _duplicates(molecules, lines, written, labels, together=split is None)
    if split_column is None:
        ids, about_split = splits.by_scaffold(molecules, labels, task)
        if parts:
            notes.append(f"To split by {table.names(parts)}, give --split (split= in Python).")
    else:
        column = table.column(split_column, rows)
        ids, about_split = splits.from_column(column, molecules, labels, task)
    notes += about_split + table.notes + _about_structures(table, rows, molecules)
    if unlabelled := [lines[i] for i in labels.isnan().all(1).nonzero()[:, 0].tolist()]:
        lacking = f"There is no label on {list_lines(unlabelled)}, so training leaves these out."
        notes.append(lacking if columns else "No column looks like labels.")

    split_name = "" if split_column is None else table.name(split_column)
    units = tuple(each.unit for each in found)
    ones = tuple(each.classes[1] if each.classes else "" for each in found) if found[1:] else ()
    return Dataset(
        table.path.name,
        molecules.graph(),
        labels,
        ids,
        molecule_features(),
        task,
        tuple(molecules.smiles),
        tuple(sorted(skipped)),
        tuple(notes),
        Reading(table.structure(), units, bool(strip_salts), split_name, ones),
    )


def _sound_rows(table: Table) -> tuple[list[Row], list[Skipped]]:
    rows = []
    skipped = []
    endings = {row.cells[-1] for row in table.rows()} if table.delimiter == " " else set()
    for row in table.rows():
        fault = row.fault if table.smiles == 0 else ""
        if len(row.cells) > table.width:
            fault = SHIFTED.format("more", len(table.header))
        elif endings and not row.cells[-1]:  # between spaces, no gap can be seen
            last = next(filter(None, reversed(row.cells)))
            if is_amount(last) or last in endings:
                fault = SHIFTED.format("fewer", len(table.header))
        if fault:
            skipped.append(Skipped(row.line, row.cells[table.smiles], fault))
        else:
            rows.append(row)
    return rows, skipped


def _with_molecules(
    table: Table, rows: list[Row], skipped: list[Skipped], strip_salts: bool
) -> tuple[list[Row], Molecules]:
    """The rows whose SMILES can be read. The others are added to `skipped`."""
    texts = [row.cells[table.smiles] for row in rows]
    followed = tqdm(texts, f"reading {table.path.name}", disable=len(rows) < 20_000)
    molecules = read_smiles(followed, strip_salts)
    skipped += [Skipped(rows[i].line, texts[i], why) for i, why in molecules.faults.items()]
    if not molecules.places:
        line, _, reason = min(skipped, default=(1, "", "It is empty."))
        if not rows and "more cells" in reason:
            reason += " If R wrote the table with row names, name the SMILES column with --smiles."
        raise ValueError(f"{table.path} has no usable row. Line {line}: {reason}")
    return [rows[i] for i in molecules.places], molecules


def _labels(qualified: Qualified, style: Style) -> Labels:
    column, factors, unit, notes = qualified
    converted = any(factor != 1 for factor in factors.values())
    found = read_labels(column, style._replace(kind="regression") if converted else style)
    values = [value * factors.get(i, 1) for i, value in enumerate(found.values)]
    known = [value for value in values if not math.isnan(value)]
    if found.kind == "regression" and not style.log and len(known) >= 10 and min(known) > 0:
        low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
        if high >= WIDE * low or max(known) >= WIDE * middle:
            notes.append(
                f"{column.where} runs from {min(known):.3g} to {max(known):.3g}, so its largest "
                f"values would decide the loss. A logarithm suits such values: give --log "
                f"(log=True in Python)."
            )
    return found._replace(values=values, notes=(*found.notes, *notes), unit=unit)


def _duplicates(
    molecules: Molecules, lines: list[int], written: list[str], labels: Tensor, together: bool
) -> list[str]:
    copies = defaultdict(list)
    for i, identity in enumerate(molecules.identities):
        copies[identity].append(i)
    notes = []
    if repeats := len(lines) - len(copies):
        kept = " Copies stay in one part of the split." if together else ""
        notes.append(f"Rows that repeat a molecule: {repeats:,}.{kept}")
    for ids in copies.values():
        columns = labels[ids].T.tolist() if len(ids) > 1 else []
        if any(len({x for x in column if not math.isnan(x)}) > 1 for column in columns):
            where = list_lines([lines[i] for i in ids])
            why = difference([written[i] for i in ids], [molecules.smiles[i] for i in ids])
            cause = f" (they count as one, since they differ only in {why})" if why else ""
            text = molecules.smiles[ids[0]][:60]
            notes.append(f"Conflicting labels for one molecule on {where}{cause}: {text}")
    return notes


def _about_structures(table: Table, rows: list[Row], molecules: Molecules) -> list[str]:
    notes = []
    if mixed := [row.line for row in rows if MIXTURE.search(row.cells[table.smiles])]:
        notes.append(f"Racemic or relative centres count as unspecified, on {list_lines(mixed)}.")
    if salts := [row.line for row, x in zip(rows, molecules.smiles, strict=True) if "." in x]:
        notes.append(
            f"Salts or mixtures are taken whole, on {list_lines(salts)}. To keep only the parent, "
            f"give --strip-salts (strip_salts= in Python)."
        )
    return notes
