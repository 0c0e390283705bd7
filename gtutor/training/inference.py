"""Use a model: predictions for graphs, and a score for a part of a split."""

from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.graph import Graph
from gtutor.models import Network
from gtutor.ops.checks import check_graph
from gtutor.training.metrics import METRICS


class Part(NamedTuple):
    """A part of a split, prepared for one model."""

    graph: Graph
    labels: Tensor
    nodes: Tensor | None  # in a node task, the graph is whole and these are the part's nodes


def predict(model: Network, graph: Graph) -> Tensor:
    """Probabilities, or numbers in the targets' units, for a raw graph.

    There is a row for each graph, or node in a node task, and a column for each target or class.
    """
    check_graph(graph)
    return predict_prepared(model, model.prepare(graph))


def evaluate(model: Network, dataset: Dataset, part: str) -> float:
    """The data set's own metric on its "train", "valid" or "test" part."""
    if part not in dataset.split:
        raise ValueError(f"There is no part {part!r}. Choose {', '.join(dataset.split)}.")
    return score_part(model, prepare_parts(model, dataset, part)[0], dataset.task.metric)


def prepare_parts(model: Network, dataset: Dataset, *names: str) -> list[Part]:
    split = [dataset.split[name] for name in names]
    if dataset.task.level == "node":
        graph = model.prepare(dataset.graph)
        return [Part(graph, dataset.labels[ids], ids) for ids in split]
    return [Part(model.prepare(dataset.graph.select(i)), dataset.labels[i], None) for i in split]


def score_part(model: Network, part: Part, metric: str) -> float:
    predictions = predict_prepared(model, part.graph)
    rows = slice(None) if part.nodes is None else part.nodes
    return METRICS[metric](part.labels, predictions[rows])


def raw_outputs(model: Network, graph: Graph) -> Tensor:
    device, was_training = model.embedding.weight.device, model.training
    model.eval()
    try:
        with torch.no_grad():
            batches = torch.arange(graph.num_graphs).split(256)
            pieces = map(graph.select, batches) if len(batches) > 1 else [graph]
            return torch.cat([model(piece.to(device)).cpu() for piece in pieces])
    finally:
        model.train(was_training)


def predict_prepared(model: Network, graph: Graph) -> Tensor:
    raw = raw_outputs(model, graph)
    if model.task.kind == "multiclass":
        return raw.softmax(1)
    if model.task.kind == "binary":
        return (raw + model.logit_correction).sigmoid()
    return raw * torch.tensor(model.target_std) + torch.tensor(model.target_mean)
