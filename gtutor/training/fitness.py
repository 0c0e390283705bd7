"""Does this model fit this data set? Refuse at once what would fail later, or mean nothing."""

import torch
from torch import Tensor

from gtutor.datasets import Dataset
from gtutor.datasets.dataset import check_dataset
from gtutor.models import Network
from gtutor.models.network import check_network
from gtutor.task import OWN_FEATURISER, Task
from gtutor.training.metrics import METRICS


def part_of(dataset: Dataset, part: str) -> Tensor:
    if part not in dataset.split:
        raise ValueError(
            f"There is no part {part!r}. {dataset.name} has {', '.join(dataset.split)}."
        )
    return dataset.split[part]


def check_can_train(model: Network, dataset: Dataset) -> None:
    check_network(model)
    check_dataset(dataset)
    if (model.features, model.task) != (dataset.features, dataset.task):
        raise ValueError(
            f"This model was built for other features or targets than {dataset.name}'s. "
            f"Make one with build_model({model.name!r}, dataset)."
        )
    check_enough(dataset, ("train", "valid"))


def check_can_score(model: Network, dataset: Dataset) -> None:
    """A model may be scored on other data than its own, if that asks the same kind of question."""
    check_network(model)
    check_dataset(dataset)
    ours = model.task
    theirs = dataset.task
    other_classes = ours.class_names and theirs.class_names and not _same_classes(ours, theirs)
    other_order = ours.targets != theirs.targets and set(ours.targets) == set(theirs.targets)
    if _question(ours) != _question(theirs) or other_classes or other_order:
        raise ValueError(
            f"This model predicts {_describe(ours)}, but {dataset.name} has {_describe(theirs)}. "
            f"Score it on data of its own kind."
        )
    if not model.features.real_columns and model.features.featuriser != dataset.features.featuriser:
        shapes = [
            (len(f.node_sizes), len(f.edge_sizes)) for f in (model.features, dataset.features)
        ]
        own = OWN_FEATURISER in (model.features.featuriser, dataset.features.featuriser)
        if not own or shapes[0] != shapes[1]:
            raise ValueError(
                f"This model takes {model.features.featuriser} features, but those of "
                f"{dataset.name} are {dataset.features.featuriser}, whose categories differ."
            )


def _question(task: Task) -> tuple[str, str, int, int]:
    return task.level, task.kind, len(task.targets), task.classes


def _same_classes(a: Task, b: Task) -> bool:
    """Any names may stand for no and yes, as long as they are not swapped."""
    ours, theirs = ([name.casefold() for name in task.class_names] for task in (a, b))
    return ours[::-1] != theirs if a.kind == "binary" else ours == theirs


def _describe(task: Task) -> str:
    what = {"binary": "yes or no", "multiclass": f"{task.classes} classes", "regression": "numbers"}
    classes = f" ({', '.join(task.class_names)})" if task.class_names else ""
    return f"{what[task.kind]}{classes} for each {task.level}, as {', '.join(task.targets)}"


def check_enough(dataset: Dataset, parts: tuple[str, ...] = ("train", "valid", "test")) -> None:
    if not dataset.task.targets:
        raise ValueError(
            f"{dataset.name} has no column of labels. Name one with --target (targets= in Python)."
        )
    if dataset.task.level == "link":
        if not all(len(part_of(dataset, part)) for part in parts):
            raise ValueError(f"{dataset.name} has {len(dataset)} links, too few to hold some out.")
        return
    for part in parts:
        labels = dataset.labels[part_of(dataset, part)]
        try:
            METRICS[dataset.task.metric](labels, torch.ones_like(labels))
        except ValueError as error:
            raise ValueError(
                f"The {part} part of {dataset.name} is too small or too one-sided. {error} Add "
                f"labelled examples, or give a split of your own (--split, or split= in Python)."
            ) from None
