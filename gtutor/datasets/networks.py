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
from gtutor.datasets.own_graphs import features_of
from gtutor.datasets.values import MANY_COLUMNS, class_numbers, class_texts, mean_and_std
from gtutor.graph import Graph

if TYPE_CHECKING:
    import networkx

MAX_IDENTITY = 5_000  # nodes; their one-hot features are a dense matrix


def from_networkx(
    g: networkx.Graph,
    label: str,
    *,
    features: Sequence[str] = (),
    weight: str | None = "weight",
    seed: int = 0,
) -> Dataset:
    """A node task on `g`: predict the class in the attribute `label`, which some nodes may lack.

    `features` names attributes that hold a number or a vector, which are standardised. With none,
    each node gets a vector of its own to learn. Edges keep their directions, and the attribute
    `weight` is their feature. The labelled nodes are split 50 / 20 / 30 at random, by `seed`.

    >>> from_networkx(networkx.karate_club_graph(), "club").task.class_names
    ('Mr. Hi', 'Officer')
    """
    graph = Graph.from_networkx(g, weight)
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
    if g.is_directed() or graph.edge_features is not None:
        dataset = _with_edges(dataset, graph)
    if others := {str(name) for *_, about in g.edges(data=True) for name in about} - {weight}:
        note = f"These attributes of the edges are left out: {', '.join(sorted(others))}."
        dataset = replace(dataset, notes=(f"{note} Name one with weight=.",))
    return replace(dataset, task=replace(dataset.task, targets=(label,), class_names=tuple(names)))


def _with_edges(dataset: Dataset, graph: Graph) -> Dataset:
    """With this graph's edges as they are, in place of one plain edge each way."""
    weights = graph.edge_features
    if weights is not None and not weights.isfinite().all():
        raise ValueError("Some edges' weights are NaN or infinite. Fill them in.")
    ours = dataset.features
    features = replace(
        features_of(graph, graph),
        featuriser=ours.featuriser,
        node_sizes=(),
        real_columns=ours.real_columns,
        words=ours.words,
    )
    whole = graph.replace(
        node_features=dataset.graph.node_features,
        edge_features=graph.src.new_zeros(graph.num_edges, 1) if weights is None else weights,
    )
    return replace(dataset, graph=whole, features=features)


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
