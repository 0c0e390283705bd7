"""Write each row of a table of molecules or nodes with a model's vector, or the reason for none."""

import contextlib
import sys
from argparse import ArgumentParser, Namespace

from gtutor.cli.predict import add_table_arguments, write_rows


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL_OR_NAME", help="a model's file, or gt-pretrained")
    add_table_arguments(parser)


def run(args: Namespace) -> int:
    from gtutor.models.from_file import load_with_file
    from gtutor.tables.predictions import Embeddings

    output = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
        model = load_with_file(args.model, args.model_file)
        outputs = Embeddings(model)
        write_rows(outputs, args, output, f"Computed {len(outputs.columns())} numbers")
    return 0
