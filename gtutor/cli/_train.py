"""Train a model on a data set, and score it once on the test set."""

import json
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "dataset", metavar="NAME", help="a data set, such as molhiv, bace or proteins"
    )
    parser.add_argument("--model", default="gt", metavar="M", help="default: gt")
    parser.add_argument("--seed", default=0, type=int, metavar="S", help="default: 0")
    parser.add_argument("--epochs", type=int, metavar="E", help="default: 20; 40 for nodes")
    parser.add_argument("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    parser.add_argument("--out", type=Path, metavar="MODEL", help="save the model to this file")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: Namespace) -> int:
    start = time.perf_counter()
    from tqdm import tqdm

    from gtutor.datasets import load
    from gtutor.models import build_model
    from gtutor.training import Progress, evaluate, save_model, train
    from gtutor.training._checkpoints import check_destination
    from gtutor.training._loop import choose_device, kept
    from gtutor.training._recipe import default_recipe

    device = choose_device(args.device)
    if args.out:
        check_destination(args.out)  # now, not after the training
    dataset = load(args.dataset)
    recipe = default_recipe(dataset.task)
    if args.epochs is not None:
        recipe = replace(recipe, epochs=args.epochs)
    model = build_model(args.model, dataset, seed=args.seed)

    bar = None

    def report(progress: Progress) -> None:
        nonlocal bar
        if bar is None:
            bar = tqdm(desc=f"{args.model} on {dataset.name}", total=progress.steps, mininterval=1)
        if progress.valid is not None:
            bar.set_postfix(
                loss=f"{progress.loss:.3f}", valid=f"{progress.valid:.3f}", refresh=False
            )
        bar.update()

    try:
        history = train(model, dataset, recipe, seed=args.seed, device=args.device, callback=report)
    finally:
        if bar is not None:
            bar.close()
    if args.out:
        save_model(model, args.out)
    valid, test = kept(history, recipe).valid, evaluate(model.to(device), dataset, "test")
    seconds = round(time.perf_counter() - start, 1)

    if args.json:
        counts = {"graphs": dataset.graph.num_graphs, "skipped": len(dataset.skipped)}
        about = {"dataset": dataset.name} | counts
        setting = {"model": args.model, "seed": args.seed, "epochs": recipe.epochs}
        scores = {"metric": dataset.task.metric, "valid": valid, "test": test, "seconds": seconds}
        print(json.dumps(about | setting | scores))
    else:
        examples = f"{len(dataset):,} {dataset.task.level}s"
        print(f"{args.model} on {dataset.name} ({examples}), {seconds:.0f} s")
        print(f"{dataset.task.metric}: validation {valid:.3f}, test {test:.3f}")
        if args.out:
            print(f"Saved to {args.out}")
    return 0
