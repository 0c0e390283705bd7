"""Grade a folder or zip of notebooks. This runs students' code, and is no sandbox."""

import json
import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from pathlib import Path

from gtutor.cli.table_options import add_encoding


def _positive(text: str) -> float:
    if not 0 < (value := float(text)) < math.inf:
        raise ArgumentTypeError(f"must be above 0, not {text}")
    return value


def add_limits(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = "for one submission; no one statement gets over half of what is left; default: 120"
    add("--timeout", default=120, type=_positive, metavar="SECONDS", help=about)
    add(
        "--memory",
        default=2000,
        type=_positive,
        metavar="MB",
        help="for one submission; default: 2000",
    )


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", help="a1 to a5, or the path of a master of your own")
    add("submissions", type=Path, metavar="SUBMISSIONS", help="a folder, or a zip as downloaded")
    add("--out", required=True, type=Path, metavar="FILE.csv", help="the pages go beside it")
    add("--roster", type=Path, metavar="FILE.csv", help="a table with an id column")
    add_encoding(parser)
    add_limits(parser)
    add("--jobs", type=int, metavar="N", help="submissions at a time; default: as many as fit")
    add("--json", action="store_true", help="print the summary as JSON")


def run(args: Namespace) -> int:
    from gtutor.classroom.reporting.whole_class import grade_class
    from gtutor.classroom.running.supervisor import Limits

    limits = Limits(args.timeout, args.memory)
    result = grade_class(
        args.name, args.submissions, args.out, args.roster, limits, args.jobs, args.encoding
    )
    rows = result.rows
    graded = result.graded_now
    outputs = result.outputs
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    statuses = Counter(row.status for row in rows)
    missing = [row.student for row in rows if row.status == "missing"]
    if args.json:
        print(json.dumps({"graded": graded, "statuses": statuses, "missing": missing}))
        return 0
    summary = ", ".join(f"{count} {status}" for status, count in statuses.items())
    print(f"{args.out}: {summary} ({graded} graded now)")
    if missing:
        print(f"Missing: {', '.join(missing)}")
    print(f"The class and its written answers: {outputs.report}")
    print(f"Your marks and overrides go in:    {outputs.marks}")
    print(f"Feedback for the students:         {outputs.feedback}")
    return 0
