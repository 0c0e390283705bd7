"""Someone's own networkx graph, as a node task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from gtutor.datasets.dataset import Dataset
from gtutor.datasets.nodes import node_dataset
from gtutor.graph import Graph

MAX_IDENTITY = 5_000  # nodes; their one-hot features are a dense matrix


def from_networkx(g: Any, label: str, *, features: Sequence[str] = (), seed: int = 0) -> Dataset:
    """Predict the class in each node's attribute `label`, which some nodes may lack.

    `features` names numeric attributes, which are standardised. With none, each node gets a vector
    of its own to learn. Edges run both ways. The labelled nodes are split 50 / 20 / 30 at random.
    """
    graph = Graph.from_networkx(g)
    values = [about.get(label) for _, about in g.nodes(data=True)]
    texts = [None if value is None or value != value else str(value) for value in values]
    names = sorted({text for text in texts if text is not None})
    labelled = torch.tensor([i for i, text in enumerate(texts) if text is not None])
    if not 2 <= len(names) <= len(labelled) / 2 or len(labelled) < 5:
        raise ValueError(
            f"The attribute {label!r} has {len(names)} values on {len(labelled)} nodes. Give one "
            f"with at least two classes, each on several nodes."
        )
    if features:
        try:
            x = torch.tensor(
                [[float(about[f]) for f in features] for _, about in g.nodes(data=True)]
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"Every node needs a number for each of {features}: {error!r}."
            ) from None
        if not x.isfinite().all():
            raise ValueError(f"Some of {features} are NaN or infinite. Fill them in.")
        x = (x - x.mean(0)) / x.std(0).clamp(min=1e-12)
        x = torch.cat([x, torch.ones(len(x), 1)], 1)  # the embedding keeps only a row's direction
    elif graph.num_nodes > MAX_IDENTITY:
        raise ValueError(f"A graph of over {MAX_IDENTITY:,} nodes needs features=[...].")
    else:
        x = torch.eye(graph.num_nodes)
    order = labelled[torch.randperm(len(labelled), generator=torch.Generator().manual_seed(seed))]
    parts = order.tensor_split([round(0.5 * len(order)), round(0.7 * len(order))])
    split = {p: ids.sort().values for p, ids in zip(("train", "valid", "test"), parts, strict=True)}
    number = {name: i for i, name in enumerate(names)}
    classes = torch.tensor([torch.nan if text is None else number[text] for text in texts])
    ends = torch.stack([graph.src, graph.dst], 1)
    dataset = node_dataset(str(g.name or "your graph"), ends, x, classes, split)
    return replace(dataset, task=replace(dataset.task, targets=(label,), class_names=tuple(names)))
