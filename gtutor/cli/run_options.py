"""The options that `gtutor train` and `gtutor pretrain` share."""

from argparse import ArgumentParser


def add_run_options(parser: ArgumentParser, usual_epochs: str) -> None:
    add = parser.add_argument
    add("--seed", default=0, type=int, metavar="S", help="default: 0")
    add("--epochs", type=int, metavar="E", help=f"default: {usual_epochs}")
    about = "a model's option or a recipe's field, such as layers=4; may be repeated"
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=about)
    add("--device", default="auto", help="cpu, cuda, ...; default: a GPU if any")
    add("--json", action="store_true", help="print the result as JSON")
