"""Someone's own networkx graph, as a node task."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gtutor.datasets.dataset import Dataset
from gtutor.datasets.nodes import node_dataset
from gtutor.datasets.values import MANY_COLUMNS, class_numbers, class_texts, mean_and_std
from gtutor.graph import Graph

if TYPE_CHECKING:
    import networkx

MAX_IDENTITY = 5_000  # nodes; their one-hot features are a dense matrix


def from_networkx(
    g: networkx.Graph, label: str, *, features: Sequence[str] = (), seed: int = 0
) -> Dataset:
    """Predict the class in each node's attribute `label`, which some nodes may lack.

    `features` names attributes that hold a number or a vector, which are standardised. With none,
    each node gets a vector of its own to learn. Edges run both ways. The labelled nodes are split
    50 / 20 / 30 at random.

    >>> import networkx
    >>> from_networkx(networkx.karate_club_graph(), "club").task.class_names
    ('Mr. Hi', 'Officer')
    """
    graph = Graph.from_networkx(g)
    texts = class_texts([about.get(label) for _, about in g.nodes(data=True)])
    names = sorted({text for text in texts if text is not None})
    labelled = torch.tensor([i for i, text in enumerate(texts) if text is not None])
    if not 2 <= len(names) <= len(labelled) / 2 or len(labelled) < 5:
        raise ValueError(
            f"The attribute {label!r} has {len(names)} values on {len(labelled)} nodes. Give one "
            f"with at least two classes, each on several nodes."
        )
    order = labelled[torch.randperm(len(labelled), generator=torch.Generator().manual_seed(seed))]
    parts = order.tensor_split([round(0.5 * len(order)), round(0.7 * len(order))])
    split = {p: ids.sort().values for p, ids in zip(("train", "valid", "test"), parts, strict=True)}

    attributes = [features] if isinstance(features, str) else list(features)
    if attributes:
        x = torch.cat([_columns(g, name) for name in attributes], 1)
        mean, std = mean_and_std(x)
        # The column of 1s is for a model that keeps only a row's direction (`Features.words`).
        x = torch.cat([((x - mean) / std).float(), torch.ones(len(x), 1)], 1)
    elif graph.num_nodes > MAX_IDENTITY:
        raise ValueError(f"A graph of over {MAX_IDENTITY:,} nodes needs features=[...].")
    else:
        x = torch.eye(graph.num_nodes)
    dataset = node_dataset(
        str(g.name or "your graph"),
        torch.stack([graph.src, graph.dst], 1),
        x,
        class_numbers(texts, names),
        split,
        words=not attributes or x.shape[1] > max(MANY_COLUMNS, len(split["train"])),
    )
    return replace(dataset, task=replace(dataset.task, targets=(label,), class_names=tuple(names)))


def _columns(g: networkx.Graph, name: str) -> Tensor:
    """[nodes, columns] of one attribute, in float64."""
    rows: list[np.ndarray] = []
    for node, about in g.nodes(data=True):
        try:
            value = about[name]
            value = value.tolist() if isinstance(value, Tensor) else value
            row = np.array(value, dtype=float).flatten()
        except (KeyError, TypeError, ValueError):
            row = np.array([])
        if not len(row) or not np.isfinite(row).all() or (rows and len(row) != len(rows[0])):
            found = f"{about[name]!r:.60}" if name in about else "nothing"
            raise ValueError(
                f"Node {node!r} has {found} for {name!r}. Every node needs a finite number there, "
                f"or a vector of the same length."
            )
        rows.append(row)
    return torch.from_numpy(np.stack(rows))
