"""One order of the atoms for all the spellings of a molecule."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gtutor.chemistry.features import Arrays

if TYPE_CHECKING:
    from rdkit.Chem import Mol


def in_canonical_order(molecules: Sequence[Mol], smiles: Sequence[str], arrays: Arrays) -> Arrays:
    """Atoms in the order of RDKit's canonical ranks, and bonds sorted by their ends."""
    first = arrays.first_atoms()
    ends = arrays.ends_among_all()
    stereo = arrays.atoms[:, 1].astype(np.int64)  # R or S; and Z or E, at both ends of its bond
    np.add.at(stereo, ends, 8 * arrays.bonds[:, 1:2].astype(np.int64))
    marks = np.split(stereo, first[1:])
    ranks = np.concatenate(list(map(_ranks, molecules, smiles, marks)))
    new = ranks + first.repeat(arrays.sizes)  # the new number of each atom

    ends = np.sort(new[ends], axis=1)
    bonds = np.lexsort((ends[:, 1], ends[:, 0]))
    within = ends[bonds] - first.repeat(arrays.counts)[:, None]
    return arrays._replace(
        atoms=arrays.atoms[new.argsort()], bonds=arrays.bonds[bonds], ends=within.astype(np.int32)
    )


def _ranks(molecule: Mol, smiles: str, marks: np.ndarray) -> list[int]:
    """Left to itself, RDKit ranks the atoms of inositol by their spelling, and confuses two
    separate rings. So it gets our stereo marks and each part's size, as the atoms' map numbers.
    """
    from rdkit import Chem

    if "." in smiles:
        for part in Chem.GetMolFrags(molecule):
            marks[list(part)] += 64 * len(part)
    for atom in marks.nonzero()[0].tolist():
        molecule.GetAtomWithIdx(atom).SetAtomMapNum(int(marks[atom]))
    return list(Chem.CanonicalRankAtoms(molecule, includeChirality=False, includeIsotopes=False))


def identities(arrays: Arrays) -> list[bytes]:
    """For molecules in canonical order: a digest of each, which its other spellings share."""
    atoms = np.split(arrays.atoms, arrays.sizes.cumsum()[:-1])
    bonds = np.split(np.hstack([arrays.ends, arrays.bonds]), arrays.counts.cumsum()[:-1])
    return [
        hashlib.blake2b(a.tobytes() + b.tobytes(), digest_size=12).digest()
        for a, b in zip(atoms, bonds, strict=True)
    ]
