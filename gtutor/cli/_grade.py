"""Grade a folder or zip of notebooks. This runs students' code, and is no sandbox."""

import json
import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from pathlib import Path
from typing import Any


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
    add_limits(parser)
    add("--jobs", type=int, metavar="N", help="submissions at a time; default: as many as fit")
    add("--json", action="store_true", help="print the summary as JSON")


def _jobs(args: Namespace) -> int:
    import psutil

    from gtutor.graph import as_count

    if args.jobs is not None:
        return as_count("--jobs", args.jobs, least=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, int(psutil.virtual_memory().available / 1e6 / args.memory)))


def run(args: Namespace) -> int:
    from tqdm import tqdm

    from gtutor.classroom._grade import grade
    from gtutor.classroom._gradebook import Outputs, rows_of
    from gtutor.classroom._marks import sync_marks
    from gtutor.classroom._master import Master
    from gtutor.classroom._pages import write_pages
    from gtutor.classroom._roster import read_roster
    from gtutor.classroom._submissions import collect
    from gtutor.classroom._supervisor import Limits

    roster = read_roster(args.roster) if args.roster else None
    master, outputs, jobs = Master(args.name), Outputs(args.out), _jobs(args)
    submissions, ignored = collect(
        args.submissions, master.name, roster, lambda name: outputs.holds(args.submissions / name)
    )
    outputs.prepare(master)
    students = [s.student for s in submissions] + [s.id for s in roster or []]
    sync_marks(outputs.marks, master, students)  # a mistake in it should not wait for the grading

    records: list[Any] = [None] * len(submissions)
    graded = 0
    results = grade(master, submissions, outputs.cache, Limits(args.timeout, args.memory), jobs)
    for number, record, new in tqdm(
        results, f"grading {master.name}", len(submissions), mininterval=1
    ):
        records[number], graded = record, graded + new
    marks, warnings = sync_marks(outputs.marks, master, students)
    rows = rows_of(master, submissions, records, marks)
    if kept := outputs.write_table(master, rows):
        warnings.append(
            f"Your edits to {args.out} are kept in {kept}. Put marks in {outputs.marks}."
        )
    write_pages(outputs, master, rows)

    warnings += [f"No notebook, so left out: {name}" for name in ignored]
    warnings += [f"{row.student}: {flag}" for row in rows for flag in row.flags]
    for warning in dict.fromkeys(warnings):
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
