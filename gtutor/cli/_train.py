"""Train a model on a data set or on your own table, and score it once on the test set."""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

TABLE_OPTIONS = ("smiles", "target", "kind", "decimal", "censored")
MOST_LINES = 200  # of skipped rows, and of notes


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="NAME_OR_FILE", help="such as molhiv or bace; or a table of molecules")
    add("--model", default="gt", metavar="M", help="default: gt")
    add("--seed", default=0, type=int, metavar="S", help="default: 0")
    add("--epochs", type=int, metavar="E", help="default: to suit the data")
    add("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    add("--out", type=Path, metavar="MODEL", help="save the model to this file")
    add("--json", action="store_true", help="print the result as JSON")
    add = parser.add_argument_group("for a table, where it is ambiguous").add_argument
    add("--smiles", metavar="COL", help="the column of SMILES")
    add(
        "--target", action="append", metavar="COL", help="a column of labels; * stands for anything"
    )
    add("--kind", choices=["binary", "multiclass", "regression"])
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--censored", choices=["missing", "bound"], help="what a label such as >10 counts as")


def _read(args: Namespace) -> tuple[Any, bool]:
    """The data set, and whether it is the user's own."""
    from gtutor.datasets import load, read_molecules
    from gtutor.datasets._table import canonical
    from gtutor.training._loop import check_enough

    options = {name: getattr(args, name) for name in TABLE_OPTIONS}
    path = Path(args.dataset)
    if not (path.is_file() or path.suffix or len(path.parts) > 1):
        name = canonical(args.dataset)
        if given := [option for option, value in options.items() if value]:
            raise ValueError(f"--{given[0]} is for a table of your own, and {name} is a data set.")
        return load(name), False
    dataset = read_molecules(path, targets=options.pop("target"), **options)
    stream = sys.stderr if args.json else sys.stdout
    parts = " / ".join(f"{len(ids):,}" for ids in dataset.split.values())
    print(f"Read {len(dataset):,} molecules, split by scaffold into {parts}.", file=stream)
    print(f"Target ({dataset.task.kind}): {', '.join(dataset.task.targets)}", file=stream)
    skipped = [f"Skipped line {row.line}: {row.reason}" for row in dataset.skipped]
    for lines in (skipped, dataset.notes):
        more = [f"... and {len(lines) - MOST_LINES:,} more; --json has them all."]
        for line in [*lines[:MOST_LINES], *more * (len(lines) > MOST_LINES)]:
            print(line, file=stream, flush=True)
    check_enough(dataset)
    return dataset, True


class _Bar:
    """Shows the progress, and keeps the reports that have a validation score."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.history: list[Any] = []
        self.bar: Any = None

    def __call__(self, progress: Any) -> None:
        from tqdm import tqdm

        if self.bar is None:
            self.bar = tqdm(desc=self.title, total=progress.steps, mininterval=1)
        if progress.valid is not None:
            self.history.append(progress)
            scores = {"loss": f"{progress.loss:.3f}", "valid": f"{progress.valid:.3f}"}
            self.bar.set_postfix(scores, refresh=False)
        self.bar.update()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def run(args: Namespace) -> int:
    start = time.perf_counter()
    from gtutor import training
    from gtutor.models import build_model
    from gtutor.models._table import check_name
    from gtutor.training._checkpoints import check_destination
    from gtutor.training._loop import best, choose_device, kept
    from gtutor.training._recipe import recipe_of

    device = choose_device(args.device)
    check_name(args.model)
    if args.out:
        check_destination(args.out)  # now, not after the training
    dataset, own = _read(args)
    model = build_model(args.model, dataset, seed=args.seed)
    # Validating molhiv after each epoch would take a fifth of the run, and change no weight.
    recipe = training.recipe_for(dataset) if own else replace(recipe_of(model), validate_every=5)
    if args.epochs is not None:
        recipe = replace(recipe, epochs=args.epochs)

    bar, interrupted = _Bar(f"{args.model} on {dataset.name}"), False
    try:
        training.train(model, dataset, recipe, seed=args.seed, device=args.device, callback=bar)
    except KeyboardInterrupt:
        if not bar.history:
            raise
        interrupted = True
    finally:
        bar.close()
    if interrupted:  # saved before anything else, in case of a second Ctrl-C
        args.out = args.out or _free_name(Path(dataset.name).stem)
        training.save_model(model, args.out)
    if own:
        training.calibrate(model, dataset)
    if args.out:
        training.save_model(model, args.out)
    if interrupted:
        top = best(bar.history)
        about = f"epoch {top.epoch}, validation {top.valid:.3f}"
        print(
            f"gtutor: interrupted. The best model so far ({about}) is in {args.out}",
            file=sys.stderr,
        )
        return 130

    valid = kept(bar.history, recipe).valid
    report = training.report(model.to(device), dataset, seed=args.seed % 2**32) if own else None
    test = (
        report.scores[model.name][0]
        if report
        else training.evaluate(model.to(device), dataset, "test")
    )
    seconds = round(time.perf_counter() - start, 1)
    if args.json:
        result = {"dataset": dataset.name, "graphs": dataset.graph.num_graphs}
        result |= {"skipped": len(dataset.skipped), "model": args.model, "seed": args.seed}
        result |= {"epochs": recipe.epochs, "metric": dataset.task.metric, "valid": valid}
        result |= {"test": test, "seconds": seconds}
        if report:
            ours, trivial, forest = report.scores.values()
            result |= {"interval": ours[1:], "trivial": trivial[0], "forest": forest[0]}
            result |= {"verdicts": report.verdicts, "notes": dataset.notes}
            result |= {"skipped_rows": [row._asdict() for row in dataset.skipped]}
        print(json.dumps(result))
        return 0
    print(
        f"{args.model} on {dataset.name} ({len(dataset):,} {dataset.task.level}s), {seconds:.0f} s"
    )
    print(f"{dataset.task.metric}: validation {valid:.3f}, test {test:.3f}")
    if report:
        print(report)
    if args.out:
        print(f"Saved to {args.out}")
    return 0


def _free_name(stem: str) -> Path:
    names = (Path(f"{stem}-interrupted-{number}.safetensors") for number in range(1, 10**6))
    return next(name for name in names if not name.exists())
