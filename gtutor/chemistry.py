"""SMILES strings to arrays, with the atom and bond features of the Open Graph Benchmark."""

import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gtutor.compat.guarded_ogb import import_ogb

if TYPE_CHECKING:
    from rdkit.Chem import Mol

FEATURISER = "ogb-1.3.6"
ATOM_SIZES = (119, 5, 12, 12, 10, 6, 6, 2, 2)  # the categories in each column of its features
BOND_SIZES = (5, 6, 2)
MAX_ATOMS = 1_000  # in a molecule of someone's table; scaffolds and encodings cost atoms³


class Arrays(NamedTuple):
    edges: np.ndarray  # [2, edges]; each bond is two edges, one after the other
    atoms: np.ndarray  # [atoms, 9]
    bonds: np.ndarray  # [edges, 3]


class Molecule(NamedTuple):
    arrays: Arrays
    canonical: str  # the same SMILES, however the molecule was written
    flat: str  # that, without stereochemistry
    scaffold: str


def parse(text: str, max_atoms: int | None = None) -> "Mol":
    """RDKit's molecule for a SMILES string, or a ValueError that says what is wrong with it."""
    from rdkit import Chem, rdBase

    if not isinstance(text, str):
        raise ValueError(f"A SMILES must be a string such as 'CCO', not {type(text).__name__}.")
    if not text.strip():
        raise ValueError("The SMILES is empty. Ethanol, for example, is 'CCO'.")
    text = text.strip()
    shown = repr(text if len(text) <= 200 else f"{text[:200]}...")
    if len(text.split()) > 1:  # RDKit would take the rest for a name, and read half a molecule
        raise ValueError(f"The SMILES {shown} has a space inside it. Remove the space.")
    if odd := re.search("[^!-~]", text):  # here too RDKit may just stop reading
        raise ValueError(f"The SMILES {shown} holds the character {odd[0]!r}. Remove it.")
    if (
        max_atoms
        and len(re.findall(r"\[[^][]*\]|[A-Zbcnops*]", re.sub(r"\[H\]", "", text))) > max_atoms
    ):
        raise ValueError(f"The molecule has more than the limit of {max_atoms:,} atoms.")
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(text)
        if molecule is not None:
            return molecule
        unchecked = Chem.MolFromSmiles(text, sanitize=False)
        problems = [] if unchecked is None else Chem.DetectChemistryProblems(unchecked)
    reason = problems[0].Message() if problems else "check its brackets, ring numbers and symbols"
    raise ValueError(f"RDKit cannot read the SMILES {shown}: {reason.strip().rstrip('.')}.")


def to_arrays(text: str, max_atoms: int | None = None) -> Arrays:
    """The edges and features of one molecule, without its hydrogens."""
    parse(text, max_atoms)  # smiles2graph crashes on a bad SMILES, and accepts an empty one
    return _featurise(text)


def _featurise(text: str) -> Arrays:
    from rdkit import rdBase

    with rdBase.BlockLogs():
        graph = import_ogb("ogb.utils.mol").smiles2graph(text.strip())
    return Arrays(graph["edge_index"], graph["node_feat"], graph["edge_feat"])


def describe(text: str) -> Molecule:
    """All that a data set needs of one molecule, in small types, since there may be a million."""
    from rdkit import Chem, rdBase

    molecule = parse(text, MAX_ATOMS)
    edges, atoms, bonds = _featurise(text)
    arrays = Arrays(edges.astype(np.int32), atoms.astype(np.uint8), bonds.astype(np.uint8))
    try:
        with rdBase.BlockLogs():
            canonical = Chem.MolToSmiles(molecule)
            plain = not re.search(r"[@/\\]|\[\d", canonical)
            flat = canonical if plain else Chem.MolToSmiles(molecule, isomericSmiles=False)
            return Molecule(arrays, canonical, flat, scaffold(molecule))
    except RuntimeError as error:
        raise ValueError(
            f"RDKit cannot find the scaffold: {' '.join(str(error).split())}"
        ) from None


def scaffold(molecule: "Mol") -> str:
    """The Bemis-Murcko scaffold: a molecule's rings and what links them; '' if it has none."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    return MurckoScaffold.MurckoScaffoldSmiles(mol=molecule, includeChirality=False)
