"""Molecules with no labels, and the computed targets that pre-training fits in their place."""

import hashlib
import io
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from gtutor.chemistry import Arrays
from gtutor.chemistry.computed import BITS, descriptors, with_targets
from gtutor.core.files import write_whole
from gtutor.datasets.catalogue import is_table, load
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.molecules import molecule_features
from gtutor.datasets.packed import pack
from gtutor.datasets.reading.columns import read_table
from gtutor.graph import Graph
from gtutor.task import Features, Task

FORMAT_VERSION = 1  # of a stored piece
PIECE = 500  # molecules that one process works on at a time
MOST_PROCESSES = 8
FEWEST = 20  # molecules
MOST_HELD_OUT = 2_000
FURTHEST = 6  # spreads from the mean, so that one odd molecule cannot decide the loss

Source = str | Path | Dataset | Sequence[str]
Piece = dict[str, np.ndarray]  # as `with_targets` gives it


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Molecules with no labels, from `read_corpus`. `build_model` takes it in place of a `Dataset`.

    >>> corpus = read_corpus(["C" * n + "O" for n in range(20)])
    >>> corpus.task.targets[0], round(float(corpus.descriptors[0, 0]))  # of water
    ('MolWt', 18)
    """

    graph: Graph  #: all the molecules, in one batch
    descriptors: np.ndarray  #: [molecules, descriptors], in their own units; NaN for none
    bits: np.ndarray  #: [molecules, 256], the 2,048 bits of each fingerprint, packed into bytes
    mean: np.ndarray  #: [descriptors], the mean of each in the training part
    std: np.ndarray  #: [descriptors], the standard deviation of each in the training part
    #: the molecules' numbers for "train" and "valid", without later copies
    split: dict[str, Tensor]
    features: Features  #: what a model reads, as for any molecules
    task: Task  #: a regression, with a target for each descriptor and each bit
    skipped: tuple[str, ...]  #: where each faulty molecule is, and what is wrong with it
    digest: str  #: a hash, the same for the same molecules in the same order

    def __len__(self) -> int:
        return sum(map(len, self.split.values()))

    def __repr__(self) -> str:
        return f"Corpus(molecules={len(self)}, descriptors={len(self.mean)}, bits={BITS})"

    def targets(self, ids: Tensor) -> Tensor:
        """[ids, descriptors + 2048]: what `pretrain` fits, for the molecules numbered `ids`.

        The standardised descriptors come first, and then the fingerprint's 0s and 1s.
        """
        rows = ids.numpy()
        numbers = np.nan_to_num((self.descriptors[rows] - self.mean) / self.std)
        bits = np.unpackbits(self.bits[rows], axis=1)
        return torch.from_numpy(np.hstack([numbers.clip(-FURTHEST, FURTHEST), bits])).float()


def read_corpus(*sources: Source, cache: Path | None = None, **options: str | None) -> Corpus:
    """A `Corpus` with each molecule's descriptors and fingerprint, at a few milliseconds each.

    Args:
        sources: each is a file of molecules, a data set or its name, or a list of SMILES.
        cache: a folder that keeps what has been computed, for a later call.
        options: `smiles`, `encoding` and `sheet`, as for `read_molecules`.

    >>> corpus = read_corpus(["C" * n + "O" for n in range(30)])
    >>> len(corpus), corpus.task.targets[0], corpus.task.targets[-1]
    (30, 'MolWt', 'bit 2047')
    """
    named = [_listed(source, options) for source in sources]
    texts = [text for _, _, own in named for text in own]
    pieces = _computed([texts[i : i + PIECE] for i in range(0, len(texts), PIECE)], cache)
    places = (f"{name} {number}" for name, numbers, _ in named for number in numbers)
    faults = (fault for piece in pieces for fault in piece.pop("faults"))
    skipped = [f"{place}: {why}" for place, why in zip(places, faults, strict=True) if why]
    pieces = [piece for piece in pieces if piece]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([piece.pop(name) for piece in pieces] or [np.empty(0)])

    identities = joined("identities")
    distinct = np.sort(np.unique(identities, return_index=True)[1])
    if len(distinct) < FEWEST:
        raise ValueError(
            f"Pre-training needs at least {FEWEST} different molecules, and found {len(distinct)}. "
            f"Give files of molecules, or a list of SMILES. {''.join(skipped[:1])}".strip()
        )
    order = torch.from_numpy(np.random.default_rng(0).permutation(distinct))
    held_out = min(MOST_HELD_OUT, len(order) // FEWEST)
    split = {"train": order[held_out:], "valid": order[:held_out]}
    numbers = joined("descriptors")
    sample = np.ma.masked_invalid(numbers[split["train"][:100_000].numpy()].astype(np.float32))
    std = sample.std(0).filled(0)
    names = (*descriptors(), *(f"bit {i}" for i in range(BITS)))
    return Corpus(
        graph=pack([Arrays(*(piece.pop(name) for name in Arrays._fields)) for piece in pieces]),
        descriptors=numbers,
        bits=joined("bits"),
        mean=sample.mean(0).filled(0),
        std=np.where(std > 0, std, 1),
        split=split,
        features=molecule_features(),
        task=Task("graph", "regression", names, "mae"),
        skipped=tuple(skipped),
        digest=hashlib.sha256(identities.tobytes()).hexdigest(),
    )


def _listed(source: Source, options: dict[str, str | None]) -> tuple[str, Sequence[int], list[str]]:
    """What a message calls a place in this source, and each molecule's place and SMILES."""
    if isinstance(source, str | Path) and is_table(source):
        table = read_table(Path(source).expanduser(), **options)
        rows = [(row.line, row.cells[table.smiles]) for row in table.rows()]
        return f"{source}, line", [line for line, _ in rows], [text for _, text in rows]
    found = load(str(source)) if isinstance(source, str | Path) else source
    if isinstance(found, Dataset) and not found.smiles:
        raise ValueError(f"{found.name} has no SMILES, and the targets are computed from those.")
    texts = list(found.smiles if isinstance(found, Dataset) else found)
    return "molecule", range(len(texts)), texts


def _computed(pieces: list[list[str]], cache: Path | None) -> list[Piece]:
    import joblib
    import rdkit

    paths = {}
    if cache:
        cache.mkdir(exist_ok=True)
        for i, texts in enumerate(pieces):
            digest = hashlib.sha256(repr((FORMAT_VERSION, rdkit.__version__, texts)).encode())
            paths[i] = cache / f"targets-{digest.hexdigest()[:32]}.npz"
    # Under torchrun each process starts with its own share, and then finds the others' stored.
    rank, processes = (int(os.environ.get(name, 1)) for name in ("RANK", "WORLD_SIZE"))
    waiting = iter(sorted(range(len(pieces)), key=lambda i: (i - rank) % processes))
    cores = max(1, min(MOST_PROCESSES, torch.get_num_threads(), len(pieces) // 4))
    done: dict[int, Piece] = {}
    quiet = len(pieces) < 20 or rank % processes > 0
    with (
        joblib.Parallel(cores) as parallel,
        tqdm(desc="computing targets", total=sum(map(len, pieces)), disable=quiet) as bar,
    ):
        while some := list(islice(waiting, 4 * cores)):
            new = [i for i in some if not (paths and paths[i].exists())]
            results = parallel(joblib.delayed(with_targets)(pieces[i]) for i in new)
            for i, result in zip(new, results, strict=True):
                done[i] = result
                if paths:
                    np.savez(content := io.BytesIO(), **result)
                    write_whole(paths[i], content.getvalue())
            for i in set(some) - set(new):
                with np.load(paths[i]) as stored:
                    done[i] = dict(stored)
            bar.update(sum(len(pieces[i]) for i in some))
    return [done[i] for i in range(len(pieces))]
