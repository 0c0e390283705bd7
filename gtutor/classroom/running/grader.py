"""Grade submissions in parallel, and keep each result on disk as soon as it is known."""

import json
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from gtutor import __version__
from gtutor.classroom.authoring.master import Master, digest
from gtutor.classroom.authoring.notebooks import stamp
from gtutor.classroom.intake.owners import Submission
from gtutor.classroom.intake.paper import Paper, read_paper
from gtutor.classroom.running.supervisor import Limits, Run, supervise
from gtutor.classroom.trial import Trial, assess
from gtutor.core.files import write_whole
from gtutor.exercises.checker import Verdict
from gtutor.exercises.feedback import failing_case

FORMAT_VERSION = 1
Record = dict[str, Any]  # status, notes, tests and written; see `_record`
STOPPED = {
    "timeout": "took too long, and was stopped",
    "out of memory": "took too much memory, and was stopped",
    "crashed": "ended the Python process",
}


def grade(
    master: Master, submissions: list[Submission], cache: Path | None, limits: Limits, jobs: int
) -> Iterator[tuple[int, Record, bool]]:
    """Yields a submission's number, its record, and whether that is new, as each is finished."""
    cancelled = threading.Event()
    running: dict[Future[Run], tuple[int, Paper, list[Trial], Path | None]] = {}

    def finished(most_left: int) -> Iterator[tuple[int, Record, bool]]:
        while len(running) > most_left:
            for future in wait(running, 1, FIRST_COMPLETED).done:
                number, paper, trials, path = running.pop(future)
                record = _record(master, paper, trials, future.result(), limits)
                if path:
                    write_whole(path, json.dumps(record).encode())
                yield number, record, True

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for number, submission in enumerate(submissions):
                if submission.problem:
                    yield number, empty_record("unreadable", submission.problem), False
                    continue
                content = submission.file.read()
                student = submission.stamp.student if submission.stamp else submission.student
                key = digest(__version__, master.fingerprint, student, content)
                path = cache / f"{key}.json" if cache else None
                if path and (record := _remembered(path, limits)):
                    yield number, record, False
                    continue
                try:
                    paper = read_paper(content)
                    trials = master.trials(student)
                except ValueError as error:
                    yield number, empty_record("not graded", str(error)), False
                    continue
                job = _job(master, paper, student, trials)
                running[pool.submit(supervise, job, limits, cancelled)] = (
                    number,
                    paper,
                    trials,
                    path,
                )
                yield from finished(jobs)
            yield from finished(0)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def empty_record(status: str, note: str) -> Record:
    return {"status": status, "notes": [note], "tests": [], "written": {}}


def _remembered(path: Path, limits: Limits) -> Record | None:
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    stale = record["status"] in STOPPED and record["limits"] != vars(limits)
    return None if stale or record["format_version"] != FORMAT_VERSION else record


def _step(number: int, trial: Trial) -> str:
    return f"test {number + 1}, of {trial.name}"


def _job(master: Master, paper: Paper, student: str, trials: list[Trial]) -> dict[str, Any]:
    given = [
        stamp(master, student, "") if k == "stamp" else s
        for k, s in master.cells
        if k != "markdown"
    ]
    return {
        "given": given,
        "cells": {f"cell {i}": s for i, (kind, s) in enumerate(paper.cells, 1) if kind == "code"},
        "questions": {_step(i, t): (t.name, t.question()) for i, t in enumerate(trials)},
    }


def _record(master: Master, paper: Paper, trials: list[Trial], run: Run, limits: Limits) -> Record:
    tests = []
    for number, trial in enumerate(trials):
        why = run.stopped.get(_step(number, trial))
        try:
            verdict = assess(trial, run.seen[_step(number, trial)])
            case = failing_case(verdict)[:3000] if verdict.expected is not None else ""
        except Exception:  # no report, or one that the submission has made useless
            message = f"It {STOPPED[why]}." if why else "The grading did not get this far."
            verdict = Verdict("not yet right", message)
            case = ""
        about = {"problem": trial.name, "title": trial.title, "hidden": trial.hidden}
        earned = trial.points if verdict.state == "passed" else 0
        message = "Not attempted." if verdict.state == "not attempted" else verdict.message
        tests.append(
            about | {"points": earned, "of": trial.points, "message": message, "case": case}
        )
    notes = [f"{step.capitalize()} {STOPPED[why]}." for step, why in run.stopped.items()]
    notes += [f"{step.capitalize()}: {error}" for step, error in run.errors.items()]
    return {
        "format_version": FORMAT_VERSION,
        "limits": vars(limits),
        "status": next(iter(run.stopped.values()), "errors" if run.errors else "ok"),
        "notes": notes[:50],
        "tests": tests,
        "written": paper.written_answers(master),
    }
