"""Write each row of a table of molecules with a model's prediction, or the reason for none."""

from __future__ import annotations

import contextlib
import itertools
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from gtutor.cli.table_options import add_file_options
from gtutor.core.files import keeping

if TYPE_CHECKING:
    from gtutor.tables.predictions import Predictions


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="as `gtutor train --out` writes it")
    add_table_arguments(parser)


def add_table_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, .smi, CXSMILES, xlsx or SDF")
    add("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--model-file", metavar="FILE.py", help="for a model of your own: the file with its class")
    add_file_options(parser)


def run(args: Namespace) -> int:
    from gtutor.chemistry.computed import BITS
    from gtutor.models.from_file import load_with_file
    from gtutor.tables.predictions import Predictions

    output = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
        model = load_with_file(args.model, args.model_file)
        if model.task.targets[-1] == f"bit {BITS - 1}" and not model.reading:
            raise ValueError(
                f"{args.model} has learned no labels yet. Fine-tune it with `gtutor train FILE "
                f"--from {args.model}`, or get its vectors with `gtutor embed`."
            )
        rows = Predictions(model, args.file, args.smiles, args.encoding, args.sheet)
        units = model.reading.units if model.reading else ()
        named = itertools.zip_longest(model.task.targets, units)
        targets = ", ".join(f"{name} in {unit}" if unit else name for name, unit in named)
        write_rows(rows, args.out, output, f"Predicted {targets}")
    return 0


def write_rows(rows: Predictions, out: Path | None, otherwise: TextIO, done: str) -> None:
    from gtutor.tables.predictions import check_output
    from gtutor.tables.writing import csv_lines, write_csv

    if out:
        check_output(out, rows.table.path)
        with keeping(out):
            write_csv(out, rows)
    else:
        otherwise.buffer.writelines(csv_lines(rows))
    for note in rows.table.notes:
        print(note)
    salts = ", without salts" if rows.strip_salts else ""
    print(f"{done} for {rows.made:,} rows, from {rows.table.structure()}{salts}.")
    if rows.failed:
        print(f"{rows.failed:,} have none, and each one's reason says why.")
