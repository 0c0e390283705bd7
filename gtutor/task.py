"""What a data set tells a model: what goes in, and what should come out."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Kind = Literal["binary", "multiclass", "regression"]
Metric = Literal["roc_auc", "average_precision", "accuracy", "mae", "log_mae", "rmse", "mrr"]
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
    # Each edge has its reverse, and two weights from 0 up: along it, and against it.
    directed: bool = field(default=False, compare=False)
    # So many of a node's numbers, the last, are not its own: they are random, or averages of such.
    stand_ins: int = field(default=0, compare=False)
    # If these are given, a model's `prepare` standardises the numbers with them.
    node_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    node_std: tuple[float, ...] = field(default=(), compare=False, repr=False)
    edge_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    edge_std: tuple[float, ...] = field(default=(), compare=False, repr=False)

    @property
    def only_stand_ins(self) -> bool:
        return 0 < self.stand_ins == self.real_columns

    def describe(self) -> str:
        nodes = self.real_columns or f"categories {list(self.node_sizes)}"
        edges = self.real_edge_columns or f"categories {list(self.edge_sizes)}"
        return f"{self.featuriser} features (columns of a node: {nodes}; of an edge: {edges})"


@dataclass(frozen=True)
class Task:
    """The outputs: one prediction for each of `targets`, scored by `metric`."""

    level: Literal["graph", "node", "link"]
    kind: Kind
    targets: tuple[str, ...]
    metric: Metric
    classes: int = 0  # of a multiclass task, whose one label is the number of the class
    class_names: tuple[str, ...] = ()  # what the labels 0, 1, ... stand for, if the data said
    log: bool = False  # training fits log10 of the labels; predictions keep the labels' units


def check_task(task: Task) -> None:
    if task.kind not in METRICS_FOR:
        raise ValueError(f"There is no kind {task.kind!r}. Choose {', '.join(METRICS_FOR)}.")
    metrics = ("mrr",) if task.level == "link" else METRICS_FOR[task.kind]
    if task.metric not in metrics:
        raise ValueError(
            f"There is no metric {task.metric!r} for a {task.kind} task. Choose "
            f"{', '.join(metrics)}."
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


class Coding(NamedTuple):
    """How a column of a table of nodes becomes features."""

    name: str
    categories: tuple[str, ...] = ()  # a feature for each. If there are none, it holds numbers
    mean: float = 0.0
    std: float = 1.0
    gaps: bool = False  # whether one more feature marks the missing numbers


@dataclass(frozen=True)
class Layout:
    """How a network's files were read. A model remembers this, and reads new files alike."""

    id: str  # the nodes' column, or "" if there was no table of nodes
    codings: tuple[Coding, ...]
    ends: tuple[str, ...]  # the edges' two columns
    weight: str  # their column of weights, or ""
    directed: bool

    def describe(self) -> str:
        """What was taken as what, a line each."""
        numbers = [coding.name for coding in self.codings if not coding.categories]
        categories = [coding.name for coding in self.codings if coding.categories]
        joined = "from {!r} to {!r}" if self.directed else "between {!r} and {!r}, undirected"
        weights = f"weighted by {self.weight!r}" if self.weight else "with no weights"
        lines = [f"Edges: {joined.format(*self.ends)}, {weights}"]
        lines.append(f"Ids: {self.id!r}" if self.id else "Nodes: those that the edges name")
        for kind, names in (("Numbers", numbers), ("Categories", categories)):
            more = f" and {len(names) - 20:,} more" if len(names) > 20 else ""
            if names:
                lines.append(f"{kind}: {', '.join(map(repr, names[:20]))}{more}")
        return "\n".join(lines)
