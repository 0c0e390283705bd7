"""Grade a class from its download to its table and pages, as `gtutor grade` does."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil
from tqdm import tqdm

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.roster import read_roster
from gtutor.classroom.intake.submissions import collect
from gtutor.classroom.reporting.gradebook import Outputs, Row, rows_of
from gtutor.classroom.reporting.marks import sync_marks
from gtutor.classroom.reporting.pages import write_pages
from gtutor.classroom.running.grader import Record, grade
from gtutor.classroom.running.supervisor import Limits
from gtutor.core.counts import as_count


@dataclass(frozen=True)
class GradedClass:
    outputs: Outputs
    rows: list[Row]
    graded_now: int  # the other results were remembered
    warnings: list[str]


def grade_class(
    name: str,
    download: Path,
    out: Path,
    roster_file: Path | None,
    limits: Limits,
    jobs: int | None,
    encoding: str | None,
) -> GradedClass:
    roster = read_roster(roster_file, encoding) if roster_file else None
    master = Master(name)
    outputs = Outputs(out)
    jobs = _jobs_that_fit(limits) if jobs is None else as_count("--jobs", jobs, least=1)
    submissions, ignored = collect(
        download, master.name, roster, lambda file: outputs.holds(download / file)
    )
    outputs.prepare(master)
    students = [s.student for s in submissions] + [s.id for s in roster or []]
    sync_marks(outputs.marks, master, students, encoding)  # a mistake in it should not wait

    records: dict[int, Record] = {}
    graded_now = 0
    results = grade(master, submissions, outputs.cache, limits, jobs)
    bar = tqdm(results, f"grading {master.name}", len(submissions), mininterval=1)
    for number, record, new in bar:
        records[number] = record
        graded_now += new
    marks, warnings = sync_marks(outputs.marks, master, students, encoding)
    rows = rows_of(master, submissions, [records[i] for i in sorted(records)], marks)
    if kept := outputs.write_table(master, rows):
        warnings.append(f"Your edits to {out} are kept in {kept}. Put marks in {outputs.marks}.")
    write_pages(outputs, master, rows)

    warnings += [f"No notebook, so left out: {file}" for file in ignored]
    warnings += [f"{row.student}: {flag}" for row in rows for flag in row.flags]
    return GradedClass(outputs, rows, graded_now, list(dict.fromkeys(warnings)))


def _jobs_that_fit(limits: Limits) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    in_memory = int(psutil.virtual_memory().available / 1e6 / limits.megabytes)
    return max(1, min(cores or 1, in_memory))
