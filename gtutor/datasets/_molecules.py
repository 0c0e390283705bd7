"""From rows of SMILES and labels to a Dataset with a scaffold split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from gtutor import _smiles
from gtutor._task import Features, Task
from gtutor.datasets._dataset import Dataset, Skipped
from gtutor.graph import Graph, batch


def molecule_features() -> Features:
    return Features(_smiles.FEATURISER, *_smiles.feature_sizes())


def from_rows(
    name: str,
    task: Task,
    rows: Iterable[tuple[int, str, Sequence[float]]],
    split: dict[str, Tensor] | None = None,
) -> Dataset:
    """Each row is (line number, SMILES, labels). A row that cannot be read goes to `skipped`."""
    graphs, smiles, labels, skipped = [], [], [], []
    for line, text, row_labels in rows:
        try:
            graphs.append(Graph.from_smiles(text))
        except ValueError as error:
            skipped.append(Skipped(line, text, str(error)))
        else:
            smiles.append(text.strip())
            labels.append(row_labels)
    return Dataset(
        name,
        batch(graphs),
        torch.tensor(labels, dtype=torch.float32),
        split or scaffold_split(smiles),
        molecule_features(),
        task,
        tuple(smiles),
        tuple(skipped),
    )


def scaffold_split(smiles: Sequence[str]) -> dict[str, Tensor]:
    """Split 80 / 10 / 10 with no scaffold in two parts. The commonest scaffolds go to training."""
    families = defaultdict(list)
    for i, text in enumerate(smiles):
        families[_smiles.scaffold(text)].append(i)
    train: list[int] = []
    valid: list[int] = []
    test: list[int] = []
    # Tables are often sorted by label, so families of equal size are taken in a shuffled order.
    for family in sorted(families.values(), key=lambda ids: (-len(ids), _scramble(ids[0]))):
        if len(train) + len(family) <= 0.8 * len(smiles):
            train += family
        else:
            min(valid, test, key=len).extend(family)
    parts = {"train": train, "valid": valid, "test": test}
    return {part: torch.tensor(sorted(ids), dtype=torch.long) for part, ids in parts.items()}


def _scramble(number: int) -> int:
    """A fixed shuffle of the whole numbers (Knuth's multiplicative hash)."""
    return number * 2654435761 % 2**32
