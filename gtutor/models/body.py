"""What a model must be, for gtutor to train it: a `Body`, perhaps with a `Readout`."""

import inspect
from dataclasses import dataclass
from typing import NamedTuple, Protocol, runtime_checkable

from torch import Tensor, nn

from gtutor.graph import Graph


class TooLarge(ValueError):
    """A model refuses a graph whose size it cannot afford. The message names one that can.

    >>> model = build_model("grit", load("bace"), max_nodes=2)
    >>> try:
    ...     model.prepare(Graph.from_smiles("CCO"))
    ... except TooLarge as error:
    ...     print(error)
    grit scores all 9 pairs in a graph of 3 nodes, and its limit is 2 nodes. Use exphormer...
    """


@runtime_checkable
class Body(Protocol):
    """A model's own layers: an `nn.Module` that goes from node vectors to node vectors.

    gtutor embeds the nodes' features before it, and pools and predicts after it. You need not
    inherit from this class. A body is made as `Class(features, **options)`, and sets `self.width`.

    >>> class Mine(nn.Module):
    ...     def __init__(self, features, *, width=32):
    ...         super().__init__()
    ...         self.width = width
    ...         self.linear = nn.Linear(width, width)
    ...     def forward(self, graph, h):
    ...         return h.index_add(0, graph.dst, self.linear(h)[graph.src])
    >>> isinstance(Mine(None), Body)
    True

    It may also have:

    - `prepare(graph)`, which returns the graph with whatever needs no weights, such as self-loops
      or `positions`. It runs once for a whole data set, so each graph must get its own result.
    - `readout`, a `Readout`. Without it, the nodes are averaged and go through one hidden layer.
    - `epochs`, which `train` uses on a graph task when it is given no recipe.
    - `with_few_labels`, `with_many_labels`, `with_links` and `with_many_graphs`, the `Settings`
      that it wants on such data.
    - `reach`, if a node's result depends only on the nodes within so many edges of it. A node task
      can then be trained in batches, by neighbour sampling.
    - `score_links(graph)`, which takes the dot product's place in a link task. It gives a function
      from sources to their scores [sources, nodes].
    - `reads_edges`: False if it ignores the edges' features, so that `build_model` can say so, or
      "as weights" to get their numbers without standardising.
    - `excused`, from the name of one of `check_model`'s checks to the reason why it cannot hold.
    - `find_teacher(task, graph, targets, shift, seed)`, for graph tasks. `train` calls it first,
      with the prepared training graphs and what it will add to the logits. It gives a `Teacher`.
    - `blend_in(task, graph, out)`, which mixes another answer into the raw outputs.
    """

    width: int  #: the number of entries in a node's vector

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        """From `h` [nodes, width] to new vectors [nodes, width], on a prepared `graph` or batch."""
        ...


@dataclass(frozen=True)
class Readout:
    """How a model wants a graph's nodes turned into a prediction. A node task only has dropout.

    >>> Readout(("mean", "max"), hidden=(64,)).pooling
    ('mean', 'max')
    """

    pooling: tuple[str, ...] = ("mean",)  #: some of "sum", "mean" and "max", side by side
    hidden: tuple[int, ...] = ()  #: the widths of the layers after pooling
    dropout: float = 0.0  #: the chance that training drops an entry of the head's input

    def __post_init__(self) -> None:
        pooling = (self.pooling,) if isinstance(self.pooling, str) else tuple(self.pooling)
        if not pooling or set(pooling) - {"sum", "mean", "max"}:
            raise ValueError(f"pooling must be some of 'sum', 'mean' and 'max', not {pooling}.")
        hidden = (self.hidden,) if isinstance(self.hidden, int) else tuple(self.hidden)
        object.__setattr__(self, "pooling", pooling)
        object.__setattr__(self, "hidden", hidden)


class Teacher(NamedTuple):
    """Answers for the network to imitate, as raw outputs, and their share of the loss."""

    answers: Tensor  # [graphs, outputs]
    share: float


def width_of(body: object) -> int:
    """A body's width, or a ValueError that says why this is no body."""
    name = type(body).__name__
    if not isinstance(body, nn.Module):
        raise ValueError(f"{name} is no torch module. Write `class {name}(nn.Module):`.")
    width = getattr(body, "width", None)
    if not isinstance(width, int) or width < 1:
        found = "has no `width`" if width is None else f"has the `width` {width!r}"
        raise ValueError(
            f"{name} {found}. In its __init__, set `self.width` to the number of entries in a "
            f"node's vector."
        )
    if not _takes_graph_and_h(body):
        raise ValueError(f"{name} needs a method `forward(self, graph, h)`.")
    return width


def _takes_graph_and_h(body: nn.Module) -> bool:
    try:
        inspect.signature(body.forward).bind("graph", "h")
    except TypeError:
        return False
    return type(body).forward is not nn.Module.forward


def readout_of(body: nn.Module, width: int) -> Readout:
    readout = getattr(body, "readout", Readout(hidden=(width,)))
    if not isinstance(readout, Readout):
        raise ValueError(
            f"{type(body).__name__}.readout must be a gtutor.models.Readout, not a "
            f"{type(readout).__name__}. gtutor pools and predicts after the body."
        )
    return readout
