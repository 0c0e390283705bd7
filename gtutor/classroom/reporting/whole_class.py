"""Grade a class from its download to its table and pages, as `gtutor grade` does."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil
from tqdm import tqdm

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.downloads import Download, Term
from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.gather import gather
from gtutor.classroom.intake.owners import flag_former_namesakes
from gtutor.classroom.intake.roster import read_roster
from gtutor.classroom.reporting.earlier import earlier_rows
from gtutor.classroom.reporting.export import Export
from gtutor.classroom.reporting.feedback import write_feedback
from gtutor.classroom.reporting.gradebook import Row, missing_row, rows_of
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, MarksFile
from gtutor.classroom.reporting.marks_elsewhere import (
    take_again,
    take_from_pages,
    take_from_workbook,
)
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.reporting.report import report
from gtutor.classroom.running.grader import grade
from gtutor.classroom.running.supervisor import Limits
from gtutor.core.counts import as_count
from gtutor.core.files import write_whole


@dataclass(frozen=True)
class Options:
    """Those of `gtutor grade`."""

    limits: Limits
    roster: Path | None = None
    export: Path | None = None
    column: str | None = None
    marks: Sequence[Path] = ()
    due: datetime | None = None
    fresh: bool = False
    jobs: int | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class GradedClass:
    outputs: Outputs
    rows: list[Row]
    graded_now: int  # the other results were remembered
    unmarked: list[str]  # the students with a written answer that waits for a mark
    warnings: list[str]


def grade_class(name: str, source: Path, out: Path, options: Options) -> GradedClass:
    roster = read_roster(options.roster, options.encoding) if options.roster else None
    master = Master(name)
    outputs = Outputs(out)
    outputs.check(master)
    jobs = _jobs(options)
    if options.export and not roster:
        raise ValueError("--export fills in the platform's own table. Give that as --roster.")
    export = None
    if options.export and roster:
        export = Export(options.export, roster, master, outputs, options.column)

    term = Term(outputs.term, options.fresh)
    term.due = options.due or term.due
    term.had_roster |= bool(roster)
    download = _download(source, outputs, [master.path, options.roster, options.export])
    term.add(download)
    submissions, left_out = gather(term.downloads, master.name, roster, term.due)
    if not submissions or {file.name for file in download.files} <= set(left_out):
        raise ValueError(f"There is no notebook in {source}. Give the folder or zip that has them.")
    flag_former_namesakes(submissions, term.shared_names)
    outputs.claim(master)
    earlier = earlier_rows(outputs, master, options.fresh)
    present = {name for s in submissions for name in (s.student, s.file.name)}
    kept = [row for row in earlier if not {row.student, row.file} & present]
    students = [s.student for s in submissions] + [row.student for row in kept]
    students += [student.id for student in roster.students] if roster else []
    _read_marks(outputs, master, students, options)  # a mistake in them should not wait
    term.save(left_out)

    results = grade(master, submissions, outputs.cache, options.limits, jobs)
    bar = tqdm(results, f"grading {master.name}", len(submissions), mininterval=1)
    done = sorted(bar, key=lambda result: result[0])
    rows = rows_of(master, submissions, [record for _, record, _ in done]) + kept
    handed_in = {row.student for row in rows}
    rows += [missing_row(student) for student in students if student not in handed_in]

    names = {student.id: student.name for student in roster.students} if roster else {}
    for row in rows:
        row.name = names.get(row.student, "")

    marks, history = _read_marks(outputs, master, students, options)
    for row in earlier:
        history.had_file(row.student, row.file)
    _give_marks(rows, marks, history)
    marks.save(outputs.term / "marks", {s: len(each) for s, each in history.changes.items()})
    history.save()

    warnings = marks.warnings + [f"No notebook of a student, so left out: {f}" for f in left_out]
    counting = [row for row in rows if row.status != "superseded"]
    warnings += [f"{row.student}: {flag}" for row in counting for flag in row.flags]
    if term.had_roster and not roster:
        warnings.append("Earlier runs had a roster, and your marks go by its ids. Give --roster.")
    if edited := outputs.write_table(master, rows):
        warnings.append(f"Your edits to {out} are kept in {edited}. Put marks in {outputs.marks}.")
    feedback = write_feedback(outputs.feedback, master, rows)
    write_whole(outputs.report, report(outputs, master, rows, feedback, left_out, history))
    warnings += export.write(rows) if export else []
    unmarked = [row.student for row in counting if None in map(row.points, master.written)]
    graded_now = sum(is_new for _, _, is_new in done)
    return GradedClass(outputs, rows, graded_now, unmarked, list(dict.fromkeys(warnings)))


def _download(source: Path, outputs: Outputs, others: list[Path | None]) -> Download:
    """Without the instructor's own files, which may lie in the same folder."""
    files = files_in(source)
    if source.is_dir():
        own = {path.resolve() for path in others if path}
        paths = {file.name: (source / file.name).resolve() for file in files}
        files = [f for f in files if paths[f.name] not in own and not outputs.holds(paths[f.name])]
    return Download(str(source.resolve()), source.is_dir(), files)


def _read_marks(
    outputs: Outputs, master: Master, students: list[str], options: Options
) -> tuple[MarksFile, History]:
    """With those that were saved elsewhere. Nothing is written yet."""
    marks = MarksFile(outputs.marks, master, students, options.encoding)
    history = History(outputs.term / "history.json")
    take_again(marks, history)
    pages = list(options.marks)
    for path in outputs.like_marks():
        if path == outputs.workbook:
            take_from_workbook(marks, MarksFile(path, master, students, None), history)
        elif path.suffix == ".json":
            pages.append(path)
        else:
            marks.warnings.append(f"{path} is not read. Marks count only in {outputs.marks}.")
    take_from_pages(marks, pages, master.name, history)
    return marks, history


def _give_marks(rows: list[Row], marks: MarksFile, history: History) -> None:
    given = marks.marks()
    for row in rows:
        if row.status != "superseded":
            row.marks = given[row.student]
            if flag := history.update(row.student, row.file, row.work, row.marks):
                row.flags.append(flag)
                row.has_old_marks = True
                marks.need(CHECKED)


def _jobs(options: Options) -> int:
    if options.jobs is not None:
        return as_count("--jobs", options.jobs, least=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    in_memory = int(psutil.virtual_memory().available / 1e6 / options.limits.megabytes)
    return max(1, min(cores or 1, in_memory))
