"""`gt-pretrained` against its rivals, on ten of MoleculeACE's tables, three others and molhiv.

Nothing is tuned for a table. `gt-large` gets the recipe of `gt-pretrained`, but the higher rate
that all our models get from scratch.
"""

import time
from dataclasses import replace

import torch
from torch import Tensor

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import Dataset
from gtutor.datasets.chembl import TABLES
from gtutor.models import build_model
from gtutor.training import (
    forest_scores,
    gaussian_process_scores,
    predict,
    recipe_for,
    score,
    train,
)

TEN = [name.lower() for name in TABLES]
OTHERS = ["ESOL", "BBBP", "BACE"]
RIVALS = ["gaussian process", "forest"]
ALL_LABELS = "gaussian process, with the validation part"  # as the published scores were made


def jobs(done: list[Row]) -> list[Row]:
    return [
        *grid(dataset=TEN + OTHERS, model=RIVALS, seed=[0]),
        *grid(dataset=TEN, model=[ALL_LABELS, "gt", "gt-large"], seed=[0]),
        *grid(dataset=OTHERS, model=["gt"], seed=range(3)),
        *grid(dataset=TEN + OTHERS, model=["gt-pretrained"], seed=range(3)),
        *grid(dataset=["molhiv"], model=["gt-pretrained"], seed=[0]),
    ]


def answers(data: Dataset, model: str, seed: int, least_steps: int = 0) -> Tensor:
    """For each of the data set's molecules. `least_steps` is for `gt-large`."""
    if model == "forest":
        return forest_scores(data, seed=seed)
    if model == ALL_LABELS:
        data = replace(data, split={"train": torch.cat([data.split["train"], data.split["valid"]])})
    if model.startswith("gaussian process"):
        return gaussian_process_scores(data, seed=seed)
    network = build_model(model, data, seed=seed)
    recipe = recipe_for(data, network)
    if model == "gt-large":
        fine_tuning = recipe_for(data, build_model("gt-pretrained", data))
        examples = 2 * fine_tuning.epochs * len(data.split["train"])  # half of them are analogues
        steps = max(least_steps, examples // fine_tuning.examples_in_step) if least_steps else None
        recipe = replace(fine_tuning, learning_rate=recipe.learning_rate, steps=steps)
    # Validating changes no weight, so it is left out until the end.
    train(network, data, replace(recipe, validate_every=1000), seed=seed, device="cpu")
    return predict(network, data.graph)


def row(dataset: str, model: str, seed: int) -> Row:
    data = load(dataset)
    start = time.process_time()
    found = answers(data, model, seed)
    result: Row = {"metric": data.task.metric, "cpu_seconds": round(time.process_time() - start, 1)}
    for part, ids in data.split.items():
        result[part] = score(data.task.metric, data.labels[ids], found[ids])
    if model == "gt-pretrained" and dataset != "molhiv":
        test = data.split["test"]
        mean = (found[test] + gaussian_process_scores(data, test)) / 2
        result["test_of_mean"] = score(data.task.metric, data.labels[test], mean)
    return result
