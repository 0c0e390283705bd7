"""What a data set tells a model: what goes in, and what should come out."""

from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["binary", "multiclass", "regression"]
Metric = Literal["roc_auc", "average_precision", "accuracy", "mae", "log_mae", "rmse"]
ERRORS = ("mae", "log_mae", "rmse")  # the metrics of which less is better
METRICS_FOR: dict[Kind, tuple[Metric, ...]] = {
    "binary": ("roc_auc", "average_precision", "accuracy"),
    "multiclass": ("accuracy",),
    "regression": ("mae", "log_mae", "rmse"),
}
USUAL_METRIC = {kind: metrics[0] for kind, metrics in METRICS_FOR.items()}
OWN_FEATURISER = "your own"  # of graphs that someone hands over ready made


@dataclass(frozen=True)
class Features:
    """The inputs. A node has either columns of categories or columns of numbers, as has an edge.

    Nodes or edges with no features count as having one column with one category.
    """

    featuriser: str  # what made them, such as "ogb-1.3.6"
    node_sizes: tuple[int, ...]  # how many categories each column has
    edge_sizes: tuple[int, ...]
    real_columns: int = 0  # if not 0, a node has this many numbers, and no categories
    real_edge_columns: int = 0  # the same for an edge

    # The rest is how a model should take the numbers. Other data of the same form still fits it.
    # With `words`, a node's numbers are like a paper's words: many, and only their ratios matter.
    words: bool = field(default=False, compare=False)
    weighted: bool = field(default=False, compare=False)  # an edge has one number, from 0 up
    # If these are given, a model's `prepare` standardises the numbers with them.
    node_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    node_std: tuple[float, ...] = field(default=(), compare=False, repr=False)
    edge_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    edge_std: tuple[float, ...] = field(default=(), compare=False, repr=False)

    def describe(self) -> str:
        nodes = self.real_columns or f"categories {list(self.node_sizes)}"
        edges = self.real_edge_columns or f"categories {list(self.edge_sizes)}"
        return f"{self.featuriser} features (columns of a node: {nodes}; of an edge: {edges})"


@dataclass(frozen=True)
class Task:
    """The outputs: one prediction for each of `targets`, scored by `metric`."""

    level: Literal["graph", "node"]
    kind: Kind
    targets: tuple[str, ...]
    metric: Metric
    classes: int = 0  # of a multiclass task, whose one label is the number of the class
    class_names: tuple[str, ...] = ()  # what the labels 0, 1, ... stand for, if the data said
    log: bool = False  # training fits log10 of the labels; predictions keep the labels' units


def check_task(task: Task) -> None:
    if task.kind not in METRICS_FOR:
        raise ValueError(f"There is no kind {task.kind!r}. Choose {', '.join(METRICS_FOR)}.")
    if task.metric not in METRICS_FOR[task.kind]:
        raise ValueError(
            f"There is no metric {task.metric!r} for a {task.kind} task. Choose "
            f"{', '.join(METRICS_FOR[task.kind])}."
        )


@dataclass(frozen=True)
class Reading:
    """How a file of molecules was read. A model that is built for it remembers this."""

    structure: str  # where the molecules came from, in words
    units: tuple[str, ...]  # of each target; "" where the file names none
    strip_salts: bool = False
    split: str = ""  # the column that gave the split; "" for one by scaffold
    ones: tuple[str, ...] = ()  # of each of several targets: the word that counts as 1, if any

    def describe(self, task: Task) -> str:
        """What was taken as the structure, the target and the unit, a line each."""
        lines = [f"Structure: {self.structure}{', without salts' if self.strip_salts else ''}"]
        lines.append(f"Target ({task.kind}): {', '.join(task.targets)}")
        if task.kind == "regression" and task.targets:
            units = ", ".join(unit or "none found" for unit in self.units)
            lines.append(f"Unit: {units}{'; training fits the logarithm' if task.log else ''}")
        return "\n".join(lines)
