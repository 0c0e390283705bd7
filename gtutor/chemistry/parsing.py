"""From a SMILES to RDKit's molecule, or to a message that says what is wrong with it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rdkit.Chem import Mol

MAX_ATOMS = 1_000  # in a molecule of someone's table; encodings cost atoms³
# What CXSMILES adds after a SMILES, as in "C[C@H](N)CC |&1:1|" for a racemate.
CX_BLOCK = re.compile(r" \|(?:[$(]|\^\d:|&\d+:|[A-Za-z][\w.]{0,8}:|r(?=[,|]))[^|]*\|")
MIXTURE = re.compile(r"[|,][&o]\d+:")  # in such a block: these centres have no one configuration
_ISOTOPE = re.compile(r"(?<=\[)\d+")
_MAP_NUMBER = re.compile(r":\d+(?=])")


def parse(text: str, max_atoms: int | None = None) -> Mol:
    """RDKit's molecule for a SMILES or CXSMILES `text`, with no hydrogens, isotopes or map numbers.

    Those go before RDKit reads it, or they would keep a hydrogen, and rank a stereocentre's groups.
    A text that cannot be read raises a ValueError that says why. So does one of over `max_atoms`
    atoms, if that is given.

    >>> [atom.GetSymbol() for atom in parse("[2H]OC").GetAtoms()]
    ['O', 'C']
    """
    return _parse(_MAP_NUMBER.sub("", _ISOTOPE.sub("", ordinary(text, max_atoms))), max_atoms)


def ordinary(text: str, max_atoms: int | None = None) -> str:
    """A SMILES `text` as it is, and for a CXSMILES an ordinary one.

    A CXSMILES has notes between bars at its end. Only that is parsed, with `max_atoms` as for
    `parse`.

    >>> ordinary("C[C@H](N)CC |&1:1|")  # a mixture of both mirror images loses its @
    'CC(N)CC'
    """
    if not isinstance(text, str):
        raise ValueError(f"A SMILES must be a string such as 'CCO', not {type(text).__name__}.")
    text = text.strip()
    return plain_smiles(_parse(text, max_atoms)) if CX_BLOCK.search(text) else text


def _parse(text: str, max_atoms: int | None) -> Mol:
    from rdkit import Chem, rdBase

    _check_text(CX_BLOCK.sub("", text), max_atoms)
    with rdBase.BlockLogs():
        if (molecule := Chem.MolFromSmiles(text)) is not None:
            return molecule
        reason = first_problem(Chem.MolFromSmiles(text, sanitize=False))
    reason = reason or "check its brackets, ring numbers and symbols"
    raise ValueError(f"RDKit cannot read the SMILES {_shown(text)}: {reason}.")


def _check_text(smiles: str, max_atoms: int | None) -> None:
    if not smiles:
        raise ValueError("The SMILES is empty. Ethanol, for example, is 'CCO'.")
    if len(smiles.split()) > 1:  # RDKit would take the rest for a name, and read half a molecule
        raise ValueError(f"The SMILES {_shown(smiles)} has a space inside it. Remove the space.")
    if odd := re.search("[^!-~]", smiles):  # here too RDKit may just stop reading
        raise ValueError(f"The SMILES {_shown(smiles)} holds the character {odd[0]!r}. Remove it.")
    if max_atoms and len(smiles) > max_atoms:
        atoms = re.findall(r"\[[^][]*\]|[A-Zbcnops*]", smiles.replace("[H]", ""))
        if len(atoms) > max_atoms:
            raise ValueError(f"The molecule has more than the limit of {max_atoms:,} atoms.")


def _shown(text: str) -> str:
    return repr(text if len(text) <= 200 else f"{text[:200]}...")


def first_problem(unchecked: Mol | None) -> str:
    """What RDKit holds against a molecule that was read with `sanitize=False`, if it can say."""
    from rdkit import Chem

    problems = [] if unchecked is None else Chem.DetectChemistryProblems(unchecked)
    return problems[0].Message().strip().rstrip(".") if problems else ""


def plain_smiles(molecule: Mol) -> str:
    """A SMILES for a molecule from a richer format.

    A racemate may be drawn as either of its mirror images. So a centre that is marked as mixed, or
    as only relative to others, is left unspecified.
    """
    from rdkit import Chem

    editable = Chem.RWMol(molecule)
    for group in molecule.GetStereoGroups():
        if group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE:
            for atom in group.GetAtoms():
                editable.GetAtomWithIdx(atom.GetIdx()).SetChiralTag(Chem.CHI_UNSPECIFIED)
    editable.SetStereoGroups([])
    return Chem.MolToSmiles(editable, canonical=False)


def without_stereo(text: str) -> str:
    """A canonical SMILES that the molecule shares with its stereoisomers."""
    from rdkit import Chem

    return Chem.MolToSmiles(parse(text), isomericSmiles=False)


def difference(written: list[str], read: list[str]) -> str:
    """What sets apart molecules that have one graph, or "". `read` may be without salts."""
    if len(set(written)) == 1:
        return ""
    if written != read and len(set(map(without_stereo, written))) > len(
        set(map(without_stereo, read))
    ):
        return "salts and charges, which are stripped"
    if any(map(_ISOTOPE.search, written)):
        return "isotopes, which the features lack"
    from rdkit import Chem

    is_one = len({Chem.MolToSmiles(parse(text)) for text in read}) == 1
    return "" if is_one and not any(map(MIXTURE.search, written)) else "stereo marks that are lost"
