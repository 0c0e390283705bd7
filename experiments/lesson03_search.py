"""The search for `gt`'s defaults on molhiv.

It never reads the test set. The validation set has only 81 actives, so a second one is held out
from the training set: the 4,113 latest molecules whose scaffold occurs only once, as theirs do.
"""

from collections import Counter
from dataclasses import asdict, replace
from functools import cache

import torch
from rdkit import Chem, rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import Dataset
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, train

START: Row = {"width": 48, "layers": 2, "dropout": 0.1, "pooling": "mean"}
START |= {"rings": False, "virtual_node": False}
START |= {"epochs": 20, "learning_rate": 2e-3, "weight_decay": 0.01, "average_last": 0.0}

# Each candidate's changes from START. First one at a time, and then those that helped, together.
CANDIDATES: dict[str, Row] = {
    "start": {},
    "mean and max": {"pooling": "mean+max"},
    "mean and sum": {"pooling": "mean+sum"},
    "virtual node": {"virtual_node": True},
    "rings": {"rings": True},
    "dropout 0.3": {"dropout": 0.3},
    "weight decay 0.5": {"weight_decay": 0.5},
    "rate 0.005": {"learning_rate": 5e-3},
    "averaged weights": {"average_last": 0.5},
    "40 epochs": {"epochs": 40},
}
BOTH = {"rings": True, "dropout": 0.3}
CANDIDATES |= {
    "rings, dropout 0.3": BOTH,
    "rings, dropout 0.5": BOTH | {"dropout": 0.5},
    "both, 40 epochs": BOTH | {"epochs": 40},
    "both, 40 epochs, decay": BOTH | {"epochs": 40, "weight_decay": 0.5},
    "both, 40 epochs, averaged": BOTH | {"epochs": 40, "average_last": 0.5},
    "both, 40 epochs, virtual node": BOTH | {"epochs": 40, "virtual_node": True},
    "both, 40 epochs, max": BOTH | {"epochs": 40, "pooling": "mean+max"},
    "both, 3 layers of 64": BOTH | {"epochs": 30, "layers": 3, "width": 64},
}
LONG = BOTH | {"epochs": 60, "weight_decay": 0.5}
CANDIDATES |= {
    "long": LONG,
    "long, decay 1.5": LONG | {"weight_decay": 1.5},
    "long, averaged": LONG | {"average_last": 0.5},
}
DEEP = BOTH | {"epochs": 30, "layers": 3, "width": 64, "weight_decay": 0.5}
CANDIDATES |= {"deep": DEEP, "deep, averaged": DEEP | {"average_last": 0.5}}


@cache
def without_test_set() -> Dataset:
    dataset = load("molhiv")
    ids = dataset.split["train"].sort().values
    with rdBase.BlockLogs():
        molecules = (Chem.MolFromSmiles(dataset.smiles[i]) for i in ids.tolist())
        scaffolds = [
            MurckoScaffoldSmiles(mol=molecule) if molecule else "" for molecule in molecules
        ]
    counts = Counter(scaffolds)
    held = ids[torch.tensor([counts[scaffold] == 1 for scaffold in scaffolds])][-4113:]
    split = {"train": ids[~torch.isin(ids, held)], "valid": dataset.split["valid"], "held": held}
    return replace(dataset, split=split)


def jobs(done: list[Row]) -> list[Row]:
    return grid(candidate=CANDIDATES, seed=range(3))


def row(candidate: str, seed: int) -> Row:
    data = without_test_set()
    settings = START | CANDIDATES[candidate]
    training = {key: value for key, value in settings.items() if key in asdict(Recipe())}
    options = {key: value for key, value in settings.items() if key not in training}
    options["pooling"] = tuple(options["pooling"].split("+"))
    model = build_model("gt", data, seed=seed, **options)
    recipe = Recipe(keep_best_of=1, **training)  # validates once, at the end
    history = train(model, data, recipe, seed=seed, device="cpu")
    return settings | {"valid": history[-1].valid, "held_out": evaluate(model, data, "held")}
