"""The network that every model shares: embed the nodes, run the model's layers, read out."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.links import Scorer
from gtutor.models.body import readout_of, width_of
from gtutor.models.parts.embedding import node_embedding
from gtutor.models.parts.inputs import conform
from gtutor.models.parts.layers import SelfAttention
from gtutor.models.parts.scale import UNDECIDED, Scale
from gtutor.models.parts.smoothing import smooth
from gtutor.ops import pool
from gtutor.ops.checks import check_graph
from gtutor.task import Features, Layout, Reading, Task


class Network(nn.Module):
    """A whole model around a `Body`, as `build_model` and `load_model` return it.

    ::

        h = body(graph, embedding(graph.node_features))     [nodes, width]
        out = head(pool(graph, h))                          [graphs, targets or classes]

    A node task has no pooling, and a row for each node, which may then go through `smooth`. In a
    link task a node's row is a vector, and `score_links` takes the dot product of two.

    `model(model.prepare(graph))` gives the raw outputs that training fits.
    `gtutor.training.predict` gives probabilities, or numbers in the targets' units.
    The `state_dict` holds all that training finds, with the targets' scale and the smoothing.

    >>> model = build_model("gcn", load("bace"))
    >>> graph = model.prepare(batch([Graph.from_smiles("CCO"), Graph.from_smiles("CN")]))
    >>> model(graph).shape, model.represent(graph).shape
    (torch.Size([2, 1]), torch.Size([2, 32]))

    Args:
        name: the model's name, such as "gt".
        options: the arguments with which the body was made.
        features: what goes in.
        task: what comes out.
        body: the model's own layers. All five arguments are kept as attributes.
    """

    def __init__(
        self, name: str, options: dict[str, object], features: Features, task: Task, body: nn.Module
    ) -> None:
        super().__init__()
        if task.level != "graph" and hasattr(body, "find_teacher"):
            raise ValueError(
                f"{name} predicts for whole graphs, but this is a {task.level} task. Use gt."
            )
        if task.level != "link" and hasattr(body, "score_links"):
            raise ValueError(f"{name} predicts links. Give --links, or link_task(data) in Python.")
        self.name = name
        self.options = options
        self._features = features
        self.task = task
        self.width = width_of(body)
        self.readout = readout_of(body, self.width)
        self.embedding = node_embedding(features, self.width)
        self.body = body
        widths = [self.width]
        if task.level == "graph":
            widths = [self.width * len(self.readout.pooling), *self.readout.hidden]
        self.head = nn.Sequential(nn.Dropout(self.readout.dropout))
        for wide, narrow in pairwise(widths):
            self.head.extend(nn.Sequential(nn.Linear(wide, narrow), nn.ReLU()))
        outputs = self.width if task.level == "link" else task.classes or len(task.targets)
        self.head.append(nn.Linear(widths[-1], outputs))
        if task.level != "graph":
            self.expect_steps(whole=True)
        self.scale = Scale(features, task)
        self.edition: int | None = None  # of a model that an earlier gtutor made; see earlier.py
        self.pretrained = False  #: whether `train` should only fine-tune it
        self.reading: Reading | None = None  #: how its file of molecules was read, if it had one
        self.layout: Layout | None = None  #: how its network's files were read, if it had any
        self.fingerprints: Tensor | None = None  #: what `remember_molecules` kept

    @property
    def features(self) -> Features:
        """What goes in, as a `Features`."""
        return self.scale.applied_to(self._features)

    @property
    def smoothing(self) -> int:
        """A node task's rounds of `smooth`. Unless you set them, `train` chooses on validation."""
        return 0 if self.scale.smoothing == UNDECIDED else int(self.scale.smoothing)

    @smoothing.setter
    def smoothing(self, rounds: int) -> None:
        if as_count("smoothing", rounds) and self.task.level != "node":
            raise ValueError("smoothing is for node tasks, and this model predicts for graphs.")
        self.scale.smoothing.fill_(rounds)

    def expect_steps(self, whole: bool) -> None:
        """If each step sees the `whole` graph, BatchNorm's older statistics only lag."""
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d):
                module.momentum = 1.0 if whole else 0.1

    def prepare(self, graph: Graph) -> Graph:
        """The raw `graph` with what needs no weights, such as positions. Call it only once.

        >>> model = build_model("gt", load("bace"))
        >>> model.prepare(Graph.from_smiles("CCO"))  # gt adds 3 self-loops to the 4 edges
        Graph(nodes=3, edges=7)
        """
        check_graph(graph)
        if graph.positions is not None:
            raise ValueError(
                "This graph already has positions, so it has been prepared. Pass the raw graph."
            )
        features = self.features
        if getattr(self.body, "reads_edges", True) == "as weights":  # which are not standardised
            features = replace(features, edge_mean=(), edge_std=())
        ready = conform(graph, features)
        if (own_prepare := getattr(self.body, "prepare", None)) is not None:
            ready = own_prepare(ready)
        if not isinstance(ready, Graph) or not torch.equal(ready.sizes, graph.sizes):
            raise ValueError(
                f"{type(self.body).__name__}.prepare must return a Graph with the same nodes as "
                f"{graph}, in graphs of the same `sizes`, such as `graph.replace(positions=...)`. "
                f"It returned {ready!r:.100}."
            )
        if ready.positions is None:  # the model needs none, but they mark a graph as prepared
            return ready.replace(positions=torch.zeros(ready.num_nodes, 0, device=ready.src.device))
        return ready

    def forward(self, graph: Graph, smoothed: bool = True) -> Tensor:
        """The raw outputs [graphs or nodes, outputs] for a prepared `graph`.

        `smoothed=False` leaves out a node task's `smooth`, as a sample from `Sampler` requires.
        """
        out = self.head(self._head_input(graph))  # [graphs or nodes, outputs]
        if self.task.level == "node" and self.smoothing and smoothed:
            return smooth(graph, out, self.smoothing)
        if (blend_in := getattr(self.body, "blend_in", None)) is not None:
            return blend_in(self.task, graph, out)
        return out

    def score_links(self, graph: Graph) -> Scorer:
        """For a prepared `graph`, a function from node numbers to scores [sources, nodes]."""
        if (own := getattr(self.body, "score_links", None)) is not None:
            return own(graph)
        z = self(graph)  # [nodes, width]
        return lambda sources: z[sources] @ z.T / self.width**0.5

    def represent(self, graph: Graph) -> Tensor:
        """[graphs or nodes, width]: what the last layer reads, for a prepared `graph`."""
        return self.head[:-1](self._head_input(graph))

    def _head_input(self, graph: Graph) -> Tensor:
        if not isinstance(graph, Graph) or graph.positions is None:
            raise ValueError("The model needs a prepared graph: call model(model.prepare(graph)).")
        check_graph(graph)
        h = self.embedding(graph.node_features)  # [nodes, width]
        h = self.body(graph, h)  # [nodes, width]
        if not isinstance(h, Tensor) or h.shape != (graph.num_nodes, self.width):
            got = f"shape {list(h.shape)}" if isinstance(h, Tensor) else f"a {type(h).__name__}"
            raise ValueError(
                f"{type(self.body).__name__}.forward must return a tensor of shape [nodes, width], "
                f"here [{graph.num_nodes}, {self.width}], but it returned {got}. gtutor does the "
                f"pooling and the last layer."
            )
        if self.task.level != "graph":
            return h
        return torch.cat([pool(graph, h, how) for how in self.readout.pooling], dim=1)

    def in_units(self, raw: Tensor) -> Tensor:
        """From `raw` outputs [rows, outputs] to probabilities, or numbers in the targets' units.

        >>> build_model("gcn", load("bace")).in_units(torch.zeros(1, 1))  # a logit of 0
        tensor([[0.5000]])
        """
        raw = raw.to(torch.promote_types(raw.dtype, torch.float32))
        scaled = raw * self.scale.gain.to(raw) + self.scale.shift.to(raw)
        if self.task.kind == "multiclass":
            return scaled.softmax(1)
        if self.task.kind == "binary":
            return scaled.sigmoid()
        return 10**scaled if self.task.log else scaled

    def set_scale(
        self,
        target_mean: Sequence[float],
        target_std: Sequence[float],
        logit_correction: float = 0.0,
    ) -> None:
        """Say what `in_units` must undo. `train` calls this.

        A raw output is then multiplied by its `target_std`, and its `target_mean` and the
        `logit_correction` are added.
        """
        self.scale.gain = torch.tensor(target_std, dtype=torch.float64)
        self.scale.shift = torch.tensor(target_mean, dtype=torch.float64) + logit_correction

    def attention_weights(self, graph: Graph) -> Tensor:
        """[layers, edges, heads]: the weights on the edges of a prepared `graph`, in evaluation.

        >>> model = build_model("gt", load("bace"), layers=1, heads=1)
        >>> graph = model.prepare(Graph.from_smiles("CCO"))
        >>> weights = model.attention_weights(graph)[0, :, 0]  # [edges]
        >>> round(weights[graph.dst == 1].sum().item(), 3)  # over the edges into node 1
        1.0
        """
        layers = [module for module in self.modules() if isinstance(module, SelfAttention)]
        if not layers:
            raise ValueError(f"{self.name} never forms attention weights on edges, so it has none.")
        weights: list[Tensor] = []
        try:
            for layer in layers:
                layer.recorded = weights
            with evaluating(self):
                self(graph.to(device_of(self)))
        finally:
            for layer in layers:
                layer.recorded = None
        return torch.stack(weights).cpu()


def check_network(model: object) -> Network:
    """The Network itself, also inside `torch.compile`, or a ValueError that says what to pass."""
    inner = getattr(model, "_orig_mod", model)
    if isinstance(inner, Network):
        return inner
    if isinstance(model, str):
        raise ValueError(f"Expected a model, not a name. Pass build_model({model!r}, dataset).")
    raise ValueError(
        f"Expected a whole model from build_model or load_model, not a {type(model).__name__}. For "
        f'layers of your own, call register_model("mine", Class) and build_model("mine", dataset).'
    )


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device


@contextlib.contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Evaluation mode and no gradients, and afterwards the mode that the model was in."""
    was_training = model.training
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        model.train(was_training)
        torch.clear_autocast_cache()  # it now holds copies of the weights that have no gradient
