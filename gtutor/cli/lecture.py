"""Write a notebook of just a lesson's headings, figures and widgets, to project."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("lesson", metavar="LESSON", help="a number, or the path of a notebook")
    parser.add_argument(
        "--out", type=Path, metavar="FILE.ipynb", help="default: NAME_lecture.ipynb"
    )


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.lecture import write_lecture

    print(f"Wrote {write_lecture(args.lesson, args.out)}. Run all its cells to get live widgets.")
    return 0
