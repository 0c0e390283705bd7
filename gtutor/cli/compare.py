"""Train every model on every data set with the same budget. Run it again to resume."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from itertools import product
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--datasets", nargs="+", metavar="NAME", help="default: the paper's ten and 3 stand-ins")
    add("--models", nargs="+", metavar="M", help="default: all")
    add("--seeds", default=3, type=int, metavar="N", help="seeds 0 to N - 1; default: 3")
    add("--budget", default=1.0, type=float, metavar="B", help="multiplies the steps; default: 1")
    add("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--out", required=True, type=Path, metavar="FILE.csv", help="made, or added to")
    add("--json", action="store_true", help="print the count of each status as JSON")


def run(args: Namespace) -> int:
    from gtutor.compare import grid
    from gtutor.compare.cell import check_budget
    from gtutor.compare.results_file import Cell, GridFile
    from gtutor.core.counts import as_count
    from gtutor.datasets.catalogue import canonical
    from gtutor.models.registry import MODELS, check_name
    from gtutor.training.loop import choose_device

    datasets = map(canonical, args.datasets or grid.PAPER + grid.STAND_INS)
    models = map(check_name, args.models or MODELS)
    seeds = range(as_count("--seeds", args.seeds, least=1))
    cells = list(dict.fromkeys(Cell(*cell) for cell in product(datasets, models, seeds)))
    check_budget(args.budget)
    file = GridFile(args.out, args.budget)
    todo = [cell for cell in cells if not file.is_done(cell)]
    if args.scheduler:
        results = grid.run_on_cluster(todo, args.budget, args.device, args.scheduler)
    else:
        choose_device(args.device)
        results = grid.run_here(todo, args.budget, args.device)

    print(f"{len(todo)} of {len(cells)} cells to run", file=sys.stderr)
    for number, (cell, result) in enumerate(results, 1):
        file.add(cell, result)
        if result["status"] == "ok":
            outcome = f"validation {result['valid']:.3f}, {result['seconds']:.0f} s"
        else:
            outcome = f"{result['status']}. {result['reason']}"
        where = f"{cell.model} on {cell.dataset}, seed {cell.seed}"
        print(f"{number}/{len(todo)} {where}: {outcome}", file=sys.stderr, flush=True)

    counts = Counter(file.rows[cell]["status"] for cell in cells)
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(json.dumps(counts) if args.json else f"{args.out}: {summary}")
    return 0
