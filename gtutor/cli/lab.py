"""Copy the lessons to a folder, replacing nothing, and open them in JupyterLab."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gtutor.cli.learners_copy import copy_lessons, open_lab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="my-course",
        type=Path,
        metavar="DIR",
        help="default: my-course",
    )
    parser.add_argument("--copy-only", action="store_true", help="do not start JupyterLab")


def run(args: Namespace) -> int:
    for path, is_update in copy_lessons(args.folder):
        print(f"Updated lesson, beside your copy: {path}" if is_update else f"New lesson: {path}")
    print(f"Your lessons are in {args.folder.resolve()}", flush=True)
    return 0 if args.copy_only else open_lab(args.folder)
