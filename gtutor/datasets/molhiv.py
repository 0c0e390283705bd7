"""ogbg-molhiv: 41,127 molecules, and whether each inhibits HIV.

We read ogb's raw files ourselves. Its own class asks questions on standard input, writes beside
the data, and keeps a pickle that torch 2.6 and later refuse to load.
"""

from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from gtutor.datasets.dataset import Dataset
from gtutor.datasets.download import Source
from gtutor.datasets.molecules import molecule_features
from gtutor.graph import Graph
from gtutor.task import Task

# Each file's rows and columns, by which a download is verified.
SHAPES = {
    "raw/num-node-list.csv.gz": (41_127, 1),
    "raw/num-edge-list.csv.gz": (41_127, 1),
    "raw/graph-label.csv.gz": (41_127, 1),
    "raw/node-feat.csv.gz": (1_049_163, 9),
    "raw/edge.csv.gz": (1_129_688, 2),
    "raw/edge-feat.csv.gz": (1_129_688, 3),
    "split/scaffold/train.csv.gz": (32_901, 1),
    "split/scaffold/valid.csv.gz": (4_113, 1),
    "split/scaffold/test.csv.gz": (4_113, 1),
}
SMILES_FILE = "mapping/mol.csv.gz"


def read_molhiv(folder: Path) -> Dataset:
    def numbers(name: str) -> Tensor:
        table = pd.read_csv(folder / name, header=None, dtype="int64")
        if table.shape != SHAPES[name]:
            raise ValueError(f"{name} has (rows, columns) {table.shape}, not {SHAPES[name]}")
        return torch.tensor(table.to_numpy()).contiguous()

    sizes = numbers("raw/num-node-list.csv.gz")[:, 0]
    bond_counts = numbers("raw/num-edge-list.csv.gz")[:, 0]
    # The files list each bond once, and number the atoms from 0 in each molecule.
    first_atom = (sizes.cumsum(0) - sizes).repeat_interleave(bond_counts)
    bonds = numbers("raw/edge.csv.gz") + first_atom[:, None]
    graph = Graph(
        bonds.flatten(),
        bonds.flip(1).flatten(),
        int(sizes.sum()),
        node_features=numbers("raw/node-feat.csv.gz"),
        edge_features=numbers("raw/edge-feat.csv.gz").repeat_interleave(2, dim=0),
        sizes=sizes,
    )
    smiles = tuple(pd.read_csv(folder / SMILES_FILE, usecols=["smiles"])["smiles"])
    if len(smiles) != len(sizes):
        raise ValueError(f"{SMILES_FILE} has {len(smiles)} rows, not {len(sizes)}")
    return Dataset(
        "molhiv",
        graph,
        numbers("raw/graph-label.csv.gz").float(),
        {p: numbers(f"split/scaffold/{p}.csv.gz")[:, 0] for p in ("train", "valid", "test")},
        molecule_features(),
        Task("graph", "binary", ("HIV_active",), "roc_auc"),
        smiles,
    )


MOLHIV = Source(
    name="molhiv",
    folder="ogbg_molhiv",
    url="http://snap.stanford.edu/ogb/data/graphproppred/csv_mol_download/hiv.zip",
    folder_in_archive="hiv",
    files=(*SHAPES, SMILES_FILE),
    read=read_molhiv,
)
