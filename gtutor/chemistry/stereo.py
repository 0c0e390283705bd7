"""Stereochemistry by the rules of Cahn, Ingold and Prelog, which do not depend on the spelling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rdkit.Chem import Atom, Bond, Mol

STEPS = 1_250_000  # about a second, after which a very symmetric molecule goes without labels
CATEGORIES = {"R": 1, "S": 2, "Z": 1, "E": 2}
NOT_TETRAHEDRAL = 4  # ogb's category for any other kind of centre


def r_or_s(molecule: Mol, atoms: Sequence[Atom]) -> list[int]:
    """A category for each atom, which is 0 if it is no specified centre."""
    from rdkit.Chem import Atom, ChiralType

    turns = (ChiralType.CHI_TETRAHEDRAL_CW, ChiralType.CHI_TETRAHEDRAL_CCW)
    labelled = _label(molecule)
    categories = [0] * len(atoms)
    for i, tag in enumerate(map(Atom.GetChiralTag, atoms)):
        if tag and tag not in turns:
            categories[i] = NOT_TETRAHEDRAL
        elif tag and labelled:
            categories[i] = _category(atoms[i])
    return categories


def z_or_e(molecule: Mol, bonds: Sequence[Bond]) -> list[int]:
    """The same for each bond. RDKit has Z and E at hand, unless it is set to say cis and trans."""
    from rdkit.Chem import Bond, BondStereo

    at_hand = {BondStereo.STEREONONE: 0, BondStereo.STEREOZ: 1, BondStereo.STEREOE: 2}
    found = list(map(Bond.GetStereo, bonds))
    if at_hand.keys() >= set(found):
        return [at_hand[stereo] for stereo in found]
    return list(map(_category, bonds)) if _label(molecule) else [0] * len(bonds)


def _label(molecule: Mol) -> bool:
    from rdkit.Chem import rdCIPLabeler

    try:
        rdCIPLabeler.AssignCIPLabels(molecule, maxRecursiveIterations=STEPS)
    except RuntimeError:
        return False
    return True


def _category(part: Atom | Bond) -> int:
    """Lower-case r and s, as in a ring whose sides differ only by stereochemistry, count too."""
    return CATEGORIES.get(part.GetProp("_CIPCode").upper(), 0) if part.HasProp("_CIPCode") else 0
