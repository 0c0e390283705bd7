"""A Gaussian process on fingerprints: it fits in a second, and on small tables is hard to beat."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg
import scipy.sparse
import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.datasets.molecules import read_smiles
from gtutor.training.baselines import leniently

MAX_ROWS = 5_000  # that it is fitted on, since the time grows with their cube
COLUMNS = 4096
MOST_COUNT = 255
NOISE = 0.1  # the labels' variance that it leaves unexplained, where the kernel's is 1
PIECE = 2_000  # molecules that are predicted at a time


def similarities(a: Sequence[str], b: Sequence[str]) -> Tensor:
    """[a, b]: Σ min / Σ max of two molecules' Morgan counts, of radius 2 and with chirality.

    `a` and `b` are lists of SMILES. 1 means the same fragments, and 0 none in common.

    >>> similarities(["CCO"], ["OCC", "c1ccccc1"])
    tensor([[1., 0.]])
    """
    return torch.from_numpy(_kernel(_repeats(a), _repeats(b))).float()


def _repeats(smiles: Sequence[str]) -> scipy.sparse.csr_array:
    """A 1 for each fragment's first, second, ... occurrence, so that a dot product is Σ min."""
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    morgan = GetMorganGenerator(radius=2, fpSize=COLUMNS, includeChirality=True)
    rows: list[int] = []
    columns: list[int] = []
    for row, molecule in enumerate(map(leniently, smiles)):
        for fragment, count in morgan.GetCountFingerprint(molecule).GetNonzeroElements().items():
            own = range(fragment, COLUMNS * min(count, MOST_COUNT), COLUMNS)
            columns += own
            rows += [row] * len(own)
    shape = (len(smiles), COLUMNS * MOST_COUNT)
    return scipy.sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)


def _kernel(a: scipy.sparse.csr_array, b: scipy.sparse.csr_array) -> np.ndarray:
    both = (a @ b.T).toarray()
    return both / np.maximum(1, a.sum(1)[:, None] + b.sum(1) - both)


def gaussian_process_scores(
    dataset: Dataset, molecules: Tensor | Sequence[str] | None = None, *, seed: int = 0
) -> Tensor:
    """[molecules, targets or classes]: as `predict` gives them, but from a Gaussian process.

    It is fitted to the training part of `dataset`. `molecules` are numbers in the data set, or new
    SMILES; by default, all of the data set's. Classes are fitted as 0s and 1s, so their scores rank
    well, but are only rough probabilities. Of over 5,000 training molecules it takes that many, by
    `seed`.

    >>> gaussian_process_scores(load("bace").sample(200, 50, 50), ["CCO", "c1ccccc1"]).shape
    torch.Size([2, 1])
    """
    check_dataset(dataset)
    if not dataset.smiles:
        raise ValueError("The Gaussian process needs molecules with SMILES.")
    task = dataset.task
    rows = rows_to_fit(dataset, seed)
    known = _repeats([dataset.smiles[i] for i in rows.tolist()])
    y = dataset.labels[rows].double().numpy()
    if task.kind == "multiclass":
        y = np.eye(task.classes)[y[:, 0].astype(int)]
    means, weights = fitted(_kernel(known, known), np.log10(y) if task.log else y)

    asked = _as_smiles(dataset, molecules)
    pieces = (_repeats(asked[i : i + PIECE]) for i in range(0, max(1, len(asked)), PIECE))
    out = torch.from_numpy(np.vstack([means + _kernel(x, known) @ weights for x in pieces])).float()
    if task.kind == "regression":
        return 10**out if task.log else out
    if task.kind == "binary":
        return (4 * (out - 0.5)).sigmoid()  # about `out` itself near 0.5, and never beyond 0 or 1
    return out.clamp(min=1e-6) / out.clamp(min=1e-6).sum(1, keepdim=True)


def rows_to_fit(dataset: Dataset, seed: int) -> Tensor:
    rows = dataset.split["train"]
    rows = rows[(~dataset.labels[rows].isnan()).any(1)]
    return rows[torch.randperm(len(rows), generator=torch.Generator().manual_seed(seed))[:MAX_ROWS]]


def fitted(kernel: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each target's mean, and a weight for each molecule and target, which is 0 at a gap."""
    means = np.zeros(y.shape[1])
    weights = np.zeros_like(y)
    patterns, pattern_of = np.unique(~np.isnan(y.T), axis=0, return_inverse=True)
    for i, has in enumerate(patterns):  # targets with the same gaps are solved together
        if has.any():
            alike = np.flatnonzero(pattern_of == i)
            labels = y[np.ix_(has, alike)]
            means[alike] = labels.mean(0)
            noisy = kernel[np.ix_(has, has)] + NOISE * np.eye(has.sum())
            solved = scipy.linalg.solve(noisy, labels - means[alike], assume_a="pos")
            weights[np.ix_(has, alike)] = solved
    return means, weights


def _as_smiles(dataset: Dataset, molecules: Tensor | Sequence[str] | None) -> Sequence[str]:
    if molecules is None:
        return dataset.smiles
    if isinstance(molecules, Tensor):
        return [dataset.smiles[i] for i in molecules.tolist()]
    texts = [molecules] if isinstance(molecules, str) else list(molecules)
    found = read_smiles(texts, bool(dataset.reading and dataset.reading.strip_salts))
    for fault in found.faults.values():
        raise ValueError(fault)
    return found.smiles
