"""The training loop. It reports through a callback, draws nothing, and never sees the test set."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.training.inference import Part, prepare_parts, score_part
from gtutor.training.metrics import METRICS
from gtutor.training.recipe import Recipe, recipe_of

LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "binary": lambda out, y: F.binary_cross_entropy_with_logits(out[~y.isnan()], y[~y.isnan()]),
    "multiclass": lambda out, y: F.cross_entropy(out, y[:, 0].long()),
    "regression": lambda out, y: F.l1_loss(out[~y.isnan()], y[~y.isnan()]),
}


@dataclass(frozen=True)
class Progress:
    """What the callback gets after each step."""

    epoch: int  # from 1
    epochs: int
    step: int  # from 1, over the whole run
    steps: int
    loss: float  # the mean over this epoch so far
    valid: float | None  # the validation score, if it was measured after this step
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
    """Train `model` in place, and return the reports that have a validation score.

    With no `recipe`, a model that was tuned brings its own number of epochs.
    `seed` decides the batches and the dropout. `device="auto"` takes a CUDA GPU if there is one.
    The model is left on the CPU and in evaluation mode. After an interruption, it has the weights
    that validated best so far.
    """
    where = choose_device(device)
    check_fit(model, dataset)
    training, valid = prepare_parts(model, dataset, "train", "valid")
    return fit(model, training, valid, recipe or recipe_of(model), seed, where, callback)


def fit(
    model: Network,
    training: Part,
    valid: Part,
    recipe: Recipe,
    seed: int,
    where: torch.device,
    callback: Callable[[Progress], None] | None = None,
) -> list[Progress]:
    metric, loss_of = model.task.metric, LOSSES[model.task.kind]
    targets = _scale_targets(model, training.labels)
    always, others, quota = _plan_epochs(model, targets, recipe.negatives_per_positive)
    # A step of a node task runs the whole graph, so it may as well use every label.
    batch_size = recipe.batch_size if training.nodes is None else len(targets)
    whole = None if training.nodes is None else (training.graph.to(where), training.nodes)
    per_epoch = math.ceil((len(always) + quota) / batch_size)
    steps = recipe.steps or recipe.epochs * per_epoch
    epochs = math.ceil(steps / per_epoch)
    checks = {*range(per_epoch, steps, per_epoch * recipe.validate_every), steps}
    if count := recipe.keep_best_of:
        checks = {math.ceil(steps * (i + 1) / count) for i in range(count)}

    optimiser = (torch.optim.AdamW if recipe.decoupled else torch.optim.Adam)(
        model.to(where).parameters(),
        recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        foreach=True,
    )
    schedule = None
    if recipe.one_cycle:
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps)

    def take_step(ids: Tensor) -> float:
        if whole is None:
            out = model(training.graph.select(ids).to(where))
        else:
            out = model(whole[0])[whole[1][ids]]
        loss = loss_of(out, targets[ids].to(where))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        if schedule:
            schedule.step()
        return loss.item()

    history: list[Progress] = []
    step, best_weights, keep_best, average = 0, None, True, _Average()
    with torch.random.fork_rng(devices=[where] if where.type == "cuda" else []):
        torch.manual_seed(seed)
        try:
            model.train()
            for epoch in range(1, epochs + 1):
                ids = torch.cat([always, others[torch.randperm(len(others))[:quota]]])
                losses = []
                for batch_ids in ids[torch.randperm(len(ids))].split(batch_size)[: steps - step]:
                    losses.append(take_step(batch_ids))
                    step, mean = step + 1, sum(losses) / len(losses)
                    if step > (1 - recipe.average_last) * steps:
                        average.add(model)
                        if step == steps:
                            model.load_state_dict(average.weights)
                    result = score_part(model, valid, metric) if step in checks else None
                    report = Progress(epoch, epochs, step, steps, mean, result, metric)
                    if result is not None:
                        history.append(report)
                        if best(history) is report:
                            best_weights = copy.deepcopy(model.state_dict())
                    if callback:
                        callback(report)
            keep_best = bool(recipe.keep_best_of)
        finally:
            if keep_best and best_weights is not None:
                model.load_state_dict(best_weights)
            model.cpu().eval()
    return history


class _Average:
    """A running mean of a model's weights, and of BatchNorm's statistics."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        self.count = 0

    def add(self, model: Network) -> None:
        self.count += 1
        for name, now in model.state_dict().items():
            if self.count == 1 or not now.is_floating_point():
                self.weights[name] = now.clone()
            else:
                self.weights[name].lerp_(now, 1 / self.count)


def kept(history: list[Progress], recipe: Recipe) -> Progress:
    """The report of the weights that a finished training keeps."""
    return best(history) if recipe.keep_best_of else history[-1]


def best(history: list[Progress]) -> Progress:
    """Among equal scores, the later one."""
    sign = -1 if history[-1].metric == "mae" else 1
    return max(reversed(history), key=lambda report: sign * (report.valid or 0.0))


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use the device {name!r} ({reason}). Try 'cpu'.") from None


def check_fit(model: Network, dataset: Dataset) -> None:
    """Refuse at once what would otherwise fail after an epoch, or learn nothing."""
    if (model.features, model.task) != (dataset.features, dataset.task):
        raise ValueError(
            f"This model was built for other features or targets than {dataset.name}'s. "
            f"Make one with build_model({model.name!r}, dataset)."
        )
    check_enough(dataset, ("train", "valid"))


def check_enough(dataset: Dataset, parts: tuple[str, ...] = ("train", "valid", "test")) -> None:
    if not dataset.task.targets:
        raise ValueError(
            f"{dataset.name} has no column of labels. Name one with --target (targets= in Python)."
        )
    for part in parts:
        labels = dataset.labels[dataset.split[part]]
        try:
            METRICS[dataset.task.metric](labels, torch.zeros_like(labels))
        except ValueError as error:
            raise ValueError(
                f"The {part} part of {dataset.name} is too small or too one-sided. {error}"
            ) from None


def _scale_targets(model: Network, labels: Tensor) -> Tensor:
    """Bring numeric targets to mean 0 and spread 1, and tell the model how to undo that."""
    if model.task.kind != "regression":
        return labels
    known = labels.where(~labels.isnan().all(0), 0.0).numpy()  # a target may have no label here
    mean, std = np.nanmean(known, axis=0), np.nanstd(known, axis=0)
    model.target_mean, model.target_std = mean.tolist(), np.where(std > 0, std, 1.0).tolist()
    return (labels - torch.tensor(model.target_mean)) / torch.tensor(model.target_std)


def _plan_epochs(model: Network, targets: Tensor, ratio: int | None) -> tuple[Tensor, Tensor, int]:
    """The examples in every epoch, the others, and how many of those to draw for each."""
    model.logit_correction = 0.0
    if ratio is None or model.task.kind != "binary" or targets.shape[1] > 1:
        labelled = (~targets.isnan()).any(1).nonzero()[:, 0]
        return labelled, labelled[:0], 0
    positives, negatives = ((targets[:, 0] == label).nonzero()[:, 0] for label in (1, 0))
    if not len(positives) or not len(negatives):
        raise ValueError(
            "The training part has only one class. Use more examples, or another split."
        )
    quota = min(len(negatives), ratio * len(positives))
    # Showing only a share of the negatives multiplies the odds that the model learns by 1 / share.
    model.logit_correction = math.log(quota / len(negatives))
    return positives, negatives, quota
