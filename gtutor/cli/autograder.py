"""Write an assignment's autograder for Gradescope."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gtutor.cli.grade import add_limits


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="NAME", help="a1 to a7, or the path of a master of your own"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE.zip")
    add_limits(parser)


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.master import Master
    from gtutor.classroom.reporting.gradescope import export
    from gtutor.classroom.reporting.options import Options

    master = Master(args.name)
    limits = Options(timeout=args.timeout, memory=args.memory, no_sandbox=args.no_sandbox).limits
    export(master, args.out, limits if args.no_sandbox else replace(limits, sandbox="container"))
    points = sum(points for name, points in master.points.items() if name not in master.written)
    print(
        f"Wrote {args.out}, which holds the solutions. Set the autograder's points to {points:g}."
    )
    return 0
