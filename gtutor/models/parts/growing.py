"""Grow the forest that `gt-distilled` learns from, and that `gt+forest` keeps."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from gtutor.models.parts.forest import Forest
from gtutor.task import Task

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

SAMPLES = 10  # of the training graphs
TREES = 30  # on each sample
BOOSTED = 100  # trees on each sample, for a number
SHRINK = 0.1  # the share of its answer that each of those adds
MOST = 4_000  # graphs in a sample


def grow(
    task: Task, inputs: Callable[[Tensor], Tensor], targets: Tensor, later_shift: float, seed: int
) -> Forest:
    """`inputs` gives the rows of some graphs. `later_shift` will be added to its logits."""
    random = np.random.default_rng(seed)
    trees: list[list[Tree]] = []
    offsets = []
    for labels in targets.T.numpy():
        groups = [np.flatnonzero(~np.isnan(labels))]
        shift = 0.0
        if task.kind == "binary" and 0 in labels and 1 in labels:  # each sample is balanced
            groups = [np.flatnonzero(labels == 0), np.flatnonzero(labels == 1)]
            shift = math.log(len(groups[1]) / len(groups[0]))  # back to the true odds
        if not len(groups[0]):  # a target with no label here gets the answer of an untrained model
            groups = [np.arange(len(labels))]
            labels = np.full(len(labels), 0.5 if task.kind == "binary" else 0.0)
        each = min(MOST // len(groups), *map(len, groups))
        trees.append([])
        for _ in range(SAMPLES):
            ids = np.concatenate([random.choice(group, each, replace=False) for group in groups])
            x = inputs(torch.from_numpy(ids)).numpy()
            y = np.eye(task.classes)[labels[ids].astype(int)] if task.classes else labels[ids]
            trees[-1] += _some_trees(task.kind, x, y, int(random.integers(2**32)))
        offsets += [shift - later_shift] * (task.classes or 1)
    gain = SHRINK * BOOSTED if task.kind == "regression" else 1.0  # the forest takes their mean
    forest = Forest()
    forest.keep(trees, gain, torch.tensor(offsets))
    return forest


def _some_trees(kind: str, x: np.ndarray, y: np.ndarray, seed: int) -> list["Tree"]:
    """For classes, trees that vote. For a number, boosted trees: each fits what the others left."""
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

    if kind == "regression":
        boosted = GradientBoostingRegressor(
            n_estimators=BOOSTED,
            learning_rate=SHRINK,
            max_depth=4,
            min_samples_leaf=3,
            max_features=0.1,
            subsample=0.7,
            init="zero",  # the targets are standardised
            random_state=seed,
        )
        return [tree.tree_ for tree in boosted.fit(x, y).estimators_[:, 0]]
    # On labels of 0 and 1, a regression tree is a classification tree with Gini's criterion.
    forest = RandomForestRegressor(
        TREES,
        max_features="sqrt",
        min_samples_leaf=2,
        n_jobs=torch.get_num_threads(),
        random_state=seed,
    )
    return [tree.tree_ for tree in forest.fit(x, y).estimators_]
