"""Exercises and quizzes, fetched by key, such as "01.sddmm". A wrong answer never raises."""

import importlib
import inspect
import pkgutil
from collections import Counter
from collections.abc import Callable
from typing import Any

from gtutor._notebook import show_note
from gtutor.exercises._checker import judge
from gtutor.exercises._exercise import Exercise, Quiz
from gtutor.exercises._feedback import show_verdict
from gtutor.exercises._quiz import QuizView

__all__ = ["check", "hint", "quiz", "solution", "tally"]

_states: dict[str, str] = {}  # how each exercise and quiz stands, since the kernel started
_hints_given: Counter[str] = Counter()


def check(key: str, answer: Callable[..., Any]) -> None:
    """Run your function on edge cases and fresh random ones, and say how it did."""
    exercise = _find(key, "EXERCISES")
    verdict = judge(exercise, answer)
    _states[key] = verdict.state
    help_ = f'For help, run `hint("{key}")` or `solution("{key}")` in a new cell.'
    show_verdict(exercise.title, verdict, help_)


def hint(key: str) -> None:
    """Show a hint. Each call shows one more."""
    hints = _find(key, "EXERCISES").hints
    _hints_given[key] = given = min(_hints_given[key] + 1, len(hints))
    more = (
        "Run this again for another." if given < len(hints) else f'`solution("{key}")` has it all.'
    )
    show_note("neutral", f"Hint {given} of {len(hints)}", *hints[:given], more)


def solution(key: str) -> None:
    """Show one correct answer."""
    exercise: Exercise = _find(key, "EXERCISES")
    show_note("neutral", f"One solution: {exercise.title}", code=_solution_code(exercise))


def _solution_code(exercise: Exercise) -> str:
    code = inspect.getsource(exercise.solution).replace(": Tensor", "").replace(" -> Tensor", "")
    for annotation in (": int", ": float", ": Any"):  # the lessons do not annotate
        code = code.replace(annotation, "")
    return code.rstrip()


def quiz(key: str) -> None:
    """Ask a question. Every answer, right or wrong, is explained."""
    question: Quiz = _find(key, "QUIZZES")

    def record(right: bool) -> None:
        if _states.get(key) != "passed":
            _states[key] = "passed" if right else "not yet right"

    QuizView(question, record).show()


def tally(lesson: str) -> None:
    """Show how you stand on the exercises and quizzes of a lesson, such as "01"."""
    module = _lesson(lesson)
    rows = [(f"{lesson}.{name}", "exercise") for name in module.EXERCISES]
    rows += [(f"{lesson}.{name}", "quiz") for name in module.QUIZZES]
    states = [_states.get(key, "not attempted") for key, _ in rows]
    lines = [f"{kind:<10}{key:<24}{state}" for (key, kind), state in zip(rows, states, strict=True)]
    done = states.count("passed")
    title = f"Lesson {lesson}: {done} of {len(rows)} done"
    show_note("good" if done == len(rows) else "neutral", title, code="\n".join(lines))


def lessons() -> list[str]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return sorted(name.removeprefix("_lesson") for name in names if name.startswith("_lesson"))


def _lesson(lesson: str) -> Any:
    if lesson not in lessons():
        raise ValueError(
            f"There is no lesson {lesson!r}. Choose {', '.join(map(repr, lessons()))}."
        )
    return importlib.import_module(f"{__name__}._lesson{lesson}")


def _find(key: str, table: str) -> Any:
    lesson, _, name = str(key).partition(".")
    entries = getattr(_lesson(lesson), table)
    if name not in entries:
        known = ", ".join(f"{lesson}.{name}" for name in entries)
        raise ValueError(f"{key!r} is not among the {table.lower()} of lesson {lesson}: {known}.")
    return entries[name]
