"""The training loop. It reports through a callback, draws nothing, and never sees the test set."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.datasets import Dataset
from gtutor.graph import as_count
from gtutor.models import Network
from gtutor.training._metrics import METRICS
from gtutor.training._predict import predict_prepared

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "binary": F.binary_cross_entropy_with_logits,
    "regression": F.l1_loss,
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train. The optimiser is AdamW, and the model that counts is the last epoch's."""

    epochs: int = 20
    batch_size: int = 128
    learning_rate: float = 2e-3
    weight_decay: float = 0.01
    one_cycle: bool = True  # raise the rate to `learning_rate`, then lower it to almost zero
    # With one binary target, an epoch is every positive and at most this many negatives for each,
    # drawn afresh. None makes it the whole training set.
    negatives_per_positive: int | None = 3

    def __post_init__(self) -> None:
        as_count("epochs", self.epochs, least=1)
        as_count("batch_size", self.batch_size, least=1)
        if self.negatives_per_positive is not None:
            as_count("negatives_per_positive", self.negatives_per_positive, least=1)
        if not self.learning_rate > 0:
            raise ValueError(f"learning_rate must be above 0, not {self.learning_rate}.")


@dataclass(frozen=True)
class Progress:
    """What the callback gets after each step."""

    epoch: int  # from 1
    epochs: int
    step: int  # from 1, over the whole run
    steps: int
    loss: float  # the mean over this epoch so far
    valid: float | None  # the validation score after an epoch's last step, otherwise None
    metric: str


def train(
    model: Network,
    dataset: Dataset,
    recipe: Recipe | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    callback: Callable[[Progress], None] | None = None,
) -> list[Progress]:
    """Train `model` in place, and return the report of each epoch's last step.

    `seed` decides the batches and the dropout. `device="auto"` takes a CUDA GPU if there is one.
    The model is left on the CPU and in evaluation mode, also after an interruption.
    """
    recipe = recipe or Recipe()
    where = _choose_device(device)
    _check(model, dataset)
    metric, loss_of = METRICS[dataset.task.metric], LOSSES[dataset.task.kind]
    graph = model.prepare(dataset.graph.select(dataset.split["train"]))
    valid_graph = model.prepare(dataset.graph.select(dataset.split["valid"]))
    valid_labels = dataset.labels[dataset.split["valid"]]
    targets = _scale_targets(model, dataset.labels[dataset.split["train"]])

    always, others, quota = _plan_epochs(model, targets, recipe.negatives_per_positive)
    steps = recipe.epochs * math.ceil((len(always) + quota) / recipe.batch_size)
    optimiser = torch.optim.AdamW(
        model.to(where).parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay
    )
    schedule = None
    if recipe.one_cycle:
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps)

    history, step = [], 0
    with torch.random.fork_rng(devices=[where] if where.type == "cuda" else []):
        torch.manual_seed(seed)
        try:
            for epoch in range(1, recipe.epochs + 1):
                model.train()
                ids = torch.cat([always, others[torch.randperm(len(others))[:quota]]])
                batches = ids[torch.randperm(len(ids))].split(recipe.batch_size)
                losses = []
                for batch_ids in batches:
                    out = model(graph.select(batch_ids).to(where))
                    wanted = targets[batch_ids].to(where)
                    known = ~wanted.isnan()
                    loss = loss_of(out[known], wanted[known])
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                    if schedule:
                        schedule.step()

                    step, valid = step + 1, None
                    losses.append(loss.item())
                    if len(losses) == len(batches):
                        valid = metric(valid_labels, predict_prepared(model, valid_graph))
                    mean = sum(losses) / len(losses)
                    report = Progress(
                        epoch, recipe.epochs, step, steps, mean, valid, dataset.task.metric
                    )
                    if callback:
                        callback(report)
                history.append(report)
        finally:
            model.cpu().eval()
    return history


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use the device {name!r} ({reason}). Try 'cpu'.") from None


def _check(model: Network, dataset: Dataset) -> None:
    """Refuse at once what would otherwise fail after an epoch, or learn nothing."""
    if (model.features, model.task) != (dataset.features, dataset.task):
        raise ValueError(
            f"This model was built for other features or targets than {dataset.name}'s. "
            f"Make one with build_model({model.name!r}, dataset)."
        )
    for part in ("train", "valid"):
        labels = dataset.labels[dataset.split[part]]
        try:
            METRICS[dataset.task.metric](labels, torch.zeros_like(labels))
        except ValueError as error:
            raise ValueError(f"The {part} part of {dataset.name} is unusable. {error}") from None


def _scale_targets(model: Network, labels: Tensor) -> Tensor:
    """Bring numeric targets to mean 0 and spread 1, and tell the model how to undo that."""
    if model.task.kind == "binary":
        return labels
    mean, std = np.nanmean(labels.numpy(), axis=0), np.nanstd(labels.numpy(), axis=0)
    model.target_mean, model.target_std = mean.tolist(), np.where(std > 0, std, 1.0).tolist()
    return (labels - torch.tensor(model.target_mean)) / torch.tensor(model.target_std)


def _plan_epochs(model: Network, targets: Tensor, ratio: int | None) -> tuple[Tensor, Tensor, int]:
    """The examples in every epoch, the others, and how many of those to draw for each."""
    model.logit_correction = 0.0
    if ratio is None or model.task.kind != "binary" or targets.shape[1] > 1:
        labelled = (~targets.isnan()).any(1).nonzero()[:, 0]
        return labelled, labelled[:0], 0
    positives, negatives = ((targets[:, 0] == label).nonzero()[:, 0] for label in (1, 0))
    quota = min(len(negatives), ratio * len(positives))
    # Showing only a share of the negatives multiplies the odds that the model learns by 1 / share.
    model.logit_correction = math.log(quota / len(negatives))
    return positives, negatives, quota
