"""Grade a class from its download to its table and pages, as `gtutor grade` does."""

import os
from dataclasses import dataclass
from pathlib import Path

import psutil
from tqdm import tqdm

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.downloads import Download, Term
from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.gather import gather
from gtutor.classroom.intake.groups import with_groups
from gtutor.classroom.intake.owners import flag_former_namesakes
from gtutor.classroom.intake.roster import Roster, read_roster
from gtutor.classroom.reporting.earlier import earlier_rows
from gtutor.classroom.reporting.export import Export
from gtutor.classroom.reporting.feedback import write_feedback
from gtutor.classroom.reporting.gradebook import Row, missing_row, rows_of
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marking import give_marks, group_rows, read_marks, renamed
from gtutor.classroom.reporting.options import Options, remember, with_remembered
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.reporting.report import report
from gtutor.classroom.running.grader import grade
from gtutor.core.counts import as_count
from gtutor.core.files import locked, write_whole


@dataclass(frozen=True)
class GradedClass:
    outputs: Outputs
    rows: list[Row]
    graded_now: int  # the other results were remembered
    unmarked: list[str]  # the students with a written answer that waits for a mark
    warnings: list[str]


def grade_class(name: str, source: Path, out: Path, options: Options) -> GradedClass:
    master = Master(name)
    outputs = Outputs(out)
    with locked(outputs.term):  # or each of two runs would write it without the other's download
        outputs.check(master)
        return _grade_class(master, source, outputs, with_remembered(options, outputs.term))


def _grade_class(master: Master, source: Path, outputs: Outputs, options: Options) -> GradedClass:
    roster = read_roster(options.roster, options.encoding) if options.roster else None
    jobs = _jobs(options)

    term = Term(outputs.term, options.fresh)
    if term.had_roster and not roster:
        raise ValueError("Earlier runs had a roster, and your marks go by its ids. Give --roster.")
    term.had_roster = bool(roster)
    roster = with_groups(roster, term.groups) if roster else None
    term.due = options.due or term.due
    export = _export(roster, master, outputs, options)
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
    names = {student.id: student.name for student in roster.students} if roster else {}
    students = [*(s.student for s in submissions), *(row.student for row in kept), *names]
    # Only to check them: a mistake in the marks should not wait until all is graded.
    read_marks(outputs, master, students, History(outputs.history), options)
    term.save(left_out)
    remember(options, outputs.term)

    secrets = [source, outputs.term, outputs.marks]
    results = grade(master, submissions, outputs.cache, options.limits, jobs, secrets)
    done = list(tqdm(results, f"grading {master.name}", len(submissions), mininterval=1))
    rows = rows_of(master, {submission: record for submission, record, _ in done}) + kept
    handed_in = {row.student for row in rows}
    rows += [missing_row(student) for student in students if student not in handed_in]
    for row in rows:
        row.name = names.get(row.student, "")

    counting = [row for row in rows if row.status != "superseded"]
    history = History(outputs.history)
    for row in earlier:
        history.had_file(row.student, row.file)
    groups = group_rows(counting)
    heirs = renamed(groups + counting, history)
    markable = [*students, *(group.student for group in groups), *heirs]
    marks = read_marks(outputs, master, markable, history, options)
    give_marks(groups + counting, marks, history, heirs)
    marks.save(outputs.term / "marks", {s: len(each) for s, each in history.changes.items()})
    history.save()

    warnings = marks.warnings + [f"No notebook of a student, so left out: {f}" for f in left_out]
    warnings += [f"{row.student}: {flag}" for row in counting for flag in row.flags]
    if edited := outputs.write_table(master, rows):
        warnings.append(
            f"Your edits to {outputs.table} are in {edited}. Put marks in {marks.path}."
        )
    feedback, copies = write_feedback(outputs, master, rows)
    if copies:
        warnings.append(
            f"Feedback pages that you or an earlier gtutor wrote are kept in {outputs.edited}. "
            f"Put comments in {marks.path}."
        )
    write_whole(outputs.report, report(master, rows, groups, feedback, left_out, history, marks))
    warnings += export.write(rows) if export else []
    unmarked = [row.student for row in counting if None in map(row.points, master.written)]
    graded_now = sum(is_new for _, _, is_new in done)
    return GradedClass(outputs, rows, graded_now, unmarked, list(dict.fromkeys(warnings)))


def _export(
    roster: Roster | None, master: Master, outputs: Outputs, options: Options
) -> Export | None:
    if not options.export:
        return None
    if not roster:
        raise ValueError("--export needs the platform's own table. Give that as --roster.")
    return Export(options.export, roster, master, outputs, options.column, bool(options.scale))


def _download(source: Path, outputs: Outputs, others: list[Path | None]) -> Download:
    """Without the instructor's own files, which may lie in the same folder."""
    files = files_in(source)
    if source.is_dir():
        own = {path.resolve() for path in others if path}
        paths = {file.name: (source / file.name).resolve() for file in files}
        files = [f for f in files if paths[f.name] not in own and not outputs.holds(paths[f.name])]
    return Download(str(source.resolve()), source.is_dir(), files)


def _jobs(options: Options) -> int:
    if options.jobs is not None:
        return as_count("--jobs", options.jobs, least=1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    in_memory = int(psutil.virtual_memory().available / 1e6 / options.limits.megabytes)
    return max(1, min(cores or 1, in_memory))
