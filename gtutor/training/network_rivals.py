"""What a model of a network must beat: a model with no edges, label propagation, or a formula."""

import warnings
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.datasets import Dataset
from gtutor.datasets.nodes import without_stand_ins
from gtutor.links import FROM_EDGES, FROM_FEATURES, matrix_of, normalised
from gtutor.models import build_model
from gtutor.task import ERRORS
from gtutor.training.baselines import trivial_answer
from gtutor.training.inference import predict
from gtutor.training.loop import train
from gtutor.training.metrics import score
from gtutor.training.ranking import link_ranks, mrr
from gtutor.training.recipe import recipe_for

ROUNDS = 20


def without_edges(dataset: Dataset, seed: int) -> Tensor:
    """For each node, the answer of an `mlp` that sees only its own features."""
    x, features = dataset.graph.node_features, dataset.features
    if x is not None and features.stand_ins:
        x, features = without_stand_ins(x, features)
    dataset = replace(dataset, graph=dataset.graph.replace(node_features=x), features=features)
    with warnings.catch_warnings(action="ignore"):  # that it ignores the edges
        model = build_model("mlp", dataset, seed=seed)
    train(model, dataset, replace(recipe_for(dataset, model), smoothing=()), seed=seed)
    return predict(model, dataset.graph)


def label_propagation(dataset: Dataset) -> Tensor:
    """[nodes, targets or classes]: a weighted mean of the training labels near each node.

    `dataset` is a node task. The method (Zhou et al. 2004) reads no features, and ignores
    directions. Validation chooses how far the labels spread.

    >>> data = from_networkx(networkx.karate_club_graph(), "club")
    >>> label_propagation(data)[[0, 33]].argmax(1)  # the leaders of the club's two factions
    tensor([0, 1])
    """
    task, graph, features = dataset.task, dataset.graph, dataset.features
    e = graph.edge_features if features.weighted or features.directed else None
    a = matrix_of(graph, None if e is None else e.sum(1))
    step = normalised(a + a.T)
    y = torch.full_like(dataset.labels, torch.nan)
    y[dataset.split["train"]] = dataset.labels[dataset.split["train"]]
    known = (~y.isnan()).float()
    y = (y.log10() if task.log else y).nan_to_num()
    if task.kind == "multiclass":
        y = F.one_hot(y[:, 0].long(), task.classes) * known

    def spread(onward: float) -> Tensor:
        first = z = torch.cat([y, known], dim=1).numpy()
        for _ in range(ROUNDS):
            z = onward * (step @ z) + first
        total, weight = torch.from_numpy(z).split([y.shape[1], known.shape[1]], dim=1)
        mean = 10 ** (total / weight) if task.log else total / weight
        return mean.where(weight > 0, trivial_answer(dataset).nan_to_num(task.log))

    valid = dataset.split["valid"]
    better = min if task.metric in ERRORS else max
    answers = map(spread, (0.3, 0.9))
    return better(answers, key=lambda x: score(task.metric, dataset.labels[valid], x[valid]))


def best_heuristic(dataset: Dataset) -> str:
    """The name of the formula for links that has the best MRR on the validation part."""
    has_numbers = dataset.features.real_columns and not dataset.features.only_stand_ins
    names = FROM_EDGES + FROM_FEATURES if has_numbers else FROM_EDGES
    return max(names, key=lambda name: mrr(link_ranks(name, dataset, "valid")))
