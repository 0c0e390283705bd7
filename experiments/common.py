"""What several experiments do: open data once, list a grid of jobs, and score a model."""

import os
import time
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from pathlib import Path

from experiments.runner import Row
from gtutor import datasets
from gtutor.datasets import Dataset, example_table, read_molecules
from gtutor.models import Network
from gtutor.training import Recipe, evaluate, forest_scores, score, train

TARGETS = {"BBBP": "p_np", "ESOL": "measured log solubility in mols per litre"}


@lru_cache(maxsize=2)
def load(name: str) -> Dataset:
    """A data set, or one of three tables that stand for a user's own.

    MoleculeNet's BBBP.csv and ESOL.csv must lie in the folder `tables` of GTUTOR_DATA.
    """
    if name == "BACE":
        return read_molecules(example_table())
    if name in TARGETS:
        folder = Path(os.environ.get("GTUTOR_DATA", "."), "tables")
        return read_molecules(folder / f"{name}.csv", targets=TARGETS[name])
    return datasets.load(name)


def grid(**axes: Iterable[object]) -> list[Row]:
    """A job for each combination of values."""
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def trained(model: Network, data: Dataset, seed: int, recipe: Recipe | None = None) -> Row:
    """Train the model, and give its scores and the time, which includes its encodings."""
    start = time.process_time()
    train(model, data, recipe, seed=seed, device="cpu")
    scores = {part: evaluate(model, data, part) for part in ("valid", "test")}
    return scores | {"cpu_seconds": round(time.process_time() - start, 1)}


def forest(data: Dataset, seed: int) -> Row:
    """The same for a random forest on fingerprints."""
    start = time.process_time()
    answers = forest_scores(data, seed=seed)
    parts = {part: data.split[part] for part in ("valid", "test")}
    scores = {p: score(data.task.metric, data.labels[i], answers[i]) for p, i in parts.items()}
    return scores | {"cpu_seconds": round(time.process_time() - start, 1)}
