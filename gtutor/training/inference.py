"""Use a model: predictions for graphs, and a score for a part of a split."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.graph import Graph
from gtutor.models import Network, smooth
from gtutor.models.network import check_network, device_of, evaluating
from gtutor.models.pretrained import open_model
from gtutor.ops.checks import check_graph
from gtutor.sampling import Sampler
from gtutor.training.fitness import check_can_score, part_of
from gtutor.training.metrics import METRICS
from gtutor.training.ranking import link_ranks, mrr

# A model may hold something for each pair of nodes in a graph, so batches are sized by their pairs.
PAIRS_TO_PREPARE = 16_000_000
PAIRS_TO_RUN = 1_000_000
GRAPHS_TO_RUN = 256
NODES_TO_RUN = 8_192  # where a node's result needs no other node


class Part(NamedTuple):
    """A part of a split, prepared for one model."""

    graph: Graph
    labels: Tensor
    nodes: Tensor | None  # in a node task, the graph is whole and these are the part's nodes


def predict(model: Network, graph: Graph) -> Tensor:
    """The probabilities that `model` gives for a raw `graph`, or numbers in the targets' units.

    The result is [graphs, targets or classes], and in a node task has a row for each node. A raw
    graph is one that has not been through `Network.prepare`.

    >>> molecules = batch([Graph.from_smiles("CCO"), Graph.from_smiles("OCC")])
    >>> chances = predict(load_pretrained("bace"), molecules)
    >>> chances.shape, torch.allclose(chances[0], chances[1], atol=1e-5)  # both are ethanol
    (torch.Size([2, 1]), True)
    """
    if check_network(model).task.level == "link":
        raise ValueError("This model predicts links. Use top_links or score_pairs.")
    check_graph(graph)
    pieces = _pieces(graph, PAIRS_TO_PREPARE, graph.num_graphs)
    return model.in_units(torch.cat([raw_outputs(model, model.prepare(p)) for p in pieces]))


def embed(model: Network | str | Path, graph: Graph) -> Tensor:
    """[graphs, width]: the vectors that the model's last layer reads, for a raw `graph`.

    In a node task there is a row for each node. `model` may also be a file, or "gt-pretrained".

    >>> embed("gt-pretrained", Graph.from_smiles("CCO")).shape
    torch.Size([1, 512])
    """
    network = open_model(model)
    check_graph(graph)
    pieces = (network.prepare(piece) for piece in _pieces(graph, PAIRS_TO_RUN, GRAPHS_TO_RUN))
    with evaluating(network):
        return torch.cat([network.represent(p.to(device_of(network))).cpu() for p in pieces])


def evaluate(model: Network, dataset: Dataset, part: str) -> float:
    """The score of `model` by the metric of `dataset`, on its "train", "valid" or "test" `part`.

    >>> round(evaluate(load_pretrained("bace"), load("bace"), "test"), 1)  # guessing gets 0.5
    0.8
    """
    if check_network(model).task.level == "link":
        return mrr(link_ranks(model, dataset, part))
    labels, predictions = predict_part(model, dataset, part)
    return METRICS[dataset.task.metric](labels, predictions)


def predict_part(model: Network, dataset: Dataset, part: str) -> tuple[Tensor, Tensor]:
    """The labels of a part of the split, and the model's predictions for them."""
    check_can_score(model, dataset)
    ids = part_of(dataset, part)
    if dataset.task.level == "node":
        raw = raw_outputs(model, model.prepare(dataset.graph), ids)
        return dataset.labels[ids], model.in_units(raw)
    return dataset.labels[ids], predict(model, dataset.graph.select(ids))


def prepare_parts(model: Network, dataset: Dataset, *names: str) -> list[Part]:
    split = [part_of(dataset, name) for name in names]
    if dataset.task.level == "node":
        graph = model.prepare(dataset.graph)
        return [Part(graph, dataset.labels[ids], ids) for ids in split]
    return [Part(model.prepare(dataset.graph.select(i)), dataset.labels[i], None) for i in split]


def score_part(model: Network, part: Part, metric: str) -> float:
    return METRICS[metric](part.labels, model.in_units(raw_outputs(model, part.graph, part.nodes)))


def raw_outputs(model: Network, prepared: Graph, nodes: Tensor | None = None) -> Tensor:
    """A row for each graph. In a node task, for each of these `nodes`, or for all."""
    rows = slice(None) if nodes is None else nodes
    where = device_of(model)
    with evaluating(model):
        if model.task.level != "node" or getattr(model.body, "reach", None) != 0:
            pieces = _pieces(prepared, PAIRS_TO_RUN, GRAPHS_TO_RUN)
            return torch.cat([model(piece.to(where)).cpu() for piece in pieces])[rows]
        sampler = Sampler(prepared)
        needed = torch.arange(prepared.num_nodes)[slice(None) if model.smoothing else rows]
        batches = (sampler.around(ids, steps=0).to(where) for ids in needed.split(NODES_TO_RUN))
        out = torch.cat([model(batch, smoothed=False).cpu() for batch in batches])
        return smooth(sampler.graph, out, model.smoothing)[rows] if model.smoothing else out


def _pieces(graph: Graph, most_pairs: int, most_graphs: int) -> Iterator[Graph]:
    """The graphs in order, in batches within both limits. A larger graph goes alone."""
    first = 0
    pairs = 0
    for g, size in enumerate(graph.sizes.tolist()):
        if g > first and (pairs + size**2 > most_pairs or g - first == most_graphs):
            yield graph.select(range(first, g))
            first = g
            pairs = 0
        pairs += size**2
    yield graph.select(range(first, graph.num_graphs)) if first else graph
