"""Run one notebook, and judge each answer at the end and as it stood at its check."""

import sys
import threading
from dataclasses import dataclass, field
from typing import Any

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.authoring.notebooks import stamp
from gtutor.classroom.intake.paper import Paper
from gtutor.classroom.running import explaining
from gtutor.classroom.running.child import END, Questions
from gtutor.classroom.running.record import STOPPED, Record, Test
from gtutor.classroom.running.supervisor import Limits, Run, Workplace, supervise
from gtutor.classroom.trial import Trial, assess
from gtutor.classroom.values import same
from gtutor.exercises.checker import Verdict
from gtutor.exercises.feedback import failing_case

MOST_CHECKS = 3  # of one function, from the last back. Of a variable only the last counts.


@dataclass(frozen=True)
class Work:
    master: Master
    paper: Paper
    student: str  # whose data
    trials: list[Trial]
    place: Workplace
    search_path: list[str] = field(default_factory=lambda: list(filter(None, sys.path)))

    def numbered(self, name: str) -> list[tuple[int, Trial]]:
        return [(number, t) for number, t in enumerate(self.trials, 1) if t.name == name]


def judge(work: Work, limits: Limits, cancelled: threading.Event) -> Record:
    """A second run tests at the checks, and only the answers that lack something at the end.

    So no test runs in the middle of the first, where it might change what comes after it.
    """
    names = list(dict.fromkeys(trial.name for trial in work.trials))
    at_end = {step: each for name in names for step, each in _questions(work, name, END).items()}
    first = supervise(_job(work, {END: at_end}), work.place, limits, cancelled)
    best = {name: _tests(work, name, END, first) for name in names}

    moments = {
        name: _last_checks(work, name, first)
        for name in names
        if not all(test.passed for test in best[name]) or _is_guessable(work, name)
    }
    questions: dict[str, Questions] = {}
    for name, steps in moments.items():
        for step in steps:
            questions.setdefault(step, {}).update(_questions(work, name, step))
    second = Run()
    if questions:
        job = _job(work, questions) | {"skip": list(first.stopped)}
        second = supervise(job, work.place, limits, cancelled)

    record = Record(next(iter(first.stopped.values()), "errors" if first.errors else "ok"))
    for name, steps in moments.items():
        for step in steps:
            if _is_guessable(work, name) and _has_changed(work, name, first, second, step):
                record.flags.append(f"{name} has one answer at its check and another at the end")
            if _worth(tests := _tests(work, name, step, second)) > _worth(best[name]):
                best[name] = tests
                record.remarks[name] = (
                    f"This counts as it stood at its check, in {step}. Later code spoils it."
                )
    record.tests = [test for name in names for test in best[name]]
    record.was_cut_off = bool(first.stopped or second.stopped)
    record.is_unsure = first.starved or second.starved
    if record.is_unsure:
        record.flags.append("the machine was too busy to time it; the next run grades it again")
    explaining.explain(record, work.paper, first)
    return record


def _step(number: int, trial: Trial, moment: str) -> str:
    return f"test {number}, of {trial.name}" + ("" if moment == END else f", after {moment}")


def _questions(work: Work, name: str, moment: str) -> Questions:
    return {_step(n, trial, moment): (name, trial.question()) for n, trial in work.numbered(name)}


def given_cells(master: Master, student: str) -> list[str]:
    return [
        stamp(master, student, "") if kind == "stamp" else source
        for kind, source in master.cells
        if kind in ("code", "stamp")
    ]


def _job(work: Work, questions: dict[str, Questions]) -> dict[str, Any]:
    given = given_cells(work.master, work.student)
    cells = {f"cell {i}": c.source for i, c in enumerate(work.paper.cells, 1) if c.kind == "code"}
    about = {"problems": list(work.master.items), "path": work.search_path}
    return {"given": given, "cells": cells, "questions": questions} | about


def _last_checks(work: Work, name: str, run: Run) -> list[str]:
    steps = list(dict.fromkeys(run.checked.get(name, [])))
    is_variable = work.numbered(name)[0][1].cases is None
    return steps[-1:] if is_variable else steps[-MOST_CHECKS:]


def _is_guessable(work: Work, name: str) -> bool:
    """A choice or a word, for which the check and the end would be two tries."""
    trial = work.numbered(name)[0][1]
    return trial.cases is None and isinstance(trial.expected[0], str)


def _has_changed(work: Work, name: str, first: Run, second: Run, step: str) -> bool:
    number, trial = work.numbered(name)[0]
    try:
        (before,) = second.seen[_step(number, trial, step)]["results"]
        (after,) = first.seen[_step(number, trial, END)]["results"]
        return not same(before, after)
    except (KeyError, TypeError, ValueError):  # one of the two is no answer
        return False


def _worth(tests: list[Test]) -> tuple[float, int, bool]:
    passed = [test for test in tests if test.passed]
    return sum(test.of for test in passed), len(passed), any(test.attempted for test in tests)


def _tests(work: Work, name: str, moment: str, run: Run) -> list[Test]:
    tests = []
    for number, trial in work.numbered(name):
        step = _step(number, trial, moment)
        try:
            verdict = assess(trial, run.seen[step])
            case = failing_case(verdict)[:3000] if verdict.expected is not None else ""
        except Exception:  # no report, or one that the submission has made useless
            why = run.stopped.get(step)
            message = f"It {STOPPED[why]}." if why else "The grading did not get this far."
            verdict, case = Verdict("not yet right", message), ""
        about = (name, trial.title, trial.hidden, trial.points)
        tests.append(Test(*about, verdict.state, verdict.message, case))
    return tests
