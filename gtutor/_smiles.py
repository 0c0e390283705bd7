"""SMILES strings to arrays, with the atom and bond features of the Open Graph Benchmark."""

from typing import Any, NamedTuple

import numpy as np

from gtutor.compat._ogb import import_ogb

FEATURISER = "ogb-1.3.6"


class Arrays(NamedTuple):
    edges: np.ndarray  # [2, edges]; each bond is two edges, one after the other
    atoms: np.ndarray  # [atoms, 9]
    bonds: np.ndarray  # [edges, 3]


def feature_sizes() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The number of categories in each column of the atom and of the bond features."""
    features = import_ogb("ogb.utils.features")
    return tuple(features.get_atom_feature_dims()), tuple(features.get_bond_feature_dims())


def parse(text: str) -> Any:
    """RDKit's molecule for a SMILES string, or a ValueError that says what is wrong with it."""
    from rdkit import Chem, rdBase

    if not isinstance(text, str):
        raise ValueError(f"A SMILES must be a string such as 'CCO', not {type(text).__name__}.")
    if not text.strip():
        raise ValueError("The SMILES is empty. Ethanol, for example, is 'CCO'.")
    if len(text.split()) > 1:  # RDKit would take the rest for a name, and read half a molecule
        raise ValueError(f"The SMILES {text!r} has a space inside it. Remove the space.")
    with rdBase.BlockLogs():
        molecule = Chem.MolFromSmiles(text.strip())
        if molecule is not None:
            return molecule
        unchecked = Chem.MolFromSmiles(text.strip(), sanitize=False)
        problems = [] if unchecked is None else Chem.DetectChemistryProblems(unchecked)
    reason = problems[0].Message() if problems else "check its brackets, ring numbers and symbols"
    raise ValueError(f"RDKit cannot read the SMILES {text!r}: {reason.strip().rstrip('.')}.")


def to_arrays(text: str) -> Arrays:
    """The edges and features of one molecule, without its hydrogens."""
    from rdkit import rdBase

    parse(text)  # smiles2graph crashes on a bad SMILES, and accepts an empty one
    with rdBase.BlockLogs():
        graph = import_ogb("ogb.utils.mol").smiles2graph(text.strip())
    return Arrays(graph["edge_index"], graph["node_feat"], graph["edge_feat"])


def scaffold(text: str) -> str:
    """The Bemis-Murcko scaffold: a molecule's rings and what links them; '' if it has none."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    return MurckoScaffold.MurckoScaffoldSmiles(mol=parse(text), includeChirality=False)
