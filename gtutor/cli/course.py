"""Write a folder for students: the lessons and the package, with no masters and no git history."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder")


def run(args: Namespace) -> int:
    from gtutor.classroom.authoring.course_folder import write_course

    write_course(args.out)
    print(f"Wrote {args.out}. Students run `python start.py` in it.")
    return 0
