"""What a model must beat: one constant answer, and fingerprints with a random forest."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.training.metrics import score

if TYPE_CHECKING:
    from rdkit.Chem import Mol
    from rdkit.Chem.rdFingerprintGenerator import FingerprintGenerator64

MAX_ROWS = 50_000  # that the forest is fitted on


@cache
def morgan() -> "FingerprintGenerator64":
    from rdkit.Chem import rdFingerprintGenerator

    return rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


def fingerprints(smiles: Sequence[str]) -> Tensor:
    """[molecules, 2048], as bytes: Morgan counts of the fragments within two bonds of each atom.

    `smiles` has a text for each molecule.

    >>> counts = fingerprints(["CC"])[0]
    >>> sorted(counts[counts > 0].tolist())  # ethane is one fragment, and has two equal atoms
    [1, 2]
    """
    counts = np.zeros((len(smiles), 2048), dtype=np.uint8)
    for i, molecule in enumerate(map(leniently, smiles)):
        counts[i] = morgan().GetCountFingerprintAsNumPy(molecule).clip(max=255)
    return torch.from_numpy(counts)


def leniently(text: str) -> "Mol":
    """RDKit's molecule, even if it objects to a valence, as it does in 7 of molhiv's."""
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        if (molecule := Chem.MolFromSmiles(text)) is None:
            if (molecule := Chem.MolFromSmiles(text, sanitize=False)) is None:
                raise ValueError(f"RDKit cannot read the SMILES {text!r}.")
            molecule.UpdatePropertyCache(strict=False)
            Chem.FastFindRings(molecule)
    return molecule


def forest_scores(
    dataset: Dataset, ids: Tensor | None = None, *, trees: int = 500, seed: int = 0
) -> Tensor:
    """[molecules, targets or classes]: as `predict` gives them, but from a random forest.

    So many `trees` are grown, by `seed`, on the `fingerprints` of the training part of `dataset`.
    `ids` are the numbers of the molecules to predict for; by default, all.

    >>> data = load("bace").sample(200, 50, 50)
    >>> test = data.split["test"]
    >>> roc_auc(data.labels[test], forest_scores(data, test, trees=20)) > 0.6  # guessing gets 0.5
    True
    """
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    check_dataset(dataset)
    if not dataset.smiles:
        raise ValueError("The forest needs molecules with SMILES.")
    task = dataset.task
    rows = dataset.split["train"]
    if len(rows) > MAX_ROWS:
        rows = rows[
            torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))[:MAX_ROWS]
        ]
    ids = torch.arange(len(dataset)) if ids is None else ids
    known, asked = (
        fingerprints([dataset.smiles[i] for i in x.tolist()]).numpy() for x in (rows, ids)
    )
    options = {"min_samples_leaf": 2, "n_jobs": -1, "random_state": seed}
    columns = []
    for y in dataset.labels[rows].T.numpy():
        width = 1 if task.kind == "regression" else task.classes or 2
        out = np.full((len(ids), width), float(task.log))  # for a target that has no label here
        if (has := ~np.isnan(y)).any() and task.kind == "regression":
            forest = RandomForestRegressor(trees, max_features=0.1, **options)
            forest.fit(known[has], np.log10(y[has]) if task.log else y[has])
            out[:, 0] = 10 ** forest.predict(asked) if task.log else forest.predict(asked)
        elif has.any():
            forest = RandomForestClassifier(trees, criterion="entropy", **options)
            chances = forest.fit(known[has], y[has]).predict_proba(asked)
            out[:, forest.classes_.astype(int)] = chances
        columns.append(out[:, 1:] if task.kind == "binary" else out)
    return torch.from_numpy(np.hstack(columns)).float()


def trivial_answer(dataset: Dataset) -> Tensor:
    """The best single prediction for the training part: the classes' shares, or the median."""
    labels = dataset.labels[dataset.split["train"]]
    if dataset.task.kind == "multiclass":
        counts = labels[~labels.isnan()].long().bincount(minlength=dataset.task.classes)
        return counts / counts.sum()
    return labels.nanmean(0) if dataset.task.kind == "binary" else labels.nanmedian(0).values


def trivial_score(dataset: Dataset, part: str) -> float:
    labels = dataset.labels[dataset.split[part]]
    return score(dataset.task.metric, labels, trivial_answer(dataset).expand(len(labels), -1))
