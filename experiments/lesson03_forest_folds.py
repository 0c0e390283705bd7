"""Choose the settings of `gt-distilled` and `gt+forest` by cross-validation. No test set is read.

The training and validation parts are pooled, and split by scaffold into folds. In molhiv, whose
validation molecules each have a scaffold to themselves, only such molecules are held out.
"""

from collections import Counter
from dataclasses import replace
from functools import lru_cache

import torch
from sklearn.model_selection import GroupKFold

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import Dataset
from gtutor.datasets.molecules import read_smiles
from gtutor.models import BlendedGT, build_model
from gtutor.training import evaluate, recipe_for, train

FOLDS = 3
BLENDS = (0.0, 0.25, 0.5, 0.75, 1.0)  # 0 is the transformer alone, and 1 the forest alone
CANDIDATES: dict[str, Row] = {
    "start": {},
    "no teacher": {"teacher": 0.0},
    "only the teacher": {"teacher": 1.0},
    "3 layers of 64": {"layers": 3, "width": 64},
}
ON_TABLES = ["start", "no teacher"]  # the others are about molhiv alone
START: Row = {"width": 48, "layers": 2, "dropout": 0.3, "pooling": ("mean",), "teacher": 0.7}


@lru_cache(maxsize=1)
def folds(name: str) -> list[Dataset]:
    data = load(name)
    pooled = torch.cat([data.split["train"], data.split["valid"]])
    molecules = read_smiles([data.smiles[i] for i in pooled.tolist()])
    members = Counter(molecules.scaffolds)
    largest = 1 if name == "molhiv" else len(pooled) // 10  # of the families that are held out
    small = [i for i, family in enumerate(molecules.scaffolds) if members[family] <= largest]
    candidates = pooled[[molecules.places[i] for i in small]]
    families = [str(molecules.scaffolds[i]) for i in small]
    found = []
    for _, rows in GroupKFold(FOLDS, shuffle=True, random_state=0).split(small, groups=families):
        held = candidates[rows]
        found.append(
            replace(data, split={"train": pooled[~torch.isin(pooled, held)], "valid": held})
        )
    return found


def jobs(done: list[Row]) -> list[Row]:
    each = range(FOLDS)
    return [
        *grid(dataset=["ESOL", "BBBP", "BACE"], name=ON_TABLES, fold=each, repeat=[0]),
        *grid(dataset=["molhiv"], name=CANDIDATES, fold=each, repeat=[0]),
        *grid(dataset=["molhiv"], name=ON_TABLES, fold=each, repeat=[1, 2]),  # for lesson 3
    ]


def row(dataset: str, name: str, fold: int, repeat: int) -> Row:
    """One run gives the score of every blend, since the blend plays no part in training."""
    data = folds(dataset)[fold]
    seed = fold + FOLDS * repeat
    model = build_model("gt+forest", data, seed=seed, **START | CANDIDATES[name])
    recipe = replace(recipe_for(data, model), keep_best_of=1)  # validates once, at the end
    train(model, data, recipe, seed=seed, device="cpu")
    assert isinstance(model.body, BlendedGT)
    scores: Row = {"metric": data.task.metric}
    for blend in BLENDS:
        model.body.blend = blend
        scores[f"blend_{blend:g}"] = evaluate(model, data, "valid")
    return scores
