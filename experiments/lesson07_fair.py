"""The paper's models and baselines, each at one size and on one budget, for lesson 7.

Validation chooses between two learning rates: in each fold, or else on seed 0.
"""

import time
from dataclasses import replace

import torch
from sklearn.model_selection import StratifiedKFold

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import Dataset
from gtutor.models import Network, build_model
from gtutor.models.registry import find_model, options_of
from gtutor.training import Recipe, recipe_for, score, train
from gtutor.training.baselines import trivial_score
from gtutor.training.history import best
from gtutor.training.inference import predict_part
from gtutor.training.metrics import resampled

FOLDS = 10
DRAWS = 100  # pretend test sets, the same for every model
IN_FOLDS = ("mutag", "cox2_md", "proteins")
CITATIONS = ("cora", "citeseer", "pubmed")

ALL = ["gcn", "sat", "lsat", "graphormer", "sapdgt", "gps", "gps-no-gnn", "gkat", "dgt"]
CONTROLS = {"gps-no-gnn, no norm": ("gps-no-gnn", {"encoding_norm": False})}  # for claim 4
CELLS = {
    "nci1": ALL,
    "mutag": ALL,
    "proteins": ALL,
    "cox2_md": ALL,
    "molhiv": ALL,
    "zinc_subset": [*ALL, *CONTROLS],
    "cora": ALL,
    "citeseer": ALL,
    "pubmed": ["gcn", "lsat", "sapdgt"],  # both exact models refuse it
    "lastfm_asia_structure": ["gcn", "lsat"],  # a run of SAT takes a quarter of an hour
    "minesweeper": ["mlp", "gcn", "lsat", "gps"],  # for claim 10
    "tolokers": ["mlp", "gcn", "lsat", "gps"],
}


def jobs(done: list[Row]) -> list[Row]:
    found = []
    for name, models in CELLS.items():
        folds = range(FOLDS if name in IN_FOLDS else 1)
        found += grid(dataset=[name], model=models, seed=[0], fold=folds)
    for first in done:
        if first["seed"] == 0 and first["dataset"] not in IN_FOLDS:
            same = {key: first[key] for key in ("dataset", "model")}
            found += [same | {"seed": seed, "fold": 0, "rate": first["rate"]} for seed in (1, 2)]
    return found


def build(model: str, data: Dataset, seed: int) -> Network:
    """2 layers of 32, with the encoding that the model's paper has."""
    name, changes = CONTROLS.get(model, (model, {}))
    wanted: Row = {"width": 32, "layers": 2, "encoding": "random_walk"}
    if data.task.kind == "regression":  # ZINC's target is a sum over the atoms, and has no noise
        wanted |= {"pooling": ("sum",), "dropout": 0.0}
    options = {key: wanted[key] for key in options_of(find_model(name)) if key in wanted}
    return build_model(name, data, seed=seed, **options, **changes)


def budget(data: Dataset) -> tuple[Recipe, list[float]]:
    """The recipe for every model, and its two rates. Nothing is smoothed, as in the paper."""
    if data.name in CITATIONS:  # these are overfitted within 40 steps, so more would not help
        return replace(recipe_for(data), steps=40, smoothing=()), [0.01, 0.03]
    if data.task.level == "node":
        return replace(recipe_for(data), steps=200, smoothing=()), [0.005, 0.02]
    steps = 400 if data.name in IN_FOLDS else 2000
    return Recipe(steps=steps, batch_size=32, keep_best_of=4), [0.002, 0.008]


def in_fold(data: Dataset, fold: int) -> Dataset:
    """One tenth is the test part, and the next the validation part. Each has every class."""
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
    tenths = [torch.from_numpy(ids) for _, ids in splitter.split(data.labels, data.labels[:, 0])]
    test, valid, *others = tenths[fold:] + tenths[:fold]
    return replace(data, split={"train": torch.cat(others), "valid": valid, "test": test})


def row(dataset: str, model: str, seed: int, fold: int, rate: float | None = None) -> Row:
    data = in_fold(load(dataset), fold) if dataset in IN_FOLDS else load(dataset)
    metric = data.task.metric
    recipe, rates = budget(data)
    start = time.process_time()
    tried = {}
    for each in [rate] if rate else rates:
        network = build(model, data, seed)
        history = train(network, data, replace(recipe, learning_rate=each), seed=seed, device="cpu")
        tried[each] = network, best(history)
    seconds = (time.process_time() - start) / len(tried)

    winner = best([report for _, report in tried.values()])
    chosen = next(each for each in tried if tried[each][1] is winner)
    labels, answers = predict_part(tried[chosen][0], data, "test")
    (draws,) = resampled(metric, labels, [answers], DRAWS, seed=fold)
    return {
        "rate": chosen,
        "steps": recipe.steps,
        "metric": metric,
        "valid": winner.valid,
        "trivial": trivial_score(data, "test"),
        "cpu_seconds": round(seconds, 1),
        "test": score(metric, labels, answers),
        "resampled": " ".join(f"{each:.3f}" for each in draws),
    }
