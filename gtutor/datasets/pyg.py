"""Data from PyTorch Geometric. It is read by its attributes, so PyG is never imported."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gtutor.core.counts import Indices
from gtutor.datasets.dataset import Dataset, as_examples
from gtutor.datasets.own_graphs import from_graphs
from gtutor.graph import Graph
from gtutor.task import Kind

if TYPE_CHECKING:
    from torch_geometric.data import Data

MASKS = {"train": ("train_mask",), "valid": ("val_mask", "valid_mask"), "test": ("test_mask",)}
READ = {"x", "y", "edge_index", "edge_attr", "edge_weight", "pos", "num_nodes", "batch", "ptr"}
READ |= {name for names in MASKS.values() for name in names}


def from_pyg(
    data_or_dataset: Data | Iterable[Data],
    *,
    split: Mapping[str, Indices] | None = None,
    kind: Kind | None = None,
) -> Dataset:
    """A data set from PyG's `Data` objects.

    If `data_or_dataset` is a list or data set of them, it is a graph task. One `Data` with masks is
    a node task. `x`, `edge_attr` and `edge_weight` are the features, `pos` the coordinates, and `y`
    the labels. `.notes` names any other attribute. The split is `split`, or else the masks, or else
    the data set's `get_idx_split()`, or else random. `split` and `kind` are as for `from_graphs`.

    >>> from torch_geometric.data import Data
    >>> edge = torch.tensor([[0], [1]])
    >>> from_pyg([Data(torch.randn(2, 3), edge, y=torch.tensor([n % 2])) for n in range(20)])
    Dataset('your graphs', graphs=20, train=12, valid=4, test=4)
    """
    items = _listed(data_or_dataset)
    graphs = [Graph.from_pyg(item) for item in items]
    ys = [item.y for item in items]
    for i, y in enumerate(ys):
        if y is None:
            raise ValueError(f"Graph {i} has no labels. Put them into its `y`.")
    ys = [torch.atleast_1d(y) if isinstance(y, Tensor) else torch.tensor([y]) for y in ys]

    notes: tuple[str, ...] = ()
    if not _labels_nodes(items, ys):
        if len(items) == 1:
            raise ValueError("One graph needs a label for each node. Give a list for a graph task.")
        if len({y.numel() for y in ys}) > 1:
            raise ValueError(
                "Each `y` must have as many labels as the others, or one for each node."
            )
        labels = torch.stack([y.flatten() for y in ys])
    else:
        labels = torch.cat(ys)
        if split is None and "train_mask" in items[0]:
            split, notes = _split_from_masks(items, labels)
            labels = _with_gaps(labels, split)
    if split is None and hasattr(data_or_dataset, "get_idx_split"):  # as ogb's data sets have
        split = data_or_dataset.get_idx_split()
    if others := sorted({name for item in items for name in item.keys()} - READ):  # noqa: SIM118
        notes += (f"These attributes are left out: {', '.join(others)}.",)
    dataset = from_graphs(graphs, labels, split=split, kind=kind)
    return replace(dataset, notes=dataset.notes + notes)


def _listed(data_or_dataset: Data | Iterable[Data]) -> list[Data]:
    if hasattr(data_or_dataset, "to_data_list"):  # a Batch
        return data_or_dataset.to_data_list()
    if hasattr(data_or_dataset, "edge_stores"):  # a Data; a HeteroData will be refused
        return [data_or_dataset]
    if isinstance(data_or_dataset, str) or not hasattr(data_or_dataset, "__iter__"):
        found = type(data_or_dataset).__name__
        raise ValueError(f"Expected a PyG Data, or a list or data set of them, not a {found}.")
    items = list(data_or_dataset)
    if not items:
        raise ValueError("There are no graphs in this list or data set.")
    return items


def _labels_nodes(items: list[Data], ys: list[Tensor]) -> bool:
    one_for_each_node = all(len(y) == item.num_nodes for item, y in zip(items, ys, strict=True))
    return one_for_each_node and max(map(len, ys)) > 1


def _split_from_masks(
    items: list[Data], labels: Tensor
) -> tuple[dict[str, Tensor], tuple[str, ...]]:
    """A part with no mask gets a random share of the labelled nodes that are in no mask."""
    split = {}
    notes = []
    for part, names in MASKS.items():
        for name in [name for name in names if name in items[0]]:
            mask = torch.cat([item[name] for item in items])
            if mask.dim() == 2:
                notes.append(f"{name} has {mask.shape[1]} splits, and the first is used.")
                mask = mask[:, 0]
            split[part] = as_examples(part, mask, len(labels), "node")
    if lacking := [part for part in MASKS if part not in split]:
        free = (labels.view(len(labels), -1) >= 0).any(1) | labels.is_floating_point()
        free[torch.cat(list(split.values()))] = False
        ids = free.nonzero()[:, 0]
        if not len(ids):
            raise ValueError(f"There is no mask for {lacking[0]}, and no node is left for it.")
        ids = ids[torch.randperm(len(ids), generator=torch.Generator().manual_seed(0))]
        for part, share in zip(lacking, ids.tensor_split(len(lacking)), strict=True):
            split[part] = share.sort().values
        notes.append(f"The nodes in no mask make up {' and '.join(lacking)}.")
    return split, tuple(notes)


def _with_gaps(labels: Tensor, split: Mapping[str, Tensor]) -> Tensor:
    """PyG gives an unlabelled node the class -1, and leaves it out of the masks."""
    if labels.is_floating_point() or labels.dtype == torch.bool:
        return labels
    unknown = labels < 0
    unknown[torch.cat(list(split.values()))] = False
    return labels.double().masked_fill(unknown, torch.nan) if unknown.any() else labels
