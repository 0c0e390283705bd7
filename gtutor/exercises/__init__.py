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
    """Run your function `answer` on edge cases and fresh random ones, and show how it did.

    `key` is the lesson's number and the exercise's name. The verdict is kept in
    gtutor-progress.json, in the working directory.

    >>> with chdir(mkdtemp()):  # to leave your own progress as it is
    ...     check("00.all_dots", lambda a, b: b @ a.T)
    All dot products: not yet right
    Your result is transposed...
    """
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
    """Show a hint for the exercise with this `key`. Each call shows one more.

    >>> with chdir(mkdtemp()):  # to leave your own progress as it is
    ...     hint("00.all_dots")
    Hint 1 of 2
    Give each axis a letter...
    """
    hints = find_exercise(key).hints
    with progress.editing() as record:
        given = min(record.hints.get(key, 0) + 1, len(hints))
        record.hints[key] = given
    more = (
        "Run this again for another." if given < len(hints) else f'`solution("{key}")` has it all.'
    )
    show_note("neutral", f"Hint {given} of {len(hints)}", *hints[:given], more)


def solution(key: str) -> None:
    """Show one correct answer to the exercise with this `key`.

    >>> solution("00.all_dots")
    One solution: All dot products
    def all_dots(...
    """
    exercise = find_exercise(key)
    show_note("neutral", f"One solution: {exercise.title}", code=exercise.solution_code())


def quiz(key: str) -> None:
    """Ask the question with this `key`. In a notebook, a click on any answer explains it.

    >>> quiz("00.batch")
    You batch a molecule of 5 atoms with one of 20...
    B. Nothing.
    ...
    """
    question = find_quiz(key)

    def answered(choice: int) -> None:
        with progress.editing() as record:
            if record.states.get(key) != "passed":  # the wrong answers are worth a click too
                record.states[key] = "passed" if choice == question.right else "not yet right"
            record.latest = key

    show_quiz(question, answered)


def tally(lesson: str | None = None) -> None:
    """Show how you stand in a `lesson`, such as "01", or with none in the whole course.

    >>> with chdir(mkdtemp()):  # a folder in which nothing is done yet
    ...     tally("00")
    Lesson 00: 0 of ... done
    ...
    """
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
