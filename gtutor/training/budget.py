"""One cell of the comparison: a data set, a model and a seed, on a fixed budget."""

import math
import time
from dataclasses import replace
from typing import Any

import torch

from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.models import build_model
from gtutor.models.registry import SHIPPED, find_model, options_of
from gtutor.training.baselines import trivial_score
from gtutor.training.history import best
from gtutor.training.inference import evaluate
from gtutor.training.loop import choose_device, train
from gtutor.training.recipe import Recipe, recipe_for

SIZE = {"width": 32, "layers": 2}  # of every model that has these options
ON_GRAPHS = Recipe(steps=400, batch_size=32, learning_rate=5e-3, keep_best_of=4)


def check_budget(budget: float) -> None:
    if not 0 < budget < math.inf:
        raise ValueError(f"budget must be a number above 0, not {budget}.")


def run_cell(
    dataset: Dataset, model: str, seed: int, *, budget: float = 1.0, device: str = "auto"
) -> dict[str, Any]:
    """Train and score the `model` of this name on `dataset`, as `gtutor compare` does.

    On a graph task every model gets 400 steps of 32 graphs, and on a node task its usual recipe.
    `budget` multiplies the steps. `seed` also decides the starting weights, and it and `device` are
    as for `train`.

    The result is a dict of `metric`, `valid`, `test`, `trivial`, `parameters`, `steps`, `device`,
    `seconds` and `cpu_seconds`. It uses one thread, because the order of a sum depends on the
    threads.

    >>> result = run_cell(load("bace").sample(50, 50, 50), "gcn", seed=0, budget=0.01)
    >>> result["steps"], result["metric"], result["trivial"]  # what guessing scores
    (4, 'roc_auc', 0.5)
    """
    check_dataset(dataset)
    check_budget(budget)
    where = choose_device(device)
    size = {name: SIZE[name] for name in options_of(find_model(model)) if name in SIZE}
    network = build_model(model, dataset, seed=seed, **({} if model in SHIPPED else size))
    recipe = ON_GRAPHS if dataset.task.level == "graph" else recipe_for(dataset, network)
    recipe = replace(recipe, steps=max(1, round(budget * (recipe.steps or recipe.epochs))))
    threads = torch.get_num_threads()
    start = time.perf_counter()
    cpu_start = time.thread_time()
    torch.set_num_threads(1)
    try:
        history = train(network, dataset, recipe, seed=seed, device=device)
        test = evaluate(network.to(where), dataset, "test")
    finally:
        torch.set_num_threads(threads)
    return {
        "metric": dataset.task.metric,
        "valid": best(history).valid,
        "test": test,
        "trivial": trivial_score(dataset, "test"),
        "parameters": sum(p.numel() for p in network.parameters()),
        "steps": recipe.steps,
        "device": where.type,
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.thread_time() - cpu_start,
    }
