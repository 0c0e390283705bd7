"""What a data set tells a model: what goes in, and what should come out."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Features:
    """The inputs: how many categories each column of the node and edge features has."""

    featuriser: str
    node_sizes: tuple[int, ...]
    edge_sizes: tuple[int, ...]


@dataclass(frozen=True)
class Task:
    """The outputs: one prediction for each of `targets`, scored by `metric`."""

    level: Literal["graph"]
    kind: Literal["binary", "regression"]
    targets: tuple[str, ...]
    metric: Literal["roc_auc", "accuracy", "mae"]
