"""One test of one answer. `attempt` runs the answer, and `assess` judges what was seen of it.

In grading, only the first half is in the student's process. It never sees what is expected.
"""

import re
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from gtutor.classroom.attempt import Seen
from gtutor.classroom.modules import Build
from gtutor.classroom.values import Failure, Shown, Value, difference, form_of, same
from gtutor.exercises import checker
from gtutor.exercises.checker import Verdict
from gtutor.exercises.exercise import Draw


@dataclass(frozen=True)
class Trial:
    """A test with its cases drawn and its answers worked out. It holds no code."""

    name: str  # of the function, class or variable in the student's notebook
    title: str
    points: float
    hidden: bool
    expected: list[Value]
    cases: list[list[object]] | None = None  # None for a variable
    parameters: list[str] = field(default_factory=list)
    mistakes: "dict[str, list[Value | Failure]]" = field(default_factory=dict)
    forbid: list[str] = field(default_factory=list)
    max_megabytes: float | None = None
    tolerance: float = 0.0
    builds: list[Build] = field(default_factory=list)  # of a module, one for each case
    options: dict[str, str] = field(default_factory=dict)  # of a multiple choice, by letter

    def question(self) -> dict[str, Any]:
        """The arguments of `attempt`."""
        return {"cases": self.cases, "weigh": self.max_megabytes is not None, "builds": self.builds}


def assess(trial: Trial, seen: Seen) -> Verdict:
    if (got := seen["results"]) is None:
        return Verdict("not attempted")
    if trial.cases is None:
        return _assess_variable(trial, got[0])
    if used := [name for name in trial.forbid if name in seen.get("names", ())]:
        return Verdict("not yet right", f"This problem is to be solved without `{used[0]}`.")
    expected = trial.expected
    if all(same(a, b) for a, b in zip(got, expected, strict=True)):
        if trial.max_megabytes is not None and seen["megabytes"] > trial.max_megabytes:
            return Verdict(
                "not yet right",
                f"The numbers are right, but it takes more than {trial.max_megabytes:g} MB. "
                f"Does it build a matrix of all pairs?",
            )
        return Verdict("passed")
    cases = [tuple(case) for case in trial.cases]
    i, message = checker.diagnose(cases, expected, got, trial.mistakes.items(), same)
    tensors = [each for each in expected if isinstance(each, Tensor)]
    if not message and len(tensors) == len(expected):
        message = checker.pattern_in(trial.parameters, cases, tensors, got)
    message = message or _described(got[i], expected[i])
    if sum(x.numel() for x in cases[i] if isinstance(x, Tensor)) > 1000:
        return Verdict("not yet right", message)  # too large to be worth showing
    inputs = dict(zip(trial.parameters, cases[i], strict=False))
    printed = str(seen["printed"][i]) if "printed" in seen else ""
    return Verdict("not yet right", message, inputs, _shown(expected[i]), _shown(got[i]), printed)


def _described(got: "Value | Failure", expected: Value) -> str:
    if isinstance(got, Failure):
        return str(got)
    if isinstance(got, Tensor) and isinstance(expected, Tensor):
        return checker.describe(got, expected, None)
    return difference(got, expected)


def _shown(result: "Value | Failure") -> object:
    return result if isinstance(result, Tensor | Failure) else Shown(result)


def chosen(value: Value, letters: str) -> str:
    """The letters of an answer such as "B", "(b)" or ["a", "c"], in order. "" if it is none."""
    parts = value if isinstance(value, list) else [value]
    if not all(isinstance(part, str) for part in parts):
        return ""
    found = set(re.sub(r"\band\b|\W", "", " ".join(map(str, parts)).lower()))
    return "".join(sorted(found)) if found <= set(letters) else ""


def _assess_variable(trial: Trial, got: "Value | Failure") -> Verdict:
    if isinstance(got, Failure):
        return Verdict("not yet right", str(got))
    value = (chosen(got, "".join(trial.options)) or got) if trial.options else got

    def within_tolerance(a: Tensor, b: Tensor) -> bool:
        relative = 1e-6 if b.is_floating_point() else 0.0
        return torch.allclose(a.double(), b.double(), rtol=relative, atol=trial.tolerance)

    def equals(wanted: "Value | Failure") -> bool:
        if isinstance(wanted, Failure):
            return False
        return not difference(_as_typed(value), _as_typed(wanted), within_tolerance)

    expected = trial.expected[0]
    if equals(expected):
        return Verdict("passed")
    known = [message for message, (wrong,) in trial.mistakes.items() if equals(wrong)]
    if known:
        message = known[0]
    elif form_of(value) != form_of(expected):
        message = f"This is {form_of(value)}, but should be {form_of(expected)}."
    elif trial.options:
        message = "That is not the right choice."
    else:
        message = "That is not the value for your data."
    return Verdict("not yet right", message, {}, _shown(expected), _shown(got))


def _as_typed(value: Value) -> Value:
    """A person types a variable, so one number is one number, and " Ring" is "ring"."""
    if isinstance(value, Tensor) and value.numel() == 1:
        return value.reshape(())
    return value.strip().casefold() if isinstance(value, str) else value


def own_draw(assignment: str, student: str, label: str) -> Draw:
    return Draw(f"{assignment}\n{student}\n{label}")
