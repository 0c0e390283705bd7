"""Which molecules share a Bemis-Murcko scaffold: their rings, and what links those.

RDKit's `MurckoScaffoldSmiles` is the definition, but takes as long as all the rest of the reading.
A split only asks which scaffolds are equal, so each gets a hash, by colour refinement. Scaffolds
that it cannot tell apart become one family, which keeps them on one side of the split.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gtutor.chemistry.features import Arrays

if TYPE_CHECKING:
    from rdkit.Chem import Mol

ROUNDS = 16
DOUBLE = 1  # among the types of bond
KEPT_COLUMNS = (
    0,
    2,
    3,
    7,
)  # element, degree, charge, aromatic: no loss of a side chain alters them


def scaffold_hashes(molecules: Sequence[Mol], arrays: Arrays) -> list[int]:
    """One for each molecule, and 0 if it has no ring. `arrays` has the atoms as written."""
    u, v = arrays.ends_among_all().T
    kind = arrays.bonds[:, 0].astype(np.uint64)
    inside = _in_scaffold(u, v, kind == DOUBLE, len(arrays.atoms))
    kept = inside[u] & inside[v]
    u, v, kind = u[kept], v[kept], kind[kept]

    colour = _ring_sizes(molecules, arrays)  # refinement alone takes two 5-rings for two 6-rings
    for column in KEPT_COLUMNS:
        colour = _scrambled(colour + arrays.atoms[:, column])
    for _ in range(ROUNDS):
        heard = colour.copy()
        np.add.at(heard, u, _scrambled(colour[v] + kind))
        np.add.at(heard, v, _scrambled(colour[u] + kind))
        colour = _scrambled(heard)
    return np.add.reduceat(colour * inside, arrays.first_atoms()).tolist()


def _in_scaffold(u: np.ndarray, v: np.ndarray, double: np.ndarray, atoms: int) -> np.ndarray:
    """Take off the chains, end by end. An atom on a double bond to what is left stays."""
    core = np.ones(atoms, bool)
    while True:
        alive = core[u] & core[v]
        degree = np.bincount(u[alive], minlength=atoms) + np.bincount(v[alive], minlength=atoms)
        if not (core & (degree < 2)).any():
            break
        core &= degree >= 2
    attached = double & (core[u] | core[v])
    core[u[attached]] = True
    core[v[attached]] = True
    return core


def _ring_sizes(molecules: Sequence[Mol], arrays: Arrays) -> np.ndarray:
    """[atoms]: the size of the smallest ring that each is in, or 0."""
    smallest = [0] * len(arrays.atoms)
    for molecule, first in zip(molecules, arrays.first_atoms().tolist(), strict=True):
        for ring in sorted(molecule.GetRingInfo().AtomRings(), key=len, reverse=True):
            for atom in ring:
                smallest[first + atom] = len(ring)
    return np.array(smallest, np.uint64) << np.uint64(8)


def _scrambled(x: np.ndarray) -> np.ndarray:
    x = (x + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)  # overflow is intended
    return x ^ (x >> np.uint64(29))
