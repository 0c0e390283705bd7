"""How near a molecule is to those that a model was trained on, and so whether to trust it there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gtutor import chemistry
from gtutor.chemistry.salts import parent
from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.models.network import check_network
from gtutor.training.baselines import fingerprints, morgan
from gtutor.training.fitness import check_can_score

PIECE = 10_000  # molecules


def remember_molecules(model: Network, dataset: Dataset) -> None:
    """Keep the fingerprints of the labelled training molecules of `dataset` in `model`.

    They are for `nearest_similarity`, and are saved in the model's file. A fingerprint reveals much
    of its molecule. `model.fingerprints = None` takes them out again.

    >>> model = load_pretrained("bace")
    >>> remember_molecules(model, load("bace").sample(10, 10, 10))
    >>> len(model.fingerprints)
    10
    """
    check_can_score(model, dataset)
    if not dataset.smiles:
        raise ValueError(f"{dataset.name} has no SMILES, so there are no molecules to remember.")
    ids = dataset.split["train"]
    ids = ids[~dataset.labels[ids].isnan().all(1)]
    packed = []
    for piece in ids.split(PIECE):
        counts = fingerprints([dataset.smiles[i] for i in piece.tolist()]).numpy()
        packed.append(np.packbits(counts > 0, axis=1, bitorder="little"))
    # Sorted, so that their order says nothing about the table or its labels.
    check_network(model).fingerprints = torch.from_numpy(np.unique(np.vstack(packed), axis=0))


def nearest_similarity(model: Network, smiles: Sequence[str]) -> Tensor:
    """[molecules]: how alike each of `smiles` is to the nearest molecule that `model` remembers.

    It is the Tanimoto similarity, from 0 to 1. Call `remember_molecules` first.

    >>> model, data = load_pretrained("bace"), load("bace").sample(50, 50, 50)
    >>> remember_molecules(model, data)
    >>> nearest_similarity(model, [data.smiles[0], "[Na+]"])  # a training molecule, and an ion
    tensor([1., 0.])
    """
    neighbours = Neighbours(check_network(model))
    texts = [smiles] if isinstance(smiles, str) else smiles
    if model.reading and model.reading.strip_salts:
        texts = [parent(text) for text in texts]
    return torch.tensor([neighbours.similarity(text) for text in texts])


class Neighbours:
    """A model's remembered fingerprints, in the form that RDKit compares quickly."""

    def __init__(self, model: Network) -> None:
        from rdkit import DataStructs

        if model.fingerprints is None:
            raise ValueError(
                "This model remembers no molecules. Call remember_molecules(model, dataset) first."
            )
        rows = model.fingerprints.numpy()
        self.known = [DataStructs.CreateFromBinaryText(row.tobytes()) for row in rows]

    def similarity(self, smiles: str) -> float:
        from rdkit import DataStructs

        bits = morgan().GetFingerprint(chemistry.parse(smiles))
        return max(DataStructs.BulkTanimotoSimilarity(bits, self.known), default=0.0)
