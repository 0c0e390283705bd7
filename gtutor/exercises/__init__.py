"""Exercises and quizzes, fetched by key, such as "01.sddmm". A wrong answer never raises."""

from collections.abc import Callable

from gtutor.core.messages import show_note
from gtutor.exercises import progress
from gtutor.exercises.checker import judge
from gtutor.exercises.feedback import show_verdict
from gtutor.exercises.lookup import exercises_of, find_exercise, find_quiz, quizzes_of
from gtutor.exercises.quizzes import show_quiz
from gtutor.exercises.standing import standing

__all__ = ["check", "hint", "quiz", "solution", "tally"]


def check(key: str, answer: Callable[..., object]) -> None:
    """Run your function on edge cases and fresh random ones, and say how it did."""
    exercise = find_exercise(key)
    verdict = judge(exercise, answer)
    help_ = f'For help, run `hint("{key}")` or `solution("{key}")` in a new cell.'
    show_verdict(exercise.title, verdict, help_)
    if verdict.state == "not attempted":  # running a fresh copy of a lesson must erase nothing
        return
    with progress.editing() as record:
        if record.states.get(key) != "passed" or not exercise.given_wrong:
            record.states[key] = verdict.state
        record.latest = key


def hint(key: str) -> None:
    """Show a hint. Each call shows one more."""
    hints = find_exercise(key).hints
    with progress.editing() as record:
        given = min(record.hints.get(key, 0) + 1, len(hints))
        record.hints[key] = given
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

    def answered(choice: int) -> None:
        with progress.editing() as record:
            if record.states.get(key) != "passed":  # the wrong answers are worth a click too
                record.states[key] = "passed" if choice == question.right else "not yet right"
            record.latest = key

    show_quiz(question, answered)


def tally(lesson: str | None = None) -> None:
    """Show how you stand in a lesson, such as "01", or with no lesson in the whole course."""
    record = progress.current()
    if lesson is None:
        whole = standing(record)
        title = f"The course: {whole.done} of {whole.of} done"
        show_note("neutral" if whole.next else "good", title, whole.advice, code=whole.table())
        return
    kinds = {f"{lesson}.{name}": "exercise" for name in exercises_of(lesson)}
    kinds |= {f"{lesson}.{name}": "quiz" for name in quizzes_of(lesson)}
    lines = []
    for key, kind in kinds.items():
        state = record.states.get(key, "not attempted")
        lines.append(f"{kind:<10}{key:<24}{state}")
    done = sum(record.states.get(key) == "passed" for key in kinds)
    title = f"Lesson {lesson}: {done} of {len(kinds)} done"
    show_note("good" if done == len(kinds) else "neutral", title, code="\n".join(lines))
