"""Grade a folder or zip of notebooks. Students' code runs in a sandbox."""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections import Counter
from dataclasses import fields
from datetime import datetime
from pathlib import Path

from gtutor.cli.table_options import add_encoding


def _positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ArgumentTypeError(f"must be above 0, not {text}")
    return value


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        raise ArgumentTypeError(f"write it as '2027-03-01 23:59', not {text}") from None
    return moment if ":" in text else moment.replace(hour=23, minute=59)


def add_limits(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "of processor time for one submission; a statement gets half the rest; default: 120"
    add("--timeout", type=_positive, metavar="SECONDS", help=about)
    add("--memory", type=_positive, metavar="MB", help="for one submission; default: 2000")
    about = "let students' code read your files, the master too, change them, and use the network"
    add("--no-sandbox", action="store_true", help=about)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a1 to a7, or the path of a master of your own")
    add("submissions", type=Path, metavar="SUBMISSIONS", help="a folder, or a zip as downloaded")
    add("--out", required=True, type=Path, metavar="FILE.csv", help="the pages go beside it")
    add(
        "--roster",
        type=Path,
        metavar="FILE.csv",
        help="the platform's grade book, or a table with an id column",
    )
    add(
        "--export", type=Path, metavar="FILE.csv", help="write the grades for the platform's import"
    )
    add(
        "--column", metavar="TITLE", help="the roster's column for them; default: the one with NAME"
    )
    add("--scale", action=BooleanOptionalAction, help="export onto the platform's own maximum")
    about = "a file saved from the report, if it does not lie beside --out"
    add("--marks", type=Path, action="append", default=[], metavar="FILE.json", help=about)
    add("--due", type=_moment, metavar="TIME", help="flag work whose name has a later time")
    add("--fresh", action="store_true", help="forget the earlier downloads; the marks stay")
    add_encoding(parser)
    add_limits(parser)
    add("--jobs", type=int, metavar="N", help="submissions at a time; default: as many as fit")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: Namespace) -> int:
    from gtutor.classroom.reporting.gradebook import summary
    from gtutor.classroom.reporting.options import Options
    from gtutor.classroom.reporting.whole_class import grade_class

    options = Options(**{field.name: getattr(args, field.name) for field in fields(Options)})
    result = grade_class(args.name, args.submissions, args.out, options)
    rows = result.rows
    graded = result.graded_now
    outputs = result.outputs
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    statuses = Counter(row.status for row in rows)
    missing = [row.student for row in rows if row.status == "missing"]
    if args.json:
        print(
            json.dumps(
                {
                    "graded": graded,
                    "statuses": statuses,
                    "missing": missing,
                    "unmarked": result.unmarked,
                }
            )
        )
        return 0
    print(f"{args.out}: {summary(rows)} ({graded} graded now)")
    if missing:
        print(f"Missing: {', '.join(missing)}")
    if result.unmarked:
        print(f"Students whose written answers wait for your marks: {len(result.unmarked)}")
    print(f"The class and its written answers: {outputs.report}")
    print(f"Your marks and overrides go in:    {outputs.marks}")
    print(f"Feedback for the students:         {outputs.feedback}")
    if args.export:
        print(f"To upload to your platform:        {args.export}")
    return 0
