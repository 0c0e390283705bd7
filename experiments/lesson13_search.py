"""Settings for fine-tuning `gt-pretrained`, scored without any test molecule.

A quarter of the other molecules of MoleculeACE's seven small tables is held out. ESOL has its own
validation part.
"""

from dataclasses import replace

import numpy as np
import torch

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import Dataset
from gtutor.datasets.chembl import TABLES
from gtutor.models import build_model
from gtutor.training import evaluate, gaussian_process_scores, score, train
from gtutor.training.recipe import WITH_ANALOGUES

SMALL = [name.lower() for name, molecules in TABLES.items() if molecules < 1000]
RECIPES = {
    "analogues": replace(WITH_ANALOGUES, epochs=8, average_last=0),
    "analogues, averaged": replace(WITH_ANALOGUES, epochs=8, average_last=0.5),
    "analogues, averaged, 12 epochs": replace(WITH_ANALOGUES, epochs=12, average_last=0.5),
    "no analogues, 16 epochs": replace(WITH_ANALOGUES, epochs=16, average_last=0, analogues=0),
}


def without_test(name: str) -> Dataset:
    data = load(name)
    if name == "ESOL":
        return data
    ids = torch.cat([data.split["train"], data.split["valid"]]).sort().values
    ids = ids[torch.randperm(len(ids), generator=torch.Generator().manual_seed(0))]
    held_out = torch.arange(len(ids)) % 4 == 0
    return replace(data, split={"train": ids[~held_out], "valid": ids[held_out]})


def validated(data: Dataset, recipe: str) -> float:
    valid = data.split["valid"]
    if recipe not in RECIPES:
        return score(data.task.metric, data.labels[valid], gaussian_process_scores(data, valid))
    quiet = replace(RECIPES[recipe], validate_every=100)
    model = build_model("gt-pretrained", data)
    train(model, data, quiet, device="cpu")
    return evaluate(model, data, "valid")


def jobs(done: list[Row]) -> list[Row]:
    return grid(recipe=[*RECIPES, "gaussian process"])


def row(recipe: str) -> Row:
    esol, *small = (validated(without_test(name), recipe) for name in ["ESOL", *SMALL])
    return {"moleculeace": np.mean(small), "ESOL": esol}
