"""ogb's features, for many molecules at once. Tests hold them equal to its `smiles2graph`.

One column differs. ogb's chirality says how a centre's neighbours turn in the order in which they
were written, so two spellings of one molecule get different tags. Ours says whether it is R or S.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gtutor.chemistry.stereo import r_or_s, z_or_e

if TYPE_CHECKING:
    from rdkit.Chem import Mol

FEATURISER = "ogb-1.3.6"
# The categories in each column. An atom has its element, chirality, degree, charge, hydrogens,
# radical electrons and hybridisation, and whether it is aromatic and in a ring.
ATOM_SIZES = (119, 5, 12, 12, 10, 6, 6, 2, 2)
BOND_SIZES = (5, 6, 2)  # its type, its stereochemistry, and whether it is conjugated


class Arrays(NamedTuple):
    """Molecules side by side, as `featurise` gives them: in small types, to fit a million.

    >>> arrays = featurise([parse("CO"), parse("CCN")], ["CO", "CCN"])
    >>> arrays.ends.tolist()
    [[0, 1], [0, 1], [1, 2]]
    >>> arrays.ends_among_all().tolist()
    [[0, 1], [2, 3], [3, 4]]
    """

    sizes: np.ndarray  #: [molecules], the number of atoms in each
    counts: np.ndarray  #: [molecules], the number of bonds in each
    atoms: np.ndarray  #: [atoms, 9], the categories of `ATOM_SIZES`
    bonds: np.ndarray  #: [bonds, 3], the categories of `BOND_SIZES`
    ends: np.ndarray  #: [bonds, 2], each bond's atoms, numbered within their molecule

    def first_atoms(self) -> np.ndarray:
        """[molecules]: the row of `atoms` at which each molecule starts."""
        return self.sizes.cumsum() - self.sizes

    def ends_among_all(self) -> np.ndarray:
        """[bonds, 2]: each bond's atoms, as rows of `atoms`."""
        return self.ends + self.first_atoms().repeat(self.counts)[:, None]


def featurise(molecules: Sequence[Mol], smiles: Sequence[str]) -> Arrays:
    """The `Arrays` of `molecules` from `parse`. Atoms and bonds keep their order.

    `smiles` has each molecule's text, which only says where to look for stereochemistry.

    >>> featurise([parse("CCO")], ["CCO"]).atoms[:, 0].tolist()  # the atomic numbers, less 1
    [5, 5, 7]
    """
    from rdkit.Chem import Atom, Bond

    # Asking RDKit is the slow part, so it is done with `map`, and the rest for all atoms at once.
    asked = [Atom.GetAtomicNum, Atom.GetTotalDegree, Atom.GetFormalCharge, Atom.GetTotalNumHs]
    asked += [Atom.GetNumRadicalElectrons, Atom.GetHybridization, Atom.GetIsAromatic, Atom.IsInRing]
    of_atoms: dict[Callable, list[int]] = {question: [] for question in asked}
    asked = [Bond.GetBeginAtomIdx, Bond.GetEndAtomIdx, Bond.GetBondType, Bond.GetIsConjugated]
    of_bonds: dict[Callable, list[int]] = {question: [] for question in asked}
    chirality: list[int] = []
    geometry: list[int] = []
    for molecule, text in zip(molecules, smiles, strict=True):
        atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
        bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
        for question, answers in of_atoms.items():
            answers += map(question, atoms)
        for question, answers in of_bonds.items():
            answers += map(question, bonds)
        # In this order, since naming the centres rewrites the bonds' labels too.
        slashes = "/" in text or "\\" in text
        geometry += z_or_e(molecule, bonds) if slashes else [0] * len(bonds)
        chirality += r_or_s(molecule, atoms) if "@" in text else [0] * len(atoms)

    begin, end, kind, conjugated = map(_array, of_bonds.values())
    return Arrays(
        np.array([molecule.GetNumAtoms() for molecule in molecules], np.int64),
        np.array([molecule.GetNumBonds() for molecule in molecules], np.int64),
        _atom_features(_array(chirality), *map(_array, of_atoms.values())),
        _bond_features(kind, _array(geometry), conjugated),
        np.stack([begin, end], axis=1),
    )


def _array(values: list[int]) -> np.ndarray:
    return np.fromiter(values, np.int32, len(values))


def _place(values: np.ndarray, listed: Sequence[int]) -> np.ndarray:
    """Each value's place in a sorted list, or the one after its end, which means "other"."""
    return np.where(np.isin(values, listed), np.searchsorted(listed, values), len(listed))


def _atom_features(*answers: np.ndarray) -> np.ndarray:
    from rdkit.Chem import HybridizationType as Hybrid

    chirality, element, degree, charge, hydrogens, radicals, hybrid, aromatic, in_ring = answers
    columns = [
        _place(element, range(1, 119)),
        chirality,
        _place(degree, range(11)),
        _place(charge, range(-5, 6)),
        _place(hydrogens, range(9)),
        _place(radicals, range(5)),
        _place(hybrid, [Hybrid.SP, Hybrid.SP2, Hybrid.SP3, Hybrid.SP3D, Hybrid.SP3D2]),
        aromatic,
        in_ring,
    ]
    return np.stack(columns, axis=1).astype(np.uint8)


def _bond_features(kind: np.ndarray, geometry: np.ndarray, conjugated: np.ndarray) -> np.ndarray:
    from rdkit.Chem import BondType as Type

    kind = _place(kind, [Type.SINGLE, Type.DOUBLE, Type.TRIPLE, Type.AROMATIC])
    return np.stack([kind, geometry, conjugated], axis=1).astype(np.uint8)
