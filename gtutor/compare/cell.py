"""One cell of the comparison: a data set, a model and a seed, on a fixed budget."""

import math
import time
from dataclasses import replace
from typing import Any

import torch

from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.models import build_model
from gtutor.models.registry import find_model, options_of
from gtutor.task import Task
from gtutor.training.baselines import trivial_answer
from gtutor.training.fitness import check_can_train
from gtutor.training.inference import prepare_parts, score_part
from gtutor.training.loop import choose_device, fit, kept
from gtutor.training.metrics import METRICS
from gtutor.training.recipe import Recipe, default_recipe

SIZE = {"width": 32, "layers": 2}  # of every model that has these options


def check_budget(budget: float) -> None:
    if not 0 < budget < math.inf:
        raise ValueError(f"budget must be a number above 0, not {budget}.")


def budget_recipe(task: Task, budget: float) -> Recipe:
    check_budget(budget)
    recipe = default_recipe(task)
    if task.level == "node":
        return replace(recipe, steps=max(1, round(budget * recipe.epochs)))
    return Recipe(
        steps=max(1, round(budget * 400)), batch_size=32, learning_rate=5e-3, keep_best_of=4
    )


def run_cell(
    dataset: Dataset, model: str, seed: int, *, budget: float = 1.0, device: str = "auto"
) -> dict[str, Any]:
    """Train and score one model as `gtutor compare` does. `budget` multiplies the steps.

    Gives `metric`, `valid`, `test`, `trivial`, `parameters`, `steps`, `device`, `seconds` and
    `cpu_seconds`. It uses one thread, because the order of a sum depends on the threads.
    """
    check_dataset(dataset)
    recipe = budget_recipe(dataset.task, budget)
    where = choose_device(device)
    metric = dataset.task.metric
    size = {name: SIZE[name] for name in options_of(find_model(model)) if name in SIZE}
    network = build_model(model, dataset, seed=seed, **size)
    check_can_train(network, dataset)
    threads = torch.get_num_threads()
    start = time.perf_counter()
    cpu_start = time.thread_time()
    torch.set_num_threads(1)
    try:
        training, valid, test = prepare_parts(network, dataset, "train", "valid", "test")
        history = fit(network, training, valid, recipe, seed, where)
        scores = {
            "valid": kept(history, recipe).valid,
            "test": score_part(network.to(where), test, metric),
        }
    finally:
        torch.set_num_threads(threads)
    return {
        "metric": metric,
        **scores,
        "trivial": METRICS[metric](
            test.labels, trivial_answer(dataset).expand(len(test.labels), -1)
        ),
        "parameters": sum(p.numel() for p in network.parameters()),
        "steps": recipe.steps,
        "device": where.type,
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.thread_time() - cpu_start,
    }
