"""What `gtutor train` does, for Python to call: open the data, train, score and save."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from gtutor.core.digits import readable
from gtutor.core.files import free_name, keeping
from gtutor.datasets import Dataset, load
from gtutor.datasets.catalogue import DOWNLOADED, EMBEDDED, canonical, is_own, is_table
from gtutor.datasets.reading.reader import read_molecules
from gtutor.models import Network, build_model
from gtutor.models.checkpoints import check_destination, save_model
from gtutor.models.from_file import resolve_model
from gtutor.models.network import check_network
from gtutor.models.settings import is_large
from gtutor.tables.writing import as_text
from gtutor.training import Progress, Recipe, Report, evaluate, recipe_for, report, train
from gtutor.training.calibration import calibrate
from gtutor.training.fitness import check_enough
from gtutor.training.history import best
from gtutor.training.loop import choose_device
from gtutor.training.losses import Loss
from gtutor.training.recipe import check_recipe
from gtutor.training.similarity import remember_molecules

__all__ = ["Interrupted", "Outcome", "open_dataset", "train_and_score"]

FOR_TABLES = "gt-pretrained"  # the default model for someone's own file of molecules
FOR_LINKS = "pair-attention"
MOST_LINES = 200  # of skipped rows, and of notes


@dataclass(frozen=True)
class Outcome:
    """A finished run, as `train_and_score` returns it.

    >>> outcome = train_and_score(load("bace").sample(50, 50, 50), "gcn", epochs=1)
    >>> outcome.test == evaluate(outcome.model, outcome.dataset, "test")
    True
    """

    model: Network  #: the trained model, on the CPU
    dataset: Dataset  #: what it was trained and scored on
    recipe: Recipe  #: how it was trained
    valid: float  #: the data set's metric on the validation part
    test: float  #: the same on the test part
    #: the test score beside baselines, only for data of your own and for links
    report: Report | None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped `train_and_score`. The message says where the best model so far is saved.

    >>> def press_ctrl_c(progress):
    ...     if progress.epoch == 2:
    ...         raise KeyboardInterrupt
    >>> data, path = load("bace").sample(50, 50, 50), Path(mkdtemp(), "best.safetensors")
    >>> try:
    ...     train_and_score(data, "gcn", out=path, callback=press_ctrl_c)
    ... except Interrupted as stop:
    ...     print(stop)
    The best model so far (epoch 1, validation ...) is in ...best.safetensors
    """


def open_dataset(name_or_file: str | Path, **options: Any) -> Dataset:
    """The data set of `name_or_file`: a name for `load`, or a file for `read_molecules`.

    The `options` are `read_molecules`'s, so they need a file.

    >>> open_dataset("BACE")
    Dataset('bace', graphs=1513, train=1210, valid=152, test=151)
    """
    if not is_table(name_or_file):
        name = canonical(str(name_or_file))
        for option, value in options.items():
            if value:
                flag = option.replace("targets", "target").replace("_", "-")
                raise ValueError(f"--{flag} is for a table of your own, and {name} is a data set.")
        return load(name)
    dataset = read_molecules(name_or_file, **options)
    # In a table of results, a file must not pass for a data set (bace) or a formula (=a.csv).
    if dataset.name in EMBEDDED | DOWNLOADED or as_text(dataset.name) != dataset.name:
        return replace(dataset, name=f"./{dataset.name}")
    return dataset


def tell_of_reading(dataset: Dataset, stream: TextIO) -> None:
    """For a table: what was taken as what, and what was left out."""
    parts = " / ".join(f"{len(ids):,}" for ids in dataset.split.values())
    if reading := dataset.reading:
        by = f"the column {reading.split!r}" if reading.split else "scaffold"
        print(f"Read {len(dataset):,} molecules, split by {by} into {parts}.", file=stream)
        print(reading.describe(dataset.task), file=stream)
    elif dataset.layout:
        task = dataset.task
        what = "links" if task.level == "link" else "labelled ones"
        print(f"Read {dataset.graph.num_nodes:,} nodes. The {what} are split {parts}.", file=stream)
        print(dataset.layout.describe(), file=stream)
        if task.level == "node":
            print(f"Target ({task.kind}): {', '.join(task.targets)}", file=stream)
    skipped = [f"Skipped line {row.line}: {row.reason}" for row in dataset.skipped]
    for lines in (skipped, dataset.notes):
        stream.writelines(f"{line}\n" for line in lines[:MOST_LINES])
        if (more := len(lines) - MOST_LINES) > 0:
            print(f"... and {more:,} more; `gtutor train --json` has them all.", file=stream)
    stream.flush()


def default_model(dataset: Dataset) -> str:
    if dataset.task.level == "link":
        return FOR_LINKS
    if dataset.task.level == "node" and is_large(dataset.graph):
        return "nagphormer"
    return FOR_TABLES if dataset.reading else "gt"


def check_place(device: str, out: str | Path | None) -> None:
    """Refuse now what would otherwise fail after a long reading or training."""
    choose_device(device)
    if out:
        check_destination(Path(out))


def train_and_score(
    data: Dataset | str | Path,
    model: Network | str | None = None,
    *,
    recipe: Recipe | None = None,
    seed: int = 0,
    epochs: int | None = None,
    device: str = "auto",
    loss: Loss | None = None,
    out: str | Path | None = None,
    callback: Callable[[Progress], None] | None = None,
    similarity: bool = False,
) -> Outcome:
    """`train` a model, and score it once on the test part: on data of your own, beside baselines.

    Args:
        data: a Dataset, a data set's name, or a file of molecules.
        model: one from `build_model`, which is trained in place; or a name, or FILE.py:CLASS.
            By default it is gt-pretrained for a file of molecules, pair-attention for links,
            nagphormer for the nodes of a large network, and otherwise gt.
        recipe, seed, device, loss, callback: as for `train`. `epochs` changes only that setting.
        out: where to save the model. One that is there is kept as NAME-before-1. After Ctrl-C, the
            best so far is saved in any case, and never in the place of another model.
        similarity: keep the training molecules' fingerprints, as `remember_molecules` does.

    Returns:
        An `Outcome`, with the trained model and its scores.

    >>> outcome = train_and_score(load("bace").sample(50, 50, 50), "gcn", epochs=1)
    >>> outcome.model.name, outcome.recipe.epochs, outcome.report  # bace is no data of your own
    ('gcn', 1, None)
    """
    check_place(device, out)
    if isinstance(model, str):
        model, _ = resolve_model(model)
    dataset = data if isinstance(data, Dataset) else open_dataset(data)
    if dataset is not data:
        tell_of_reading(dataset, sys.stdout)
    check_enough(dataset)
    if model is None:
        model = default_model(dataset)
    if isinstance(model, str):
        model = build_model(model, dataset, seed=seed)
    recipe = recipe_for(dataset, model) if recipe is None else recipe
    check_recipe(recipe, dataset.task)
    if epochs is not None:
        recipe = replace(recipe, epochs=epochs, steps=None)
    if similarity:
        remember_molecules(model, dataset)
    history: list[Progress] = []

    def follow(progress: Progress) -> None:
        if progress.valid is not None:
            history.append(progress)
        if callback:
            callback(progress)

    try:
        train(model, dataset, recipe, seed=seed, device=device, loss=loss, callback=follow)
    except KeyboardInterrupt:
        if not history:
            raise
        if not out or Path(out).exists():
            out = free_name(Path(out or f"{Path(dataset.name).stem}.safetensors"), "-interrupted-")
        save_model(model, out)  # before anything else, in case of a second Ctrl-C
        if recipe.calibrate:
            calibrate(model, dataset)
            save_model(model, out)
        top = best(history)
        about = f"epoch {top.epoch}, validation {readable(top.valid or 0.0)}"
        raise Interrupted(f"The best model so far ({about}) is in {out}") from None
    if out:
        with keeping(Path(out)):
            save_model(model, out)

    network = check_network(model).to(choose_device(device))
    has_rivals = is_own(dataset) or dataset.task.level == "link"
    verdict = report(network, dataset, seed=seed % 2**32) if has_rivals else None
    test = verdict.scores[network.name][0] if verdict else evaluate(network, dataset, "test")
    valid = (best(history) if recipe.keeps_best else history[-1]).valid
    assert valid is not None
    return Outcome(network.cpu(), dataset, recipe, valid, test, verdict)
