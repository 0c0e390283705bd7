"""Say what is installed, which back ends and data sets are usable, and what to do."""

import json
from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the whole report as JSON")


def run(args: Namespace) -> int:
    from gtutor.doctor import check_setup, diagnose

    if args.json:
        print(json.dumps(diagnose(), indent=2))
    else:
        check_setup()
    return 0
