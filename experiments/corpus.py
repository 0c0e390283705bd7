"""The molecules that `gt-pretrained` learns from: ChEMBL's and ZINC's, and what those two lack.

The ChEMBL sample has no stereochemistry, so half of it gets a random one. Neither set has small
molecules, so pieces of theirs are added, some with a few hydrogens replaced.
"""

import random
from collections.abc import Sequence

from rdkit import Chem, rdBase
from rdkit.Chem.EnumerateStereoisomers import EnumerateStereoisomers, StereoEnumerationOptions

PIECES = 30_000
LARGEST_PIECE = 18  # atoms, before its last ring is completed
SUBSTITUENTS = {"C": 12, "Cl": 4, "O": 3, "F": 2, "Br": 1.5, "N": 1, "I": 0.5, "S": 0.5}


def with_random_stereo(smiles: str, draw: random.Random) -> str:
    options = StereoEnumerationOptions(maxIsomers=1, rand=draw)
    return Chem.MolToSmiles(next(EnumerateStereoisomers(Chem.MolFromSmiles(smiles), options)))


def piece_of(smiles: str, draw: random.Random) -> Chem.Mol:
    """A connected part, grown from a random atom. Only single bonds outside rings are cut."""
    molecule = Chem.MolFromSmiles(smiles)
    size = draw.randint(1, LARGEST_PIECE)
    kept = {draw.randrange(molecule.GetNumAtoms())}
    while True:
        bonds = [bond for i in sorted(kept) for bond in molecule.GetAtomWithIdx(i).GetBonds()]
        rim = [b for b in bonds if not {b.GetBeginAtomIdx(), b.GetEndAtomIdx()} <= kept]
        firm = [b for b in rim if b.IsInRing() or b.GetBondType() != Chem.BondType.SINGLE]
        if not rim or (len(kept) >= size and not firm):
            break
        for bond in firm or [draw.choice(rim)]:
            kept |= {bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()}
    piece = Chem.RWMol(molecule)
    Chem.Kekulize(piece, clearAromaticFlags=True)
    Chem.RemoveStereochemistry(piece)
    for i in reversed(range(piece.GetNumAtoms())):
        piece.GetAtomWithIdx(i).SetNoImplicit(False)
        piece.GetAtomWithIdx(i).SetNumExplicitHs(0)
        if i not in kept:
            piece.RemoveAtom(i)
    Chem.SanitizeMol(piece)
    return piece


def substituted(molecule: Chem.Mol, draw: random.Random) -> Chem.Mol:
    """With atoms in the place of up to six hydrogens on carbons. Half of the time, of one kind."""
    edited = Chem.RWMol(molecule)
    elements = draw.choices(list(SUBSTITUENTS), list(SUBSTITUENTS.values()), k=draw.randint(1, 6))
    for element in elements if draw.random() < 0.5 else elements[:1] * len(elements):
        free = [a.GetIdx() for a in edited.GetAtoms() if a.GetSymbol() == "C" and a.GetTotalNumHs()]
        if free:
            place = free[-1] if draw.random() < 0.5 else draw.choice(free)  # the last makes chains
            edited.AddBond(place, edited.AddAtom(Chem.Atom(element)), Chem.BondType.SINGLE)
            Chem.SanitizeMol(edited)
    return edited


def corpus(chembl: Sequence[str], zinc: Sequence[str]) -> list[str]:
    draw = random.Random(0)
    with rdBase.BlockLogs():
        whole = [with_random_stereo(x, draw) if draw.random() < 0.5 else x for x in chembl]
        pieces: set[str] = set()
        while len(pieces) < PIECES:
            piece = piece_of(draw.choice(chembl), draw)
            if piece.GetNumAtoms() <= 10 and draw.random() < 0.7:
                piece = substituted(piece, draw)
            if piece.GetNumAtoms() <= LARGEST_PIECE and not Chem.GetFormalCharge(piece):
                pieces.add(Chem.MolToSmiles(piece))
    return [*whole, *zinc, *sorted(pieces)]
