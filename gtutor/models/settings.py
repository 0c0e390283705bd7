"""The one place that chooses a model's options and its recipe, from the data and the model.

`build_model` takes the options from here, and `recipe_for` the recipe.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from torch import Tensor

from gtutor.graph import Graph
from gtutor.task import Features, Task

FEW_GRAPHS = 8_000  # in the training part
FEW_LABELS = 1_000  # of nodes, in the training part
MANY_NODES = 30_000  # beyond either of these, a node task is trained in batches
MANY_EDGES = 2_000_000
MOST_SCORES = 2**21  # in a step of a link task, each of whose examples has one for every node


class Described(Protocol):
    """What the choice reads of a Dataset."""

    @property
    def features(self) -> Features: ...
    @property
    def task(self) -> Task: ...
    @property
    def split(self) -> Mapping[str, Tensor]: ...


@dataclass(frozen=True)
class Settings:
    """Changes to a model's default options, and to the fields of a plain `Recipe`.

    An option that the model does not have is passed over. In `a | b`, b's changes win.

    >>> Settings(options={"layers": 1}) | Settings(recipe={"epochs": 5})
    Settings(options={'layers': 1}, recipe={'epochs': 5})
    """

    options: dict[str, Any] = field(default_factory=dict)  #: options for `build_model`, by name
    recipe: dict[str, Any] = field(default_factory=dict)  #: fields of `Recipe`, by name

    def __or__(self, later: "Settings") -> "Settings":
        return Settings(self.options | later.options, self.recipe | later.recipe)


# A few labels are soon overfitted. The optimiser is Kipf and Welling's (2017).
WITH_FEW_LABELS = Settings(
    options={"dropout": 0.5, "batch_norm": False, "rings": False},
    recipe={
        "epochs": 60,
        "learning_rate": 0.01,
        "weight_decay": 5e-4,
        "decoupled": False,
        "one_cycle": False,
        "keep_best_of": 10,
        "smoothing": (0, 10),
    },
)
WITH_MANY_LABELS = Settings(
    options={"dropout": 0.1, "batch_norm": True, "rings": False},
    recipe={
        "epochs": 200,
        "learning_rate": 0.02,
        "negatives_per_positive": None,
        "keep_best_of": 10,
        "smoothing": (0, 10),
    },
)
ON_A_LARGE_GRAPH = Settings(
    options={"dropout": 0.1, "rings": False, "encoding": "none"},
    recipe={
        "batch_size": 512,
        "steps": 600,
        "learning_rate": 5e-3,
        "negatives_per_positive": None,
        "keep_best_of": 3,
    },
)
WITH_LINKS = Settings(
    options={"dropout": 0.1, "rings": False, "layers": 2, "width": 64},
    recipe={"batch_size": 512, "steps": 300, "learning_rate": 0.01, "keep_best_of": 10},
)
# What a transformer asks for with few labels, which it would otherwise learn by heart.
SHALLOW = Settings(options={"layers": 1, "encoding": "none"}, recipe={"weight_decay": 0.01})


def is_large(graph: Graph) -> bool:
    """Whether a step on all of it would take seconds."""
    return graph.num_nodes > MANY_NODES or graph.num_edges > MANY_EDGES


def settings_for(data: Described, body: object = None) -> Settings:
    """What suits this data, and then what the `Body`, or its class, asks for on such data."""
    count = len(data.split.get("train", ()))
    graph = getattr(data, "graph", None) if data.task.level != "graph" else None
    if data.task.level == "link":
        chosen = WITH_LINKS | getattr(body, "with_links", Settings())
        most = max(4, MOST_SCORES // graph.num_nodes) if graph else math.inf
        return chosen | Settings(recipe={"batch_size": min(chosen.recipe["batch_size"], most)})
    if data.task.level == "node":
        if graph and is_large(graph) and (reach := getattr(body, "reach", None)) is not None:
            return ON_A_LARGE_GRAPH | Settings(options={"layers": 2} if reach else {})
        if count < FEW_LABELS:
            return WITH_FEW_LABELS | getattr(body, "with_few_labels", Settings())
        return WITH_MANY_LABELS | getattr(body, "with_many_labels", Settings())

    if count <= FEW_GRAPHS:  # an epoch of large batches would be only a few steps
        epochs = max(20, min(60, 36_000 // max(1, count)))
        chosen = Settings(recipe={"epochs": epochs, "batch_size": 32})
    else:
        chosen = getattr(body, "with_many_graphs", Settings())
    if epochs := getattr(body, "epochs", 0):
        chosen |= Settings(recipe={"epochs": epochs})
    return chosen
