"""What every loader returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gtutor.core.counts import Indices, as_count, as_indices
from gtutor.graph import Graph
from gtutor.task import OWN_FEATURISER, Features, Layout, Reading, Task, check_task


class Skipped(NamedTuple):
    """A row of a table that is not in the data set."""

    line: int  # as an editor numbers it
    text: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Graphs packed in one batch, with labels and a split. An example is a graph, node or link.

    `load`, `from_graphs` and `read_molecules` make one. Its `len` is the number of examples.

    >>> data = load("bace")
    >>> test = data.split["test"]  # the numbers of its molecules
    >>> data.graph.select(test).num_graphs, data.labels[test].shape
    (151, torch.Size([151, 1]))
    """

    name: str  #: what messages and tables of results call it
    graph: Graph  #: all the graphs, or the one network
    labels: Tensor  #: [examples, targets], floats; NaN where a label is missing
    #: the examples' numbers for "train", "valid" and "test", which may be given as masks
    split: Mapping[str, Tensor]
    features: Features  #: what a model reads
    task: Task  #: what it predicts, and how that is scored
    smiles: tuple[str, ...] = ()  #: each example's SMILES, if they are molecules
    skipped: tuple[Skipped, ...] = ()  #: the `line`, `text` and `reason` of each row left out
    notes: tuple[str, ...] = ()  #: what else the reading of a table found, such as conflicts
    reading: Reading | None = None  #: how it was read, if it is someone's file of molecules
    layout: Layout | None = None  #: the same for a network's files; `describe()` puts it in words
    ids: tuple[str, ...] = ()  #: what a network's nodes are called
    pairs: Tensor | None = None  #: [examples, 2], the two nodes of each link in a link task

    def __post_init__(self) -> None:
        check_task(self.task)
        level = self.task.level
        examples = self.graph.num_nodes if level == "node" else self.graph.num_graphs
        if (level == "link") != (self.pairs is not None):
            raise ValueError("A link task has pairs, and no other has. Make one with link_task.")
        if self.pairs is not None:
            examples = len(self.pairs)
        wanted = (examples, len(self.task.targets))
        if self.labels.shape != wanted:
            raise ValueError(
                f"labels must have shape {list(wanted)}, a row for each {level} and a column for "
                f"each target, not {list(self.labels.shape)}."
            )
        if not self.labels.is_floating_point():
            object.__setattr__(self, "labels", self.labels.float())
        split = {part: as_examples(part, ids, examples, level) for part, ids in self.split.items()}
        object.__setattr__(self, "split", split)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        parts = ", ".join(f"{part}={len(ids)}" for part, ids in self.split.items())
        return f"Dataset({self.name!r}, {self.task.level}s={len(self)}, {parts})"

    def sample(self, train: int, valid: int, test: int, *, seed: int = 0) -> Dataset:
        """A smaller data set, with at most `train`, `valid` and `test` graphs from those parts.

        They are drawn at random, by `seed`.

        >>> load("bace").sample(100, 20, 20)
        Dataset('bace', graphs=140, train=100, valid=20, test=20)
        """
        if (level := self.task.level) != "graph":
            raise ValueError(f"{self.name} is a {level} task, so it has no graphs to sample.")
        generator = torch.Generator().manual_seed(seed)
        counts = {"train": train, "valid": valid, "test": test}
        drawn = []
        for part, count in counts.items():
            order = torch.randperm(len(self.split[part]), generator=generator)
            drawn.append(self.split[part][order[: as_count(part, count, least=1)]])
        ids = torch.cat(drawn)
        renumbered = torch.arange(len(ids)).split([len(part) for part in drawn])
        return replace(
            self,
            graph=self.graph.select(ids),
            labels=self.labels[ids],
            split=dict(zip(counts, renumbered, strict=True)),
            smiles=tuple(self.smiles[i] for i in ids.tolist()) if self.smiles else (),
        )

    def keep_columns(self, *, nodes: Indices, edges: Indices) -> Dataset:
        """The same graphs with only these columns of their categories, as for an ablation.

        `nodes` and `edges` are the numbers of the columns to keep. The results are plain graphs, so
        a model that is trained on them takes no SMILES.

        >>> load("bace").keep_columns(nodes=[0, 3], edges=[0]).features.node_sizes
        (119, 12)
        """
        graph, features = self.graph, self.features
        if features.real_columns or features.real_edge_columns:
            raise ValueError(f"{self.name}'s features are numbers. Choose them before you load it.")
        nodes = as_indices("nodes", nodes, below=len(features.node_sizes), what="column")
        edges = as_indices("edges", edges, below=len(features.edge_sizes), what="column")
        if not len(nodes) or not len(edges):
            raise ValueError("Keep at least one column for the nodes, and one for the edges.")
        kept = graph.replace(
            node_features=None if graph.node_features is None else graph.node_features[:, nodes],
            edge_features=None if graph.edge_features is None else graph.edge_features[:, edges],
        )
        node_sizes = tuple(features.node_sizes[column] for column in nodes)
        edge_sizes = tuple(features.edge_sizes[column] for column in edges)
        fewer = Features(OWN_FEATURISER, node_sizes, edge_sizes)
        return replace(self, graph=kept, features=fewer, smiles=(), reading=None)


def check_dataset(dataset: object) -> None:
    if isinstance(dataset, str):
        raise ValueError(f"Expected a Dataset, not a name. Pass gtutor.datasets.load({dataset!r}).")
    if not isinstance(dataset, Dataset):
        raise ValueError(
            f"Expected a Dataset, not a {type(dataset).__name__}. Make one with from_graphs, "
            f"from_pyg, from_networkx or read_molecules, in gtutor.datasets."
        )


def as_examples(part: str, chosen: Indices, count: int, level: str) -> Tensor:
    """The numbers of a part's examples, from those numbers or from a mask over all `count`."""
    name = f"split[{part!r}]"
    values = chosen if isinstance(chosen, Tensor) else torch.tensor(np.array(chosen))
    of_0s_and_1s = values.shape == (count,) and count > 2 and ((values == 0) | (values == 1)).all()
    if values.dtype != torch.bool and not of_0s_and_1s:
        return as_indices(name, values, below=count, what=level)
    if values.shape != (count,):
        raise ValueError(
            f"{name} is a mask of shape {list(values.shape)}, but there are {count} {level}s. Give "
            f"one entry for each, or their numbers."
        )
    return values.nonzero()[:, 0]


def in_order(counts: Mapping[str, int]) -> dict[str, Tensor]:
    """A split whose parts follow each other, with so many examples in each."""
    ids = torch.arange(sum(counts.values())).split(list(counts.values()))
    return dict(zip(counts, ids, strict=True))


def random_split(count: int) -> dict[str, Tensor]:
    """70 / 15 / 15, the same for every run, for a data set that has no published split."""
    order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
    held_out = round(0.15 * count)
    parts = order.split([count - 2 * held_out, held_out, held_out])
    return {
        name: ids.sort().values for name, ids in zip(("train", "valid", "test"), parts, strict=True)
    }
