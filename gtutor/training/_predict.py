"""Use a model: predictions for graphs, and a score for a part of a split."""

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.graph import Graph
from gtutor.models import Network
from gtutor.ops._checks import check_graph
from gtutor.training._metrics import METRICS


def predict(model: Network, graph: Graph) -> Tensor:
    """[graphs, targets] for a raw graph: probabilities, or numbers in the targets' units."""
    check_graph(graph)
    return predict_prepared(model, model.prepare(graph))


def evaluate(model: Network, dataset: Dataset, part: str) -> float:
    """The data set's own metric on its "train", "valid" or "test" part."""
    if part not in dataset.split:
        raise ValueError(f"There is no part {part!r}. Choose {', '.join(dataset.split)}.")
    ids = dataset.split[part]
    predictions = predict(model, dataset.graph.select(ids))
    return METRICS[dataset.task.metric](dataset.labels[ids], predictions)


def predict_prepared(model: Network, graph: Graph) -> Tensor:
    device, was_training = model.embedding.weight.device, model.training
    model.eval()
    try:
        with torch.no_grad():
            batches = torch.arange(graph.num_graphs).split(256)
            raw = torch.cat([model(graph.select(ids).to(device)).cpu() for ids in batches])
    finally:
        model.train(was_training)
    if model.task.kind == "binary":
        return (raw + model.logit_correction).sigmoid()
    return raw * torch.tensor(model.target_std) + torch.tensor(model.target_mean)
