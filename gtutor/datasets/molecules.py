"""From rows of SMILES and labels to a Dataset with a scaffold split."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from gtutor import chemistry
from gtutor.core.segments import starts
from gtutor.datasets.dataset import Dataset, Skipped
from gtutor.graph import Graph
from gtutor.task import Features, Task


def molecule_features() -> Features:
    return Features(chemistry.FEATURISER, chemistry.ATOM_SIZES, chemistry.BOND_SIZES)


def from_rows(
    name: str,
    task: Task,
    rows: Iterable[tuple[int, str, Sequence[float]]],
) -> Dataset:
    """Each row is (line number, SMILES, labels). A row that cannot be read goes to `skipped`."""
    molecules = []
    smiles = []
    labels = []
    skipped = []
    for line, text, row_labels in rows:
        try:
            molecules.append(chemistry.describe(text))
        except ValueError as error:
            skipped.append(Skipped(line, text, str(error)))
        else:
            smiles.append(text.strip())
            labels.append(row_labels)
    return Dataset(
        name,
        pack([molecule.arrays for molecule in molecules]),
        torch.tensor(labels, dtype=torch.float32),
        split_families([molecule.scaffold for molecule in molecules]),
        molecule_features(),
        task,
        tuple(smiles),
        tuple(skipped),
    )


def pack(molecules: Sequence[chemistry.Arrays]) -> Graph:
    """As `batch` of `Graph.from_smiles`, without a Graph for each."""

    def joined(arrays: list[np.ndarray], axis: int = 0) -> Tensor:
        return torch.from_numpy(np.concatenate(arrays, axis, dtype=np.int64))

    sizes = torch.tensor([len(molecule.atoms) for molecule in molecules])
    counts = torch.tensor([len(molecule.bonds) for molecule in molecules])
    edges = joined([molecule.edges for molecule in molecules], 1)
    edges += starts(sizes).repeat_interleave(counts)
    return Graph(
        edges[0],
        edges[1],
        int(sizes.sum()),
        node_features=joined([molecule.atoms for molecule in molecules]),
        edge_features=joined([molecule.bonds for molecule in molecules]),
        sizes=sizes,
    )


def split_families(families: Sequence[str], shuffle: int = 0) -> dict[str, Tensor]:
    """Split 80 / 10 / 10 with no family in two parts. The largest families go to training."""
    members = defaultdict(list)
    for i, family in enumerate(families):
        members[family].append(i)

    def place(ids: list[int]) -> tuple[int, int]:
        # Tables are often sorted by label, so families of equal size are taken in a shuffled
        # order, by Knuth's multiplicative hash.
        return -len(ids), (ids[0] + shuffle) * (2654435761 + 2 * 40503 * shuffle**3) % 2**32

    train: list[int] = []
    valid: list[int] = []
    test: list[int] = []
    for ids in sorted(members.values(), key=place):
        if len(train) + len(ids) <= 0.8 * len(families):
            train += ids
        else:
            min(valid, test, key=len).extend(ids)
    parts = {"train": train, "valid": valid, "test": test}
    return {part: torch.tensor(sorted(ids), dtype=torch.long) for part, ids in parts.items()}
