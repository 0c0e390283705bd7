"""Exercises and quizzes, fetched by key, such as "01.sddmm". A wrong answer never raises."""

from collections import Counter
from collections.abc import Callable

from gtutor.exercises.checker import judge
from gtutor.exercises.feedback import show_verdict
from gtutor.exercises.lookup import exercises_of, find_exercise, find_quiz, quizzes_of
from gtutor.exercises.quiz_view import QuizView
from gtutor.messages import show_note

__all__ = ["check", "hint", "quiz", "solution", "tally"]

_states: dict[str, str] = {}  # how each exercise and quiz stands, since the kernel started
_hints_given: Counter[str] = Counter()


def check(key: str, answer: Callable[..., object]) -> None:
    """Run your function on edge cases and fresh random ones, and say how it did."""
    exercise = find_exercise(key)
    verdict = judge(exercise, answer)
    _states[key] = verdict.state
    help_ = f'For help, run `hint("{key}")` or `solution("{key}")` in a new cell.'
    show_verdict(exercise.title, verdict, help_)


def hint(key: str) -> None:
    """Show a hint. Each call shows one more."""
    hints = find_exercise(key).hints
    _hints_given[key] = given = min(_hints_given[key] + 1, len(hints))
    more = (
        "Run this again for another." if given < len(hints) else f'`solution("{key}")` has it all.'
    )
    show_note("neutral", f"Hint {given} of {len(hints)}", *hints[:given], more)


def solution(key: str) -> None:
    """Show one correct answer."""
    exercise = find_exercise(key)
    show_note("neutral", f"One solution: {exercise.title}", code=exercise.solution_code())


def quiz(key: str) -> None:
    """Ask a question. Every answer, right or wrong, is explained."""
    question = find_quiz(key)

    def record(right: bool) -> None:
        if _states.get(key) != "passed":
            _states[key] = "passed" if right else "not yet right"

    QuizView(question, record).show()


def tally(lesson: str) -> None:
    """Show how you stand on the exercises and quizzes of a lesson, such as "01"."""
    rows = [(f"{lesson}.{name}", "exercise") for name in exercises_of(lesson)]
    rows += [(f"{lesson}.{name}", "quiz") for name in quizzes_of(lesson)]
    states = [_states.get(key, "not attempted") for key, _ in rows]
    lines = [f"{kind:<10}{key:<24}{state}" for (key, kind), state in zip(rows, states, strict=True)]
    done = states.count("passed")
    title = f"Lesson {lesson}: {done} of {len(rows)} done"
    show_note("good" if done == len(rows) else "neutral", title, code="\n".join(lines))
