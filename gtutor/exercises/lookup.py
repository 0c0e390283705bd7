"""Find exercises and quizzes in a lesson's exercises.py, which has EXERCISES and QUIZZES."""

from collections.abc import Callable
from typing import TypeVar, cast

from gtutor import keys
from gtutor.exercises.exercise import Exercise, Quiz

Entry = TypeVar("Entry", Exercise, Quiz)


def exercises_of(lesson: str) -> dict[str, Exercise]:
    return cast(dict[str, Exercise], keys.contents(lesson, "exercises").get("EXERCISES", {}))


def quizzes_of(lesson: str) -> dict[str, Quiz]:
    return cast(dict[str, Quiz], keys.contents(lesson, "exercises").get("QUIZZES", {}))


def find_exercise(key: str) -> Exercise:
    return _find(key, exercises_of, "exercises")


def find_quiz(key: str) -> Quiz:
    return _find(key, quizzes_of, "quizzes")


def _find(key: str, entries_of: Callable[[str], dict[str, Entry]], kind: str) -> Entry:
    lesson, _, name = str(key).partition(".")
    entries = entries_of(lesson)
    if name not in entries:
        known = ", ".join(f"{lesson}.{name}" for name in entries)
        raise ValueError(f"{key!r} is not among the {kind} of lesson {lesson}: {known}.")
    return entries[name]
