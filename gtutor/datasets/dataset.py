"""What every loader returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.task import Features, Task


class Skipped(NamedTuple):
    """A row of a table that is not in the data set."""

    line: int  # as an editor numbers it
    text: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Graphs packed into one batch, with labels and a split. An example is a graph, or a node."""

    name: str
    graph: Graph
    labels: Tensor  # [examples, targets], floats; NaN where a label is missing
    split: Mapping[str, Tensor]  # "train", "valid" and "test" to example numbers
    features: Features
    task: Task
    smiles: tuple[str, ...] = ()  # one for each example, if they are molecules
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # what else the reading of a table found, such as conflicts

    def __post_init__(self) -> None:
        level = self.task.level
        examples = self.graph.num_nodes if level == "node" else self.graph.num_graphs
        wanted = (examples, len(self.task.targets))
        if self.labels.shape != wanted:
            raise ValueError(
                f"labels must have shape {list(wanted)}, a row for each {level} and a column for "
                f"each target, not {list(self.labels.shape)}."
            )

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        parts = ", ".join(f"{part}={len(ids)}" for part, ids in self.split.items())
        return f"Dataset({self.name!r}, {self.task.level}s={len(self)}, {parts})"

    def sample(self, train: int, valid: int, test: int, *, seed: int = 0) -> Dataset:
        """A smaller data set with at most so many graphs drawn from each part of the split."""
        if self.task.level == "node":
            raise ValueError(f"{self.name} is a node task, so it has no graphs to sample.")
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


def random_split(count: int) -> dict[str, Tensor]:
    """70 / 15 / 15, the same for every run, for a data set that has no published split."""
    order = torch.randperm(count, generator=torch.Generator().manual_seed(0))
    held_out = round(0.15 * count)
    parts = order.split([count - 2 * held_out, held_out, held_out])
    return {
        name: ids.sort().values for name, ids in zip(("train", "valid", "test"), parts, strict=True)
    }
