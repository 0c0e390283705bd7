"""The network that every model shares: embed the nodes, run the model's layers, read out."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from gtutor.graph import Graph
from gtutor.models.parts.embedding import FeatureEmbedding, RealEmbedding
from gtutor.models.parts.layers import SelfAttention
from gtutor.ops import pool
from gtutor.task import Features, Task


class TooLarge(ValueError):
    """A model refuses a graph whose size it cannot afford. The message names one that can."""


@dataclass(frozen=True)
class Readout:
    """How a model wants a graph's nodes turned into a prediction. A node task only has dropout."""

    pooling: tuple[str, ...]  # the results are concatenated
    hidden: tuple[int, ...]  # the widths of the layers after pooling
    dropout: float = 0.0


class Network(nn.Module):
    """A whole model, as `build_model` and `load_model` return it.

    `model(model.prepare(graph))` gives the raw outputs that training fits: a row for each graph, or
    for each node in a node task, and a column for each target or class.
    `gtutor.training.predict` gives probabilities, or numbers in the targets' units.

    Its `body` is a module with a `width`, a `readout`, `prepare(graph)` and `forward(graph, h)`,
    and perhaps the `epochs` that suit it on a graph task.
    """

    def __init__(
        self, name: str, options: dict[str, Any], features: Features, task: Task, body: Any
    ) -> None:
        super().__init__()
        self.name, self.options, self.features, self.task = name, options, features, task
        self.embedding = (
            RealEmbedding(features.real_columns, body.width)
            if features.real_columns
            else FeatureEmbedding(features.node_sizes, body.width)
        )
        self.body = body
        widths = [body.width]
        if task.level == "graph":
            widths = [body.width * len(body.readout.pooling), *body.readout.hidden]
        self.head = nn.Sequential(nn.Dropout(body.readout.dropout))
        for wide, narrow in pairwise(widths):
            self.head.extend(nn.Sequential(nn.Linear(wide, narrow), nn.ReLU()))
        self.head.append(nn.Linear(widths[-1], task.classes or len(task.targets)))
        if task.level == "node":  # each step sees the whole graph, so older statistics only lag
            for module in self.modules():
                if isinstance(module, nn.BatchNorm1d):
                    module.momentum = 1.0
        # Training sets these, and `predict` applies them to the raw outputs.
        self.logit_correction = 0.0
        self.target_mean = [0.0] * len(task.targets)
        self.target_std = [1.0] * len(task.targets)

    def prepare(self, graph: Graph) -> Graph:
        """Compute what needs no weights, such as positions. Call it once, on a raw graph."""
        if graph.positions is not None:
            raise ValueError(
                "This graph already has positions, so it has been prepared. Pass the raw graph."
            )
        graph = self.body.prepare(graph)
        if graph.positions is None:  # the model needs none, but they mark a graph as prepared
            return graph.replace(positions=torch.zeros(graph.num_nodes, 0, device=graph.src.device))
        return graph

    def forward(self, graph: Graph) -> Tensor:
        if not isinstance(graph, Graph) or graph.positions is None:
            raise ValueError("The model needs a prepared graph: call model(model.prepare(graph)).")
        h = self.embedding(graph.node_features)  # [nodes, width]
        h = self.body(graph, h)  # [nodes, width]
        if self.task.level == "node":
            return self.head(h)
        pooled = [pool(graph, h, how) for how in self.body.readout.pooling]  # [graphs, width] each
        return self.head(torch.cat(pooled, dim=1))  # [graphs, targets]

    def attention_weights(self, graph: Graph) -> Tensor:
        """[layers, edges, heads]: the weights on the edges of a prepared graph, in evaluation."""
        if not (layers := [each for each in self.modules() if isinstance(each, SelfAttention)]):
            raise ValueError(f"{self.name} never forms attention weights on edges, so it has none.")
        weights: list[Tensor] = []
        try:
            for layer in layers:
                layer.recorded = weights
            self._outputs_of(SelfAttention, graph)
        finally:
            for layer in layers:
                layer.recorded = None
        return torch.stack(weights).cpu()

    def _outputs_of(self, kind: type[nn.Module], graph: Graph) -> list[Any]:
        """What each module of this kind returns, when a prepared graph is evaluated."""
        outputs: list[Any] = []
        hooks = [
            module.register_forward_hook(lambda _, __, output: outputs.append(output))
            for module in self.modules()
            if isinstance(module, kind)
        ]
        was_training = self.training
        try:
            with torch.no_grad():
                self.eval()(graph.to(self.embedding.weight.device))
        finally:
            self.train(was_training)
            for hook in hooks:
                hook.remove()
        return outputs
