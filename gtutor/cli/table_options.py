"""The options that settle what is ambiguous in someone's table, and what the reading found."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from gtutor.datasets import Dataset


def add_encoding(parser: ArgumentParser) -> None:
    about = "such as cp1251, if a table's encoding is not recognised"
    parser.add_argument("--encoding", metavar="NAME", help=about)


def add_file_options(parser: ArgumentParser) -> None:
    add_encoding(parser)
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook; default: that with SMILES")
    parser.add_argument("--smiles", metavar="COL", help="default: found by its content")


def add_table_options(parser: ArgumentParser) -> None:
    add_file_options(parser)
    add = parser.add_argument_group("for a table, where it is ambiguous").add_argument
    add(
        "--target", action="append", metavar="COL", help="a column of labels; * stands for anything"
    )
    add("--kind", choices=["binary", "multiclass", "regression"])
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--censored", choices=["missing", "bound"], help="what a label such as >10 counts as")
    add("--unit", metavar="UNIT", help="such as nM, where a column of units has several")
    add("--type", metavar="TYPE", help="such as IC50, where a column of types has several")
    about = "a column of units, relations or types that is not the target's; or any of a network"
    add("--ignore", action="append", metavar="COL", help=about)
    add = parser.add_argument_group("for a table, as you choose").add_argument
    add("--log", action="store_true", help="train on the logarithm; predict in the target's units")
    add("--strip-salts", action="store_true", help="keep only each molecule's neutral parent")
    add("--split", metavar="COL", help="a column that says train, valid or test")


def open_with_options(name_or_file: str, args: Namespace, stream: TextIO) -> Dataset:
    """The data set. For a table, what was read and what was left out is printed to `stream`."""
    from gtutor.workflow import open_dataset, tell_of_reading

    dataset = open_dataset(
        name_or_file,
        smiles=args.smiles,
        targets=args.target,
        kind=args.kind,
        decimal=args.decimal,
        censored=args.censored,
        encoding=args.encoding,
        sheet=args.sheet,
        unit=args.unit,
        type=args.type,
        ignore=args.ignore,
        log=args.log,
        strip_salts=args.strip_salts,
        split=args.split,
    )
    tell_of_reading(dataset, stream)
    return dataset
