"""From one network's edges, features and classes to a Dataset whose examples are nodes."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy.sparse import diags
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn import functional as F

from gtutor.core.counts import as_indices
from gtutor.datasets.dataset import Dataset
from gtutor.graph import Graph
from gtutor.links import matrix_of
from gtutor.task import Features, Task

STAND_INS = 64  # numbers for a node that has no features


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
    x = from_structure(graph) if features is None else features
    stand_ins = STAND_INS if features is None else 0
    return Dataset(
        name,
        graph.replace(node_features=x),
        labels.float()[:, None],
        split,
        Features(name, (), (1,), real_columns=x.shape[1], words=words, stand_ins=stand_ins),
        Task("node", "multiclass", ("class",), "accuracy", int(labels.nan_to_num().max()) + 1),
    )


def identities(ids: Iterable[object]) -> Tensor:
    """[nodes, STAND_INS] of -1 and 1, as good as random, that follow from each node's name."""
    hashes = pd.util.hash_array(np.array(list(map(str, ids)), dtype=object), categorize=False)
    bits = np.unpackbits(hashes.astype("<u8").view(np.uint8)).reshape(-1, STAND_INS)
    return torch.from_numpy(bits).float().mul_(2).sub_(1)


def without_stand_ins(x: Tensor, features: Features) -> tuple[Tensor, Features]:
    """The nodes' own numbers. The others were averaged over the edges, and so reveal them."""
    own = x.shape[1] - features.stand_ins
    return x[:, :own], replace(features, real_columns=own, stand_ins=0)


def from_structure(graph: Graph, x: Tensor | None = None, rounds: int = 16) -> Tensor:
    """Random numbers x, averaged over neighbours, so that a community's nodes get like rows."""
    a = matrix_of(graph.add_self_loops())
    average = diags(1 / np.asarray(a.sum(1)).ravel()) @ a
    if x is None:
        x = torch.rand(a.shape[0], STAND_INS, generator=torch.Generator().manual_seed(0)) - 0.5
    for _ in range(rounds):
        x = torch.from_numpy(average @ x.numpy())
    # By now a component's rows differ very little, and one lone node would decide the mean of all.
    _, component = connected_components(a, directed=False)
    largest = torch.from_numpy(component == np.bincount(component).argmax())
    return F.normalize(x - x[largest].mean(0), dim=1)
