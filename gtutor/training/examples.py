"""The training part as the loop meets it: standardised targets, in batches."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from gtutor.task import Task
from gtutor.training.recipe import Recipe


def target_scale(task: Task, labels: Tensor) -> tuple[list[float], list[float]]:
    """The mean and spread by which numeric targets are standardised. Classes stay as they are."""
    if task.kind != "regression":
        return [0.0] * len(task.targets), [1.0] * len(task.targets)
    known = labels.where(~labels.isnan().all(0), 0.0).numpy()  # a target may have no label here
    std = np.nanstd(known, axis=0)
    return np.nanmean(known, axis=0).tolist(), np.where(std > 0, std, 1.0).tolist()


class Batches:
    """A run's batches. An epoch has all of `always`, and `drawn` of the `others`, chosen afresh."""

    def __init__(self, task: Task, targets: Tensor, recipe: Recipe, analogues: int = 0) -> None:
        """The last so many targets may be `analogues`, of which an epoch is at most half."""
        self.thinned = False
        if recipe.negatives_per_positive and task.kind == "binary" and len(task.targets) == 1:
            self.always = torch.where(targets[:, 0] == 1)[0]
            self.others = torch.where(targets[:, 0] == 0)[0]
            if not len(self.always) or not len(self.others):
                raise ValueError(
                    "The training part has only one class. Use more examples, or another split."
                )
            self.drawn = min(len(self.others), recipe.negatives_per_positive * len(self.always))
            self.thinned = True
        else:
            real = len(targets) - analogues
            self.always = torch.where((~targets[:real].isnan()).any(1))[0]
            self.others = torch.arange(real, len(targets))
            self.drawn = min(analogues, len(self.always))
        whole = task.level == "node" and not recipe.batch_size
        self.size = len(targets) if whole else recipe.examples_in_step
        self.per_epoch = math.ceil((len(self.always) + self.drawn) / self.size)
        self.steps = recipe.steps or recipe.epochs * self.per_epoch
        self.epochs = math.ceil(self.steps / self.per_epoch)

    @property
    def logit_correction(self) -> float:
        """Showing a share of the negatives multiplies the odds that are learned by 1 / share."""
        return math.log(self.drawn / len(self.others)) if self.thinned else 0.0

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        """For each step, its epoch and its examples' numbers. It draws from torch's generator."""
        for epoch in range(1, self.epochs + 1):
            some = self.others[torch.randperm(len(self.others))[: self.drawn]]
            ids = torch.cat([self.always, some])
            steps_left = self.steps - (epoch - 1) * self.per_epoch
            for batch in ids[torch.randperm(len(ids))].split(self.size)[:steps_left]:
                yield epoch, batch
