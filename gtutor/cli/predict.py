"""Write each row of a table of molecules with a model's prediction, or the reason for none."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.table_options import add_encoding


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="as `gtutor train --out` writes it")
    add("file", type=Path, metavar="FILE", help="CSV, TSV, .smi or xlsx")
    add("--smiles", metavar="COL", help="default: found by its content")
    add("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    add("--model-file", metavar="FILE.py", help="for a model of your own: the file with its class")
    add_encoding(parser)


def run(args: Namespace) -> int:
    from gtutor.core.files import write_whole
    from gtutor.model_files import load_with_file
    from gtutor.tables.predictions import check_output, predict_table
    from gtutor.tables.writing import csv_bytes

    with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
        model = load_with_file(args.model, args.model_file)
        if args.out and args.file.exists():
            check_output(args.out, args.file)
        header, *rows = predict_table(model, args.file, args.smiles, args.encoding)
    content = csv_bytes([header, *rows])
    if args.out:
        write_whole(args.out, content)
    else:
        sys.stdout.buffer.write(content.removeprefix(b"\xef\xbb\xbf"))
    failed = sum(bool(row[-1]) for row in rows)
    about = f"; {failed:,} have none, and the last column says why" if failed else ""
    targets = ", ".join(model.task.targets)
    print(f"Predicted {targets} for {len(rows) - failed:,} rows{about}.", file=sys.stderr)
    return 0
