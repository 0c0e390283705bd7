"""One protein as a graph. Ships with gtutor."""

import pandas as pd
import torch

from gtutor.core.files import shipped
from gtutor.graph import Graph


def load_ubiquitin() -> Graph:
    """Ubiquitin (PDB entry 1UBI): its 76 amino acids, with edges between those within 6 Å.

    The graph has no features.

    >>> load_ubiquitin()
    Graph(nodes=76, edges=368)
    """
    table = pd.read_csv(shipped("data") / "ubiquitin.csv")
    places = torch.tensor(table[["x", "y", "z"]].to_numpy())
    src, dst = (torch.cdist(places, places) < 6).fill_diagonal_(False).nonzero().T
    return Graph(src, dst, len(places))
