"""Write each row of a table of molecules with a model's prediction, or the reason for none."""

import contextlib
import itertools
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.table_options import add_file_options
from gtutor.core.files import keeping


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="as `gtutor train --out` writes it")
    add("file", type=Path, metavar="FILE", help="CSV, TSV, .smi, CXSMILES, xlsx or SDF")
    add("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--model-file", metavar="FILE.py", help="for a model of your own: the file with its class")
    add_file_options(parser)


def run(args: Namespace) -> int:
    from gtutor.models.from_file import load_with_file
    from gtutor.tables.predictions import Predictions, check_output
    from gtutor.tables.writing import csv_lines, write_csv

    output = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
        model = load_with_file(args.model, args.model_file)
        if args.out and args.file.exists():
            check_output(args.out, args.file)
        rows = Predictions(model, args.file, args.smiles, args.encoding, args.sheet)
        if args.out:
            with keeping(args.out):
                write_csv(args.out, rows)
        else:
            output.buffer.writelines(csv_lines(rows))

        units = model.reading.units if model.reading else ()
        named = itertools.zip_longest(model.task.targets, units)
        targets = ", ".join(f"{name} in {unit}" if unit else name for name, unit in named)
        salts = ", without salts" if model.reading and model.reading.strip_salts else ""
        for note in rows.table.notes:
            print(note)
        print(f"Predicted {targets} for {rows.made:,} rows, from {rows.table.structure()}{salts}.")
        if rows.failed:
            print(f"{rows.failed:,} have none, and each one's reason says why.")
    return 0
