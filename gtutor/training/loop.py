"""Training on labels. It reports through a callback, draws nothing, and never sees the test set."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.graph import batch
from gtutor.models import Network
from gtutor.models.body import Teacher
from gtutor.models.network import check_network
from gtutor.sampling import Sampler
from gtutor.task import ERRORS
from gtutor.training.calibration import calibrate_on
from gtutor.training.examples import Batches, target_scale
from gtutor.training.fitness import check_can_train
from gtutor.training.history import Progress, best, weights_of
from gtutor.training.inference import Part, prepare_parts, score_part
from gtutor.training.linking import LinkTrainer
from gtutor.training.losses import Loss, own_loss, teacher_loss, usual_loss
from gtutor.training.recipe import Recipe, check_recipe, recipe_for
from gtutor.training.steps import Run
from gtutor.training.teaching import labelled_analogues


def train(
    model: Network,
    dataset: Dataset,
    recipe: Recipe | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    loss: Loss | None = None,
    callback: Callable[[Progress], None] | None = None,
) -> list[Progress]:
    """Train `model` in place on `dataset`, and return each `Progress` that has a validation score.

    The model is left on the CPU and in evaluation mode. After an interruption, it has the weights
    that validated best so far.

    Args:
        recipe: by default `recipe_for(dataset, model)`, which gives `gtutor train`'s model.
        seed: decides the batches and the dropout.
        device: "auto" takes a CUDA GPU if there is one.
        loss: `loss(outputs, targets)` gives the number to minimise, as torch's own losses do. The
            outputs are raw, [examples, targets or classes]. The targets are 0s and 1s or
            standardised numbers of that shape, or else the classes' numbers [examples]. In a
            link task, the classes are the nodes.
        callback: gets a `Progress` after each step.

    >>> data = from_networkx(networkx.karate_club_graph(), "club")  # who joins which faction?
    >>> model = build_model("gcn", data)
    >>> history = train(model, data, Recipe(epochs=20, learning_rate=0.02))
    >>> len(history), evaluate(model, data, "test") > 0.7
    (20, True)
    """
    where = choose_device(device)
    check_can_train(model, dataset)
    recipe = recipe_for(dataset, model) if recipe is None else recipe
    check_recipe(recipe, dataset.task)
    if loss is not None and not callable(loss):
        raise ValueError(f"loss must be a function of outputs and targets, not {loss!r}.")
    check_network(model).reading = dataset.reading
    check_network(model).layout = dataset.layout
    objective = LinkTrainer if dataset.task.level == "link" else Trainer
    trainer = objective(model, dataset, recipe, loss, seed, where)

    history: list[Progress] = []
    best_weights = None
    finished = False
    try:
        with torch.random.fork_rng(devices=[where] if where.type == "cuda" else []):
            for report in trainer.runs():
                if report.valid is not None:
                    history.append(report)
                    if best(history) is report:
                        best_weights = weights_of(model)
                if callback:
                    callback(report)
        finished = True
    finally:
        if best_weights is not None and (recipe.keeps_best or not finished):
            model.load_state_dict(best_weights)
        model.cpu().eval()
    if recipe.calibrate and isinstance(trainer, Trainer):
        calibrate_on(model, trainer.valid)
    return history


class Trainer:
    """The `Objective` of fitting labels. Making it sets the targets' scale, and finds a teacher."""

    def __init__(
        self,
        model: Network,
        dataset: Dataset,
        recipe: Recipe,
        loss: Loss | None,
        seed: int,
        where: torch.device,
    ) -> None:
        self.model = model
        self.recipe = recipe
        self.own_loss = loss
        self.seed = seed
        self.where = where
        in_batches = model.task.level == "node" and recipe.batch_size is not None
        if in_batches and getattr(model.body, "reach", None) is None:
            raise ValueError(
                f"{model.name} needs the whole graph in each step, so batch_size cannot apply. Use "
                f"nagphormer, gt, gine or gcn, or give a model of your own a `reach`."
            )
        self.training, self.valid = prepare_parts(model, dataset, "train", "valid")

        task = model.task
        self.metric: str = task.metric
        real = len(self.training.labels)
        more = (
            labelled_analogues(model, dataset, recipe.analogues, seed) if recipe.analogues else None
        )
        if more is not None:
            graph = batch([self.training.graph, more.graph])
            self.training = Part(graph, torch.cat([self.training.labels, more.labels]), None)
        labels = self.training.labels.log10() if task.log else self.training.labels
        mean, std = target_scale(task, labels[:real])
        self.targets = (labels - torch.tensor(mean)) / torch.tensor(std)
        self.batches = Batches(task, self.targets, recipe, analogues=len(labels) - real)
        shift = self.batches.logit_correction
        model.set_scale(mean, std, shift)

        self.teacher: Teacher | None = None
        if (find_teacher := getattr(model.body, "find_teacher", None)) is not None:
            self.teacher = find_teacher(task, self.training.graph, self.targets, shift, seed)
        model.to(where)
        self.sampler = Sampler(self.training.graph) if in_batches else None
        if task.level == "node":
            model.expect_steps(whole=not in_batches)
        if task.level == "node" and not in_batches:  # so that the graph moves only once
            self.training = self.training._replace(graph=self.training.graph.to(where))

    def runs(self) -> Iterator[Progress]:
        """A run for each smoothing that the recipe tries, all from the same weights."""
        if not self.recipe.smoothing or self.sampler:
            yield from Run(self.model, self, self.recipe, self.seed)
            return
        start = weights_of(self.model)
        epochs_before = 0
        steps_before = 0
        for tried, rounds in enumerate(self.recipe.smoothing, start=1):
            self.model.load_state_dict(start)
            check_network(self.model).smoothing = rounds
            runs_left = len(self.recipe.smoothing) - tried
            for report in Run(self.model, self, self.recipe, self.seed):
                yield replace(
                    report,
                    epoch=epochs_before + report.epoch,
                    epochs=epochs_before + report.epochs + runs_left * self.batches.epochs,
                    step=steps_before + report.step,
                    steps=steps_before + report.steps + runs_left * self.batches.steps,
                )
            epochs_before += report.epoch
            steps_before += report.step

    def validate(self) -> float:
        """Batches are trained without smoothing, so there each validation chooses it."""
        if not self.recipe.smoothing or not self.sampler:
            return score_part(self.model, self.valid, self.metric)
        scores = {}
        for rounds in self.recipe.smoothing:
            check_network(self.model).smoothing = rounds
            scores[rounds] = score_part(self.model, self.valid, self.metric)
        chosen = (min if self.metric in ERRORS else max)(scores, key=scores.__getitem__)
        check_network(self.model).smoothing = chosen
        return scores[chosen]

    def loss_on(self, ids: Tensor) -> Tensor:
        """The loss of the examples with these numbers in the training part."""
        graph, _, nodes = self.training
        if nodes is None:
            out = self.model(graph.select(ids).to(self.where))  # [graphs, outputs]
        elif self.sampler:
            sample = self.sampler.around(nodes[ids], self.model.body.reach, self.recipe.fan_out)
            out = self.model(sample.to(self.where), smoothed=False)[: len(ids)]
        else:
            out = self.model(graph)[nodes[ids]]  # [nodes, outputs]

        kind = self.model.task.kind
        targets = self.targets[ids].to(self.where)
        if self.own_loss is None:
            loss = usual_loss(kind, out, targets, self.recipe.squared_error)
        else:
            loss = own_loss(self.own_loss, kind, out, targets)
        if self.teacher is None:
            return loss
        imitation = teacher_loss(kind, out, self.teacher.answers[ids].to(self.where))
        return (1 - self.teacher.share) * loss + self.teacher.share * imitation


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"Cannot use the device {name!r} ({reason}). Try 'cpu'.") from None
