"""What a data set tells a model: what goes in, and what should come out."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Features:
    """The inputs: how many categories each column of the node and edge features has."""

    featuriser: str
    node_sizes: tuple[int, ...]
    edge_sizes: tuple[int, ...]
    real_columns: int = 0  # if not 0, a node has this many real numbers, and no categories


@dataclass(frozen=True)
class Task:
    """The outputs: one prediction for each of `targets`, scored by `metric`."""

    level: Literal["graph", "node"]
    kind: Literal["binary", "multiclass", "regression"]
    targets: tuple[str, ...]
    metric: Literal["roc_auc", "accuracy", "mae"]
    classes: int = 0  # of a multiclass task, whose one label is the number of the class
    class_names: tuple[str, ...] = ()  # what the labels 0, 1, ... stand for, if the data said
