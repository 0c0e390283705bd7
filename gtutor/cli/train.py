"""Train a model on a data set or on your own table, and score it once on the test set."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from gtutor.cli.bar import Bar
from gtutor.cli.table_options import add_table_options, open_with_options
from gtutor.core.digits import readable

if TYPE_CHECKING:
    from gtutor.models import Network
    from gtutor.workflow import Outcome

REVEALS = (
    "It holds the training molecules' fingerprints, which reveal much of their structures. If "
    "those are secret, share only a model that was trained without --similarity."
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="NAME_OR_FILE", help="such as molhiv or bace; or a file of molecules")
    about = "a name, or FILE.py:CLASS; default: gt-pretrained for a file, and otherwise gt"
    add("--model", metavar="M", help=about)
    about = "fine-tune this saved model; if its class is your own, name that with --model"
    add("--from", dest="start", metavar="MODEL", help=about)
    add("--seed", default=0, type=int, metavar="S", help="default: 0")
    add("--epochs", type=int, metavar="E", help="default: to suit the data")
    about = "a model's option or a recipe's field, such as layers=4; may be repeated"
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=about)
    add("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    add("--out", type=Path, metavar="MODEL", help="save the model to this file")
    about = "keep your molecules' fingerprints in it, so that `predict` can say how near they are"
    add("--similarity", action=BooleanOptionalAction, default=False, help=about)
    add("--json", action="store_true", help="print the result as JSON")
    add_table_options(parser)


def run(args: Namespace) -> int:
    start = time.perf_counter()
    from gtutor.cli.changes import Changes
    from gtutor.training.fitness import check_enough
    from gtutor.workflow import check_place, train_and_score

    check_place(args.device, args.out)
    with contextlib.redirect_stdout(sys.stderr):
        start_from = _saved_model(args.start, args.model) if args.start else None
    name = _model_name(args) if start_from is None else start_from.name
    changes = Changes(name, args.set, args.epochs)
    dataset = open_with_options(args.dataset, args, sys.stderr if args.json else sys.stdout)
    check_enough(dataset)
    bar = Bar(f"{name} on {dataset.name}")
    try:
        with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
            model, recipe = changes.apply(dataset, args.seed, start_from)
            outcome = train_and_score(
                dataset,
                model,
                recipe=recipe,
                seed=args.seed,
                device=args.device,
                out=args.out,
                callback=bar,
                similarity=args.similarity,
            )
    finally:
        bar.close()
    seconds = round(time.perf_counter() - start, 1)
    if args.json:
        print(json.dumps(_as_json(outcome, args.seed, seconds), default=repr))
        return 0
    size = f"{len(dataset):,} {dataset.task.level}s"
    print(f"{outcome.model.name} on {dataset.name} ({size}), {seconds:.0f} s")
    scores = f"validation {readable(outcome.valid)}, test {readable(outcome.test)}"
    print(f"{dataset.task.metric}: {scores}")
    if len(recipe.smoothing) > 1:
        chosen = "to smooth" if outcome.model.smoothing else "not to smooth"
        print(f"Validation chose {chosen} the outputs over the edges.")
    if outcome.report:
        print(outcome.report)
    if args.out:
        print(f"Saved to {args.out}")
    if args.out and outcome.model.fingerprints is not None:
        print(REVEALS)
    return 0


def _model_name(args: Namespace) -> str:
    """A pre-trained model's options are fixed, so one in --set asks for a new gt."""
    from gtutor.cli.changes import Changes
    from gtutor.datasets.catalogue import is_table
    from gtutor.models.from_file import resolve_model
    from gtutor.workflow import FOR_TABLES

    if args.model:
        return resolve_model(args.model)[0]
    sets_option = Changes("gt", args.set).given["model"]
    return FOR_TABLES if is_table(args.dataset) and not sets_option else "gt"


def _saved_model(path: str, model: str | None) -> Network:
    from gtutor.models.from_file import load_with_file

    if model and ".py" not in model:
        raise ValueError(f"{path} says which model it is. Leave out --model {model}.")
    return load_with_file(path, model)


def _as_json(outcome: Outcome, seed: int, seconds: float) -> dict[str, object]:
    dataset = outcome.dataset
    result: dict[str, object] = {
        "dataset": dataset.name,
        "graphs": dataset.graph.num_graphs,
        "skipped": len(dataset.skipped),
        "model": outcome.model.name,
        "seed": seed,
        "epochs": outcome.recipe.epochs,
        "options": outcome.model.options,
        "recipe": vars(outcome.recipe),
        "metric": dataset.task.metric,
        "valid": outcome.valid,
        "test": outcome.test,
        "seconds": seconds,
    }
    if dataset.task.level == "node":
        result["smoothing"] = outcome.model.smoothing
    if outcome.report:
        ours, trivial, forest, gaussian_process = outcome.report.scores.values()
        result |= {
            "interval": ours[1:],
            "trivial": trivial[0],
            "forest": forest[0],
            "gaussian_process": gaussian_process[0],
            "rival": outcome.report.rival,
            "verdicts": outcome.report.verdicts,
            "advice": outcome.report.advice,
            "notes": dataset.notes,
            "skipped_rows": [row._asdict() for row in dataset.skipped],
        }
    if dataset.reading:
        result |= vars(dataset.reading) | {"targets": dataset.task.targets, "log": dataset.task.log}
    return result
