"""Train a model on a data set or on your own table, and score it once on the test set."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from gtutor.cli.bar import Bar
from gtutor.cli.network_options import FOR_NETWORKS, add_network_options, open_network, refuse
from gtutor.cli.run_options import add_run_options
from gtutor.cli.table_options import add_table_options, open_with_options
from gtutor.core.digits import readable

if TYPE_CHECKING:
    from gtutor.datasets import Dataset
    from gtutor.models import Network
    from gtutor.workflow import Outcome

REVEALS = (
    "It holds the training molecules' fingerprints, which reveal much of their structures. If "
    "those are secret, share only a model that was trained without --similarity."
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "such as molhiv or cora; or a file of molecules; or with --edges, one of nodes"
    add("dataset", nargs="?", metavar="NAME_OR_FILE", help=about)
    about = "a name, or FILE.py:CLASS; default: one that suits the data"
    add("--model", metavar="M", help=about)
    about = "fine-tune this saved model; if its class is your own, name that with --model"
    add("--from", dest="start", metavar="MODEL", help=about)
    add_run_options(parser, usual_epochs="to suit the data")
    add("--out", type=Path, metavar="MODEL", help="save the model to this file")
    about = "keep your molecules' fingerprints in it, so that `predict` can say how near they are"
    add("--similarity", action=BooleanOptionalAction, default=False, help=about)
    add_table_options(parser)
    add_network_options(parser, training=True)


def run(args: Namespace) -> int:
    start = time.perf_counter()
    from gtutor.cli.changes import Changes
    from gtutor.training.fitness import check_enough
    from gtutor.workflow import check_place, default_model, train_and_score

    if not args.dataset and not args.edges:
        raise ValueError("Give a data set's name, a file of molecules, or --edges FILE.")
    check_place(args.device, args.out)
    with contextlib.redirect_stdout(sys.stderr):
        start_from = _saved_model(args.start, args.model) if args.start else None
    name = _model_name(args) if start_from is None else start_from.name
    changes = Changes(name, args.set, args.epochs)
    dataset = _opened(args, sys.stderr if args.json else sys.stdout, start_from)
    check_enough(dataset)
    if dataset.task.level == "node" and not args.model and start_from is None:
        name = default_model(dataset)  # which depends on the network's size
        changes = Changes(name, args.set, args.epochs)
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


def _opened(args: Namespace, stream: TextIO, start_from: Network | None) -> Dataset:
    from gtutor.datasets import link_task
    from gtutor.workflow import tell_of_reading

    if args.links:
        refuse(args, ["target", "split", "kind", "log"], "is for labels, and not for --links")
    if not args.edges:
        refuse(args, FOR_NETWORKS, "is for a network's files, and needs --edges")
        dataset = open_with_options(args.dataset, args, stream)
        return link_task(dataset) if args.links else dataset
    if not args.links and not args.target:
        raise ValueError("Say what to predict: --target COL for the nodes' labels, or --links.")
    dataset = open_network(args.dataset, args, start_from)
    dataset = link_task(dataset) if args.links else dataset
    tell_of_reading(dataset, stream)
    return dataset


def _model_name(args: Namespace) -> str:
    """A pre-trained model's options are fixed, so one in --set asks for a new gt."""
    from gtutor.cli.changes import Changes
    from gtutor.datasets.catalogue import is_table
    from gtutor.models.from_file import resolve_model
    from gtutor.workflow import FOR_LINKS, FOR_TABLES

    if args.model:
        return resolve_model(args.model)[0]
    if args.links:
        return FOR_LINKS
    sets_option = Changes("gt", args.set).given["model"]
    return FOR_TABLES if not args.edges and is_table(args.dataset) and not sets_option else "gt"


def _saved_model(path: str, model: str | None) -> Network:
    from gtutor.models.from_file import load_with_file

    if model and ".py" not in model:
        raise ValueError(f"{path} says which model it is. Leave out --model {model}.")
    return load_with_file(path, model)


def _as_json(outcome: Outcome, seed: int, seconds: float) -> dict[str, object]:
    from gtutor.training.verdicts import KEYS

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
    if report := outcome.report:
        ours, *rivals = report.scores
        result |= {
            "interval": report.scores[ours][1:],
            **{KEYS.get(name, "heuristic"): report.scores[name][0] for name in rivals},
            "rival": report.rival,
            "verdicts": report.verdicts,
            "advice": report.advice,
            "notes": dataset.notes,
            "skipped_rows": [row._asdict() for row in dataset.skipped],
        }
        if report.hits:
            result |= {
                "hits_at_10": report.hits[ours],
                "heuristic_hits_at_10": report.hits[report.rival],
            }
    if dataset.layout:
        result |= vars(dataset.layout) | {"codings": [x._asdict() for x in dataset.layout.codings]}
    if dataset.reading:
        result |= vars(dataset.reading) | {"targets": dataset.task.targets, "log": dataset.task.log}
    return result
