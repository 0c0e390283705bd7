"""The baseline that chemists reach for first: fingerprints and a random forest."""

import numpy as np
import torch
from torch import Tensor

from gtutor.datasets import Dataset


def forest_scores(dataset: Dataset, *, trees: int = 500, seed: int = 0) -> Tensor:
    """[examples, 1]: each molecule's score from a forest that was fitted on the training part.

    The input is a Morgan fingerprint of radius 2: counts of the fragments around each atom.
    """
    from rdkit import Chem, rdBase
    from rdkit.Chem import rdFingerprintGenerator
    from sklearn.ensemble import RandomForestClassifier

    if not dataset.smiles or dataset.task.kind != "binary" or len(dataset.task.targets) != 1:
        raise ValueError("The forest needs molecules with SMILES and one yes-or-no target.")
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    counts = np.zeros((len(dataset), 2048), dtype=np.float32)
    with rdBase.BlockLogs():
        for i, text in enumerate(dataset.smiles):
            molecule = Chem.MolFromSmiles(text)
            if molecule is None:  # today's RDKit objects to a valence in 7 of molhiv's molecules
                molecule = Chem.MolFromSmiles(text, sanitize=False)
                molecule.UpdatePropertyCache(strict=False)
                Chem.FastFindRings(molecule)
            counts[i] = morgan.GetCountFingerprintAsNumPy(molecule)
    ids = dataset.split["train"]
    rows = ids[~dataset.labels[ids, 0].isnan()].numpy()
    forest = RandomForestClassifier(
        trees, criterion="entropy", min_samples_leaf=2, n_jobs=-1, random_state=seed
    )
    forest.fit(counts[rows], dataset.labels[:, 0].numpy()[rows])
    return torch.from_numpy(forest.predict_proba(counts)[:, 1:]).float()
