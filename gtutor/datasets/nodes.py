"""From one network's edges, features and classes to a Dataset whose examples are nodes."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.core.counts import as_indices
from gtutor.core.segments import sparse_matrix
from gtutor.datasets.dataset import Dataset
from gtutor.graph import Graph
from gtutor.task import Features, Task


def node_dataset(
    name: str,
    pairs: Tensor,
    features: Tensor | None,
    labels: Tensor,
    split: Mapping[str, Tensor],
    *,
    words: bool = True,
) -> Dataset:
    """Each of `pairs` [pairs, 2] becomes an edge each way, once; self-loops are dropped.

    `labels` [nodes] are class numbers, or NaN. With no `features`, they are made from the edges.
    `words` is as in `Features`.
    """
    n = len(labels)
    u, v = (
        as_indices("the edge list", ends, below=n) for ends in pairs[pairs[:, 0] != pairs[:, 1]].T
    )
    keys = torch.cat([u * n + v, v * n + u]).unique()
    graph = Graph(keys % n, keys // n, n, edge_features=keys.new_zeros(len(keys), 1))
    features = from_structure(graph) if features is None else features
    return Dataset(
        name,
        graph.replace(node_features=features),
        labels.float()[:, None],
        split,
        Features(name, (), (1,), real_columns=features.shape[1], words=words),
        Task("node", "multiclass", ("class",), "accuracy", int(labels.nan_to_num().max()) + 1),
    )


def from_structure(graph: Graph, columns: int = 64, rounds: int = 16) -> Tensor:
    """Fixed random numbers, averaged over neighbours, so that a community's nodes get like rows."""
    graph, n = graph.add_self_loops(), graph.num_nodes
    shares = 1 / graph.dst.bincount()[graph.dst].float()
    average = sparse_matrix(graph.dst, graph.src, shares, (n, n))
    x = torch.rand(n, columns, generator=torch.Generator().manual_seed(0)) - 0.5
    for _ in range(rounds):
        x = average @ x
    return F.normalize(x - x.mean(0), dim=1)
