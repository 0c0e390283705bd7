"""Show which exercises and quizzes you have passed, and what to do next."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        metavar="DIR",
        help="your course folder. Default: this one, or my-course if only that has progress",
    )
    parser.add_argument("--json", action="store_true")


def run(args: Namespace) -> int:
    from gtutor.exercises import progress
    from gtutor.exercises.standing import standing

    folder = args.folder or Path()
    if not args.folder and not Path(progress.FILE).exists() and Path("my-course").is_dir():
        folder = Path("my-course")
    if not folder.is_dir():
        raise ValueError(f"There is no folder {folder}. Name the one that holds your lessons.")
    try:
        stands = standing(progress.read(folder))
    except progress.Damaged as error:
        raise ValueError(f"{error} Run the checks in your notebooks to count them again.") from None
    if args.json:
        print(json.dumps(asdict(stands)))
    else:
        print(f"{folder.resolve()}: {stands.done} of {stands.of} done")
        print(stands.table())
        print(stands.advice)
    return 0
