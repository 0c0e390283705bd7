"""Data sets from the TU Dortmund collection (Morris et al. 2020): small graphs, two classes."""

from functools import partial
from pathlib import Path

import pandas as pd
import torch
from torch import Tensor

from gtutor.datasets.dataset import Dataset, random_split
from gtutor.datasets.download import Source
from gtutor.graph import Graph
from gtutor.task import Features, Task


def read_tu(name: str, counts: tuple[int, int, int], labelled_edges: bool, folder: Path) -> Dataset:
    """`counts` are the graphs, nodes and edges that a whole copy has.

    Node and edge labels become the features. Any continuous attributes are not read.
    """
    graphs, nodes, edges = counts

    def numbers(part: str, *shape: int) -> Tensor:
        table = pd.read_csv(folder / f"{name}_{part}.txt", header=None, dtype="int64")
        if table.shape != shape:
            raise ValueError(f"{name}_{part}.txt has (rows, columns) {table.shape}, not {shape}")
        return torch.tensor(table.to_numpy())

    def categories(part: str, rows: int) -> Tensor:
        """Some sets count their labels from 0, some from 1, and some use -1 and 1."""
        return numbers(part, rows, 1).unique(return_inverse=True)[1]

    owner = numbers("graph_indicator", nodes, 1)[:, 0] - 1  # the files count from 1
    if (owner.diff() < 0).any():
        raise ValueError(f"{name}_graph_indicator.txt does not list the graphs in order")
    src, dst = numbers("A", edges, 2).T - 1
    node_features = categories("node_labels", nodes)
    labels = categories("graph_labels", graphs)
    edge_features = categories("edge_labels", edges) if labelled_edges else src.new_zeros(edges, 1)
    if labels.max() != 1:
        raise ValueError(f"{name}_graph_labels.txt has {int(labels.max()) + 1} classes, not 2")
    graph = Graph(
        src,
        dst,
        nodes,
        node_features=node_features,
        edge_features=edge_features,
        sizes=owner.bincount(minlength=graphs),
    )
    sizes = (int(node_features.max()) + 1,), (int(edge_features.max()) + 1,)
    task = Task("graph", "binary", ("class",), "accuracy")
    features = Features(f"tu-{name}", *sizes)
    return Dataset(name.lower(), graph, labels.float(), random_split(graphs), features, task)


def _source(name: str, counts: tuple[int, int, int], *, labelled_edges: bool) -> Source:
    parts = ["A", "graph_indicator", "graph_labels", "node_labels"]
    if labelled_edges:
        parts.append("edge_labels")
    return Source(
        name=name.lower(),
        folder=name,
        url=f"https://www.chrsmrrs.com/graphkerneldatasets/{name}.zip",
        folder_in_archive=name,
        files=tuple(f"{name}_{part}.txt" for part in parts),
        read=partial(read_tu, name, counts, labelled_edges),
    )


TU = [
    _source("MUTAG", (188, 3_371, 7_442), labelled_edges=True),
    _source("COX2_MD", (303, 7_962, 203_084), labelled_edges=True),
    _source("PROTEINS", (1_113, 43_471, 162_088), labelled_edges=False),
    _source("NCI1", (4_110, 122_747, 265_506), labelled_edges=False),
]
