"""Which rows of a table are for training, validation and testing."""

from collections import Counter
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from gtutor.chemistry.parsing import without_stereo
from gtutor.datasets.molecules import Molecules, split_families
from gtutor.datasets.reading.numbers import MISSING, Column, list_lines
from gtutor.task import Task

PARTS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
PARTS |= dict.fromkeys(["valid", "validation", "validate", "val", "dev"], "valid")

Split = dict[str, Tensor]


def names_parts(cells: Sequence[str]) -> bool:
    """Is this a column that says of each row which part it is in?"""
    words = {cell.casefold() for cell in set(cells)} - MISSING
    return len(words) > 1 and words <= PARTS.keys()


def rows_of_parts(column: Column) -> dict[str, list[int]]:
    """The rows that the column puts in each part. Those that it puts in none are under ""."""
    members: dict[str, list[int]] = {"train": [], "valid": [], "test": [], "": []}
    for i, cell in enumerate(column.cells):
        if cell.casefold() not in PARTS and cell.casefold() not in MISSING:
            raise ValueError(
                f"{column.has(i)}. Each row must say train, valid or test, or be empty."
            )
        members[PARTS.get(cell.casefold(), "")].append(i)
    return members


def by_scaffold(molecules: Molecules, labels: Tensor, task: Task) -> tuple[Split, list[str]]:
    families, notes = _families(molecules)
    counted = (~labels.isnan()).any(1).tolist() if task.targets else None
    for shuffle in range(50 if len(families) < 20_000 else 1):
        split = split_families(families, shuffle, counted)
        if all(_can_be_scored(labels[ids], task) for ids in split.values()):
            return split, notes
    too_small = (
        "This table is too small or too one-sided to train on: no split by scaffold gives each "
        "part labels to score. Add labelled molecules, or give --split (split= in Python)."
    )
    return split_families(families, 0, counted), notes + [too_small] * bool(task.targets)


def from_column(
    column: Column, molecules: Molecules, labels: Tensor, task: Task
) -> tuple[Split, list[str]]:
    where, lines, _ = column
    members = rows_of_parts(column)
    for part in ("train", "test"):
        if not members[part]:
            raise ValueError(f"{where} puts no row in the {part} part. Write {part} in some rows.")
    notes = []
    if left_out := members.pop(""):
        notes.append(f"{where} is empty on {list_lines([lines[i] for i in left_out])}: left out.")
    trained = {molecules.identities[i] for i in members["train"]}
    held_out = sorted(members["valid"] + members["test"])
    if leaked := [lines[i] for i in held_out if molecules.identities[i] in trained]:
        notes.append(
            f"Held out, but also in training, which flatters the score: {list_lines(leaked)}."
        )

    split = {part: torch.tensor(ids, dtype=torch.long) for part, ids in members.items()}
    if not members["valid"]:
        ids = members["train"]
        own = Molecules(
            smiles=[molecules.smiles[i] for i in ids],
            scaffolds=[molecules.scaffolds[i] for i in ids],
        )
        inner, _ = by_scaffold(own, labels[ids], task)
        split["valid"] = split["train"][inner["valid"]]
        split["train"] = split["train"][torch.cat([inner["train"], inner["test"]]).sort().values]
        notes.append(
            f"{where} has no valid part, so a tenth of training, by scaffold, serves as one."
        )
    return split, notes


def _families(molecules: Molecules) -> tuple[Sequence[Hashable], list[str]]:
    ((largest, size),) = Counter(molecules.scaffolds).most_common(1)
    if size <= 0.8 * len(molecules.scaffolds):
        return molecules.scaffolds, []
    pairs = zip(molecules.scaffolds, molecules.smiles, strict=True)
    families = [
        without_stereo(text) if scaffold == largest else scaffold for scaffold, text in pairs
    ]
    note = (
        "Nearly all the molecules share one scaffold, or have no ring, so those are split "
        "molecule by molecule. The scores then say nothing about new scaffolds."
    )
    return families, [note]


def _can_be_scored(labels: Tensor, task: Task) -> bool:
    if task.kind == "binary":
        return bool(((labels == 0).any(0) & (labels == 1).any(0)).any())
    return bool((~labels.isnan()).any()) if task.targets else len(labels) > 0
