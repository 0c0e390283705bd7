"""Splits for someone's own data: the one that they give, or a random one."""

from collections.abc import Mapping
from itertools import combinations

import torch
from torch import Tensor

from gtutor.core.counts import Indices
from gtutor.datasets.dataset import as_examples, random_split
from gtutor.task import Task

PARTS = ("train", "valid", "test")


def given_split(split: Mapping[str, Indices], count: int, level: str) -> dict[str, Tensor]:
    names = list(split) if isinstance(split, Mapping) else []
    renamed = {"valid" if name in ("val", "validation") else name: name for name in names}
    if set(renamed) != set(PARTS):
        raise ValueError(
            f'split must be a dictionary with "train", "valid" and "test", each a list of {level} '
            f"numbers or a mask. Got {names or type(split).__name__}."
        )
    parts = {part: as_examples(part, split[renamed[part]], count, level) for part in PARTS}
    for a, b in combinations(PARTS, 2):
        both = parts[a][torch.isin(parts[a], parts[b])]
        if len(both):
            raise ValueError(
                f"{level.capitalize()} {int(both[0])} is in both {a} and {b}, which would flatter "
                f"the scores. Put it into one."
            )
    return parts


def balanced_split(labels: Tensor, task: Task) -> dict[str, Tensor]:
    """The labelled examples, 70 / 15 / 15 at random, with each class shared out likewise."""
    labelled = (~labels.isnan()).any(1)
    groups = [labelled]
    if task.kind != "regression" and labels.shape[1] == 1:
        groups = [labels[:, 0] == label for label in labels[labelled].unique()]
    members = [group.nonzero()[:, 0] for group in groups]
    splits = [{p: ids[i] for p, i in random_split(len(ids)).items()} for ids in members]
    return {part: torch.cat([each[part] for each in splits]).sort().values for part in PARTS}
