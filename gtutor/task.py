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

    Nodes or edges with no features count as having one column with one category. The fields from
    `words` on say how a model should take the numbers. Data that differs only in those still fits
    the model.

    >>> load("bace").features.edge_sizes  # a bond's type, stereochemistry and conjugation
    (5, 6, 2)
    >>> Features("mine", (), (1,), real_columns=3).describe()
    'mine features (columns of a node: 3; of an edge: categories [1])'
    """

    featuriser: str  #: what made them, such as "ogb-1.3.6"
    node_sizes: tuple[int, ...]  #: how many categories each column of a node has
    edge_sizes: tuple[int, ...]  #: the same for an edge
    real_columns: int = 0  #: if not 0, a node has this many numbers, and no categories
    real_edge_columns: int = 0  #: the same for an edge

    #: A node's numbers are like a paper's words, which are many, and of which only ratios matter.
    words: bool = field(default=False, compare=False)
    weighted: bool = field(default=False, compare=False)  #: an edge has one number, from 0 up
    #: Each edge has its reverse, and two weights from 0 up, along it and against it.
    directed: bool = field(default=False, compare=False)
    #: So many of a node's numbers, the last, are not its own, but random or averages of such.
    stand_ins: int = field(default=0, compare=False)
    #: If given, `Network.prepare` subtracts these from the columns of a node's numbers.
    node_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    #: It then divides by these.
    node_std: tuple[float, ...] = field(default=(), compare=False, repr=False)
    #: The same as `node_mean`, for an edge.
    edge_mean: tuple[float, ...] = field(default=(), compare=False, repr=False)
    #: The same as `node_std`, for an edge.
    edge_std: tuple[float, ...] = field(default=(), compare=False, repr=False)

    @property
    def only_stand_ins(self) -> bool:
        """Whether all of a node's numbers are `stand_ins`, so that it has none of its own."""
        return 0 < self.stand_ins == self.real_columns

    def describe(self) -> str:
        """The featuriser and the columns, in one line."""
        nodes = self.real_columns or f"categories {list(self.node_sizes)}"
        edges = self.real_edge_columns or f"categories {list(self.edge_sizes)}"
        return f"{self.featuriser} features (columns of a node: {nodes}; of an edge: {edges})"


@dataclass(frozen=True)
class Task:
    """The outputs: one prediction for each of `targets`, scored by `metric`.

    >>> task = load("bace").task
    >>> task.level, task.kind, task.targets, task.metric
    ('graph', 'binary', ('active',), 'roc_auc')
    """

    level: Literal["graph", "node", "link"]  #: what one example is
    kind: Kind  #: "binary", "multiclass" or "regression"
    targets: tuple[str, ...]  #: the names of the columns of labels
    metric: Metric  #: a name that `score` knows, or "mrr" for links
    classes: int = 0  #: the number of classes in a multiclass task, whose label is one of them
    class_names: tuple[str, ...] = ()  #: what the labels 0, 1, ... stand for, if the data said
    log: bool = False  #: training fits log10 of the labels; predictions keep the labels' units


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
    """How `read_molecules` read a file. A model that is built for it remembers this.

    >>> task = Task("graph", "regression", ("IC50",), "mae")
    >>> print(Reading("the column 'smiles'", ("nM",), strip_salts=True).describe(task))
    Structure: the column 'smiles', without salts
    Target (regression): IC50
    Unit: nM
    """

    structure: str  #: where the molecules came from, in words
    units: tuple[str, ...]  #: each target's unit; "" where the file names none
    strip_salts: bool = False  #: whether counter-ions, solvents and charges were removed
    split: str = ""  #: the column that gave the split; "" for one by scaffold
    ones: tuple[str, ...] = ()  #: for each of several targets, the word that counts as 1, if any

    def describe(self, task: Task) -> str:
        """What was taken as the structure, as the target of `task` and as its unit, a line each."""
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
