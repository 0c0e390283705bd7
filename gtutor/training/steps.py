"""The one training loop: a step for each batch, whatever is being learned."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from gtutor.training.history import Average, Progress, since_last_gain
from gtutor.training.optimisers import Optimisers
from gtutor.training.recipe import Recipe


class Schedule(Protocol):
    """A run's batches."""

    per_epoch: int
    steps: int
    epochs: int

    def __iter__(self) -> Iterator[tuple[int, Tensor]]:
        """For each step, its epoch and its examples' numbers."""
        ...


class Objective(Protocol):
    """What is being learned: labels in `train`, and computed targets in `pretrain`."""

    metric: str

    @property
    def batches(self) -> Schedule: ...
    def loss_on(self, ids: Tensor) -> Tensor: ...
    def validate(self) -> float: ...


class Run:
    """Looping over it takes the recipe's steps, and gives a report after each."""

    def __init__(self, model: nn.Module, objective: Objective, recipe: Recipe, seed: int) -> None:
        self.model = model
        self.objective = objective
        self.recipe = recipe
        self.seed = seed
        self.optimisers = Optimisers(model, recipe, objective.batches.steps)
        self.done = 0  # steps
        self.total = 0.0  # of this epoch's losses

    def __iter__(self) -> Iterator[Progress]:
        model, objective, recipe = self.model, self.objective, self.recipe
        batches = objective.batches
        average = Average()
        to_validate = self.steps_to_validate()
        validated: list[Progress] = []
        torch.manual_seed(self.seed)
        model.train()

        for step, (epoch, ids) in islice(enumerate(batches, start=1), self.done, None):
            loss = objective.loss_on(ids)
            self.optimisers.descend(loss)
            torch.clear_autocast_cache()  # or under autocast, the next step would use old weights
            self.done = step

            if step > (1 - recipe.average_last) * batches.steps:
                average.add(model)
                if step == batches.steps:
                    model.load_state_dict(average.weights)

            in_epoch = step - (epoch - 1) * batches.per_epoch
            self.total = loss.item() if in_epoch == 1 else self.total + loss.item()
            mean = self.total / in_epoch
            score = objective.validate() if step in to_validate else None
            report = Progress(
                epoch, batches.epochs, step, batches.steps, mean, score, objective.metric
            )
            if score is not None:
                validated.append(report)
                if recipe.patience and since_last_gain(validated) >= recipe.patience:
                    yield replace(report, epochs=epoch, steps=step)
                    return
            yield report

    def steps_to_validate(self) -> set[int]:
        steps, per_epoch = self.objective.batches.steps, self.objective.batches.per_epoch
        if count := self.recipe.keep_best_of:
            return {math.ceil(steps * (i + 1) / count) for i in range(count)}
        return {*range(per_epoch, steps, per_epoch * self.recipe.validate_every), steps}

    def take_apart(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """What another process needs to go on from here: plain values, and tensors."""
        tensors = {f"weights/{name}": x for name, x in self.model.state_dict().items()}
        groups = []
        for i, optimiser in enumerate(self.optimisers.all):
            stored = optimiser.state_dict()
            groups.append(stored["param_groups"])
            for weight, state in stored["state"].items():
                tensors |= {f"{i}/{weight}/{name}": x for name, x in state.items()}
        return {"done": self.done, "total": self.total, "groups": groups}, tensors

    def go_on_from(self, values: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict] = defaultdict(dict)
        for key, tensor in tensors.items():
            owner, _, name = key.rpartition("/")
            parts[owner][name] = tensor
        self.model.load_state_dict(parts["weights"])
        for i, optimiser in enumerate(self.optimisers.all):
            weights = [weight for group in values["groups"][i] for weight in group["params"]]
            state = {w: parts[f"{i}/{w}"] for w in weights if f"{i}/{w}" in parts}
            optimiser.load_state_dict({"state": state, "param_groups": values["groups"][i]})
        for schedule in self.optimisers.schedules:
            schedule.last_epoch = values["done"]
        self.done = values["done"]
        self.total = values["total"]
