"""Write a model's prediction beside each molecule or node, or a network's likeliest new links."""

from __future__ import annotations

import contextlib
import itertools
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from gtutor.cli.network_options import FOR_NETWORKS, add_network_options, network_rows, refuse
from gtutor.cli.table_options import add_file_options
from gtutor.core.files import keeping

if TYPE_CHECKING:
    from gtutor.tables.predictions import Outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="as `gtutor train --out` writes it")
    add_table_arguments(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--top",
        type=int,
        metavar="K",
        help="with a model of links: so many for each node; default: 10",
    )
    add("--pairs", type=Path, metavar="FILE", help="with a model of links: score these pairs")


def add_table_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "molecules (CSV, TSV, .smi, CXSMILES, xlsx or SDF), or a network's nodes"
    add("file", nargs="?", type=Path, metavar="FILE", help=about)
    add("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--model-file", metavar="FILE.py", help="for a model of your own: the file with its class")
    add_file_options(parser)
    add_network_options(parser, training=False)


def run(args: Namespace) -> int:
    from gtutor.chemistry.computed import BITS
    from gtutor.models.from_file import load_with_file
    from gtutor.tables.predictions import Outputs

    output = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
        model = load_with_file(args.model, args.model_file)
        if model.task.targets[-1] == f"bit {BITS - 1}" and not model.reading:
            raise ValueError(
                f"{args.model} has learned no labels yet. Fine-tune it with `gtutor train FILE "
                f"--from {args.model}`, or get its vectors with `gtutor embed`."
            )
        units = model.reading.units if model.reading else ()
        named = itertools.zip_longest(model.task.targets, units)
        targets = ", ".join(f"{name} in {unit}" if unit else name for name, unit in named)
        write_rows(Outputs(model), args, output, f"Predicted {targets}")
    return 0


def write_rows(outputs: Outputs, args: Namespace, otherwise: TextIO, done: str) -> None:
    from gtutor.tables.predictions import Predictions, check_output
    from gtutor.tables.writing import csv_lines, write_csv

    def write(rows: Iterable[list[str]]) -> None:
        if args.out:
            with keeping(args.out):
                write_csv(args.out, rows)
        else:
            otherwise.buffer.writelines(csv_lines(rows))

    if args.out:
        check_output(args.out, args.file, args.edges, getattr(args, "pairs", None))
    if args.edges or outputs.model.layout:
        found, what = network_rows(outputs, args)
        write(found)
        print(f"{done} {what}.")
        return
    refuse(args, [*FOR_NETWORKS, "top", "pairs", "decimal", "censored"], "is for a network")
    if not args.file:
        raise ValueError("Give a file of molecules after the model.")
    rows = Predictions(outputs, args.file, args.smiles, args.encoding, args.sheet)
    write(rows)
    for note in rows.table.notes:
        print(note)
    salts = ", without salts" if rows.strip_salts else ""
    print(f"{done} for {rows.made:,} rows, from {rows.table.structure()}{salts}.")
    if rows.failed:
        print(f"{rows.failed:,} have none, and each one's reason says why.")
