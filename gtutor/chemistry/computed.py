"""What RDKit can compute of any molecule: the targets of pre-training, which need no experiment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from gtutor.chemistry.canonical import identities, in_canonical_order
from gtutor.chemistry.features import featurise
from gtutor.chemistry.parsing import MAX_ATOMS, ordinary, parse

if TYPE_CHECKING:
    from rdkit.Chem import Mol

BITS = 2048
MOST_REPEATS = 8  # of one fragment, that get a bit each
SLOW = ("Ipc", "BCUT2D", "EStateIndex", "qed", "BertzCT", "SPS", "Chi4")  # four fifths of the time


@cache
def descriptors() -> dict[str, Callable[[Mol], float]]:
    """RDKit's list, such as MolWt, MolLogP and TPSA, without the slowest families."""
    from rdkit.Chem import Descriptors

    listed = Descriptors.descList  # type: ignore[attr-defined]
    return {name: f for name, f in listed if not any(family in name for family in SLOW)}


def counted_bits(molecule: Mol) -> np.ndarray:
    """[BITS]: a Morgan fingerprint of radius 2, with chirality, and a bit for each repeat.

    >>> [int(counted_bits(parse("C" * n)).sum()) for n in (8, 9)]  # they have the same fragments
    [22, 25]
    """
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    counts = GetMorganGenerator(radius=2, includeChirality=True).GetSparseCountFingerprint(molecule)
    bits = np.zeros(BITS, dtype=bool)
    for fragment, count in counts.GetNonzeroElements().items():
        for repeat in range(min(count, MOST_REPEATS)):
            bits[(fragment + 997 * repeat) % BITS] = True
    return bits


def with_targets(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """The molecules' `Arrays`, `identities`, `descriptors` and packed `bits`, in little memory.

    `faults` has an entry for each text: why it is left out, or "".
    """
    from rdkit import rdBase

    molecules, smiles, faults = [], [], []
    for text in texts:
        try:
            molecules.append(parse(plain := ordinary(text, MAX_ATOMS), MAX_ATOMS))
            smiles.append(plain)
            faults.append("")
        except ValueError as error:
            faults.append(str(error))
    if not molecules:
        return {"faults": np.array(faults)}
    with rdBase.BlockLogs():
        numbers = np.array([[f(each) for f in descriptors().values()] for each in molecules])
        bits = np.packbits([counted_bits(each) for each in molecules], axis=1)
    numbers[~np.isfinite(numbers)] = np.nan
    largest = np.finfo(np.float16).max  # three digits are enough, and there may be a million rows
    arrays = in_canonical_order(molecules, smiles, featurise(molecules, smiles))
    return arrays._asdict() | {
        "identities": np.array([identity.hex() for identity in identities(arrays)], dtype=bytes),
        "descriptors": numbers.clip(-largest, largest).astype(np.float16),
        "bits": bits,
        "faults": np.array(faults),
    }
