"""Train every model on every data set with the same budget. Run it again to resume."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.table_options import add_table_options, open_with_options


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "names, or tables of your own; default: the paper's ten"
    add("--datasets", nargs="+", default=[], metavar="NAME_OR_FILE", help=about)
    add("--models", nargs="+", default=[], metavar="M", help="names or FILE.py:CLASS; default: 13")
    add("--model", action="append", default=[], metavar="M", help="the same, for one model")
    add("--seeds", default=3, type=int, metavar="N", help="seeds 0 to N - 1; default: 3")
    add("--budget", default=1.0, type=float, metavar="B", help="multiplies the steps; default: 1")
    add("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--out", required=True, type=Path, metavar="FILE.csv", help="made, or added to")
    add("--json", action="store_true", help="print the count of each status as JSON")
    add_table_options(parser)


def run(args: Namespace) -> int:
    from gtutor.compare.comparison import fill_in
    from gtutor.compare.grid import plan
    from gtutor.core.counts import as_count
    from gtutor.datasets.catalogue import is_table

    seeds = as_count("--seeds", args.seeds, least=1)
    datasets = [
        open_with_options(name, args, sys.stderr) if is_table(name) else name
        for name in dict.fromkeys(args.datasets)
    ]
    counts = fill_in(
        plan(datasets, args.models + args.model, seeds),
        args.out,
        budget=args.budget,
        device=args.device,
        scheduler=args.scheduler,
        say=lambda line: print(line, file=sys.stderr, flush=True),
    )
    summary = ", ".join(f"{count} {status}" for status, count in counts.items())
    print(json.dumps(counts) if args.json else f"{args.out}: {summary}")
    return 0
