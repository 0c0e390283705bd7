"""An assignment as a student has it: the visible checks as data, and nothing else."""

import base64
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from torch import Tensor

from gtutor.classroom import codec
from gtutor.classroom.attempt import as_result, attempt
from gtutor.classroom.trial import Trial, assess, chosen, own_draw
from gtutor.classroom.values import Failure, form_of
from gtutor.core.files import write_whole
from gtutor.core.messages import show_note
from gtutor.exercises.checker import Verdict, with_likelier_cause
from gtutor.exercises.exercise import Draw
from gtutor.exercises.feedback import show_verdict

FORMAT_VERSION = 2


def pack(**content: object) -> str:
    data = codec.dumps({"format_version": FORMAT_VERSION} | content)
    return base64.b64encode(zlib.compress(data, 9)).decode()


def _unpacked(text: str) -> dict[str, Any]:
    try:
        content = codec.loads(zlib.decompress(base64.b64decode(text)))
    except (ValueError, zlib.error):
        raise ValueError(
            "This cell has been changed by accident. Copy it again from the notebook that you "
            "were given. Your answers are not affected."
        ) from None
    if content["format_version"] > FORMAT_VERSION:
        raise ValueError("This assignment was made by a newer gtutor. Update gtutor.")
    return content


def _upgrade(checks: dict[str, Any]) -> None:
    """In version 1 every value was a tensor, and text stood for a failure."""
    for entry in checks.values():
        for trial in entry.get("trials", []):
            for results in trial["mistakes"].values():
                results[:] = [Failure(each) if isinstance(each, str) else each for each in results]


def _wanted_instead(answer: object, entry: dict[str, Any]) -> str:
    """The form that a variable should have, or "" if it has it."""
    value = as_result(answer)
    if "size" in entry:  # version 1
        fits = isinstance(value, Tensor) and value.numel() == entry["size"]
        return "" if fits else "one number" if entry["size"] == 1 else f"{entry['size']} numbers"
    if letters := entry["letters"]:
        fits = not isinstance(value, Failure) and bool(chosen(value, letters))
        return "" if fits else f"a choice among {', '.join(letters)}, in quotes"
    return entry["form"] if isinstance(value, Failure) or form_of(value) != entry["form"] else ""


class Handout:
    """Stands for the `Assignment` in a student's notebook. `gtutor assign` writes the call.

    `name` is the assignment's, and `student` is the id that decides what `Handout.draw` gives.
    `edition` tells the grader which version of the master this came from. `checks` has the visible
    tests and the hints, packed into text.

    >>> checks = (
    ...     "eNqrVkrLL8pNLIkvSy0qzszPU7Iy0lFKzkhNzi5WsqpWSskvTcpJBbEyMvNKgELRSr6lOSWZBTmVekqxtbW1"
    ...     "AOVcFsk="
    ... )
    >>> assignment = Handout("mine", student="40101", edition="", checks=checks)
    >>> assignment.hint("double")
    Hint 1 of 1
    Multiply.
    """

    _grading = False  # the grader runs its own tests, so there a check only notes its answer
    _checked: ClassVar[dict[str, object]] = {}

    def __init__(self, name: str, *, student: str, edition: str, checks: str) -> None:
        self._name = name
        self._student = student
        self._states: dict[str, str] = {}
        self._hints_given: Counter[str] = Counter()
        if self._grading:
            return
        content = _unpacked(checks)
        self._checks: dict[str, Any] = content["checks"]
        if content["format_version"] == 1:
            _upgrade(self._checks)

    @staticmethod
    def write_files(files: str) -> None:
        """Put the packed data `files` beside the notebook. None is ever overwritten."""
        if Handout._grading:  # the grader has put them there
            return
        for name, text in _unpacked(files)["files"].items():
            path, content = Path(name), base64.b64decode(text)
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                write_whole(path, content)
            elif path.read_bytes() != content:
                advice = (
                    "Grading uses the assignment's. To get it, rename yours and run this again."
                )
                show_note("warning", f"Your `{name}` differs from the assignment's", advice)

    def check(self, name: str, answer: object) -> None:
        """Run the visible tests of the problem `name` on your `answer`. Grading has other cases."""
        if self._grading:
            self._checked[name] = answer
            return
        entry = self._find(name)
        if "trials" not in entry:
            self._check_variable(name, answer, entry)
            return
        trials = [Trial(**fields) for fields in entry["trials"]]
        verdicts = [assess(trial, attempt(answer, **trial.question())) for trial in trials]
        hidden = f" Hidden tests give {entry['hidden']:g} more." if entry["hidden"] else ""
        earned = sum(t.points for t, v in zip(trials, verdicts, strict=True) if v.state == "passed")
        standing = f"{earned:g} of {sum(t.points for t in trials):g} visible points.{hidden}"
        title = name
        verdict = Verdict("passed", standing)
        for trial, each in zip(trials, verdicts, strict=True):
            if each.state == "not yet right":
                message = with_likelier_cause(each.message, answer)
                title = f"{name}, {trial.title}"
                verdict = replace(each, message=message)
                break
        if trials and all(each.state == "not attempted" for each in verdicts):
            verdict = verdicts[0]
        self._states[name] = verdict.state
        hint = (
            f' For help, run `assignment.hint("{name}")` in a new cell.' if entry["hints"] else ""
        )
        show_verdict(title, verdict, standing + hint)

    def _check_variable(self, name: str, answer: object, entry: dict[str, Any]) -> None:
        if answer is None:
            self._states[name] = "not attempted"
            show_note("neutral", f"{name}: not attempted", "Replace `None` with your answer.")
        elif wanted := _wanted_instead(answer, entry):
            self._states[name] = "not yet right"
            show_note("bad", f"{name}: not yet right", f"This should be {wanted}.")
        else:
            self._states[name] = "answered"
            show_note("good", f"{name}: answered", "Only the grading checks its value.")

    def hint(self, name: str) -> None:
        """Show a hint for the problem `name`. Each call shows one more."""
        if self._grading:
            return
        hints = self._find(name).get("hints", [])
        self._hints_given[name] = given = min(self._hints_given[name] + 1, len(hints))
        title = f"Hint {given} of {len(hints)}" if hints else f"{name} has no hints"
        show_note("neutral", title, *hints[:given])

    def draw(self, label: str) -> Draw:
        """A `Draw` of your own data. The same `label` always gives the same."""
        return own_draw(self._name, self._student, label)

    def passed(self, *names: str) -> bool:
        """Whether the checks of the problems with these `names` have passed."""
        waiting = [name for name in names if self._states.get(name) != "passed"]
        if self._grading:
            return True
        if waiting:
            show_note("neutral", f"This cell runs once the check of `{waiting[0]}` has passed")
        return not waiting

    def tally(self) -> None:
        """Show how you stand."""
        if self._grading:
            return
        states = {name: self._states.get(name, "not attempted") for name in self._checks}
        done = sum(state in ("passed", "answered") for state in states.values())
        lines = "\n".join(f"{name:<28}{state}" for name, state in states.items())
        title = f"Assignment {self._name}: {done} of {len(states)} done"
        show_note("good" if done == len(states) else "neutral", title, code=lines)

    def _find(self, name: str) -> dict[str, Any]:
        if name not in self._checks:
            raise ValueError(f"There is no problem {name!r}. Choose {', '.join(self._checks)}.")
        return self._checks[name]
