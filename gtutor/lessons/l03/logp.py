"""The small model that runs in the page. It reads only what a page can compute without RDKit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch

from gtutor import chemistry
from gtutor.core.files import shipped
from gtutor.datasets import load_results
from gtutor.graph import Graph
from gtutor.models import Network
from gtutor.training import load_model

if TYPE_CHECKING:
    from rdkit.Chem import Mol

VALENCES = {"C": 4, "N": 3, "O": 2, "S": 2, "F": 1, "Cl": 1, "Br": 1}
MOST_ATOMS = 40
CHECKPOINT = shipped("data") / "checkpoints" / "logp.safetensors"

Bond = tuple[int, int, int]  # two atoms, and an order from 1 to 3


def as_graph(symbols: Sequence[str], bonds: Sequence[Bond]) -> Graph:
    """An atom's features are its element and its hydrogens. A bond's is its order, less one."""
    table = torch.tensor(bonds, dtype=torch.long).view(-1, 3)
    src = table[:, [0, 1]].flatten()
    dst = table[:, [1, 0]].flatten()
    orders = table[:, 2].repeat_interleave(2)
    elements = torch.tensor([list(VALENCES).index(symbol) for symbol in symbols])
    hydrogens = torch.tensor([VALENCES[symbol] for symbol in symbols]).index_add(0, dst, -orders)
    atoms = torch.stack([elements, hydrogens], dim=1)
    return Graph(src, dst, len(symbols), node_features=atoms, edge_features=orders[:, None] - 1)


def parts_of(molecule: "Mol") -> tuple[list[str], list[Bond]] | None:
    """Its symbols and bonds, with aromatic rings written out. None if the model cannot read it."""
    from rdkit import Chem

    molecule = Chem.Mol(molecule)
    Chem.Kekulize(molecule)
    atoms = list(molecule.GetAtoms())
    ordinary = all(
        atom.GetTotalValence() == VALENCES.get(atom.GetSymbol()) and not atom.GetFormalCharge()
        for atom in atoms
    )
    if not ordinary or len(atoms) > MOST_ATOMS or len(Chem.GetMolFrags(molecule)) != 1:
        return None
    bonds = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), int(bond.GetBondTypeAsDouble()))
        for bond in molecule.GetBonds()
    ]
    return [atom.GetSymbol() for atom in atoms], bonds


def from_smiles(text: str) -> Graph:
    if (parts := parts_of(chemistry.parse(text))) is None:
        raise ValueError(
            f"This model cannot read {text!r}. Give it one uncharged molecule of at most "
            f"{MOST_ATOMS} atoms, made of {', '.join(VALENCES)} at their lowest valences."
        )
    return as_graph(*parts)


def trained() -> Network:
    """`python -m experiments lesson03_logp` made it."""
    return load_model(CHECKPOINT)


def about() -> str:
    (run,) = load_results("lesson03_logp").itertuples()
    return (
        f"logP says how much a molecule prefers oil to water: 1 more is ten times as much. This "
        f"transformer has {run.parameters:,} weights, and runs in your browser. It learned a "
        f"formula's estimate of logP, not a measurement, from {run.molecules:,} pieces and "
        f"variants of drug-like molecules. On others of that kind it is off by {run.test:.2f} on "
        f"average, and on unusual ones it can be far off."
    )
