"""Made-up relatives of molecules: one of their side groups is replaced by another molecule's."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gtutor.chemistry.parsing import parse

if TYPE_CHECKING:
    from rdkit.Chem import Mol

FROM_A_RELATIVE = 0.7  # the share of the new groups that come from a similar molecule
TRIES = 3  # cuts of the giver, of which the group that is nearest in size is taken


def analogues(
    smiles: Sequence[str], relatives: Sequence[Sequence[int]], count: int, seed: int
) -> list[str]:
    """At most `count` SMILES. `relatives` has, for each molecule, the numbers of similar ones.

    >>> sorted(set(analogues(["Clc1ccccc1", "OC1CC1"], [[1], [0]], 20, seed=0)))
    ['ClC1CC1', 'Clc1ccccc1', 'OC1CC1', 'Oc1ccccc1']
    """
    from rdkit import Chem, rdBase

    draw = random.Random(seed)
    molecules = list(map(parse, smiles))
    by_isotope = Chem.MolzipParams()
    by_isotope.label = Chem.MolzipLabel.Isotope
    made = []
    with rdBase.BlockLogs():
        for _ in range(count):
            i = draw.randrange(len(molecules))
            givers = relatives[i] if draw.random() < FROM_A_RELATIVE else range(len(molecules))
            giver = molecules[draw.choice(givers)]
            own = _cut(molecules[i], draw)
            groups = [cut[1] for _ in range(TRIES) if (cut := _cut(giver, draw))]
            if own and groups:
                core, old = own
                misfits = [abs(group.GetNumAtoms() - old.GetNumAtoms()) for group in groups]
                new = groups[misfits.index(min(misfits))]
                made.append(Chem.MolToSmiles(Chem.molzip(core, new, by_isotope)))
    return made


def _cut(molecule: Mol, draw: random.Random) -> list[Mol]:
    """The larger and the smaller side of a random single bond outside the rings, or nothing."""
    from rdkit import Chem

    bonds = molecule.GetSubstructMatches(Chem.MolFromSmarts("[!#0]-!@[!#0]"))
    if not bonds:
        return []
    bond = molecule.GetBondBetweenAtoms(*draw.choice(bonds)).GetIdx()
    marked = Chem.FragmentOnBonds(molecule, [bond], dummyLabels=[(1, 1)])
    sides = Chem.GetMolFrags(marked, asMols=True, sanitizeFrags=False)
    return sorted(sides, key=lambda side: -side.GetNumAtoms()) if len(sides) == 2 else []
