"""From SMILES to arrays, with the atom and bond features of the Open Graph Benchmark."""

from gtutor.chemistry.features import ATOM_SIZES, BOND_SIZES, FEATURISER, Arrays, featurise
from gtutor.chemistry.parsing import MAX_ATOMS, ordinary, parse

__all__ = [
    "ATOM_SIZES",
    "BOND_SIZES",
    "FEATURISER",
    "MAX_ATOMS",
    "Arrays",
    "featurise",
    "ordinary",
    "parse",
]
