"""One test of one answer, in two halves: `attempt` runs the answer, and `assess` judges it.

In grading, only the first half is in the student's process. It never sees what is expected.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from gtutor.exercises import checker
from gtutor.exercises.checker import Verdict
from gtutor.measure import megabytes

Result = Tensor | str  # what a call returned, or why that is no use
MAX_ENTRIES = 2_000_000  # of a result


@dataclass(frozen=True)
class Trial:
    """A test with its cases drawn and its answers worked out. It holds no code."""

    name: str  # of the function or variable in the student's notebook
    title: str
    points: float
    hidden: bool
    expected: list[Tensor]
    cases: list[list[object]] | None = None  # None for a variable
    parameters: list[str] = field(default_factory=list)
    mistakes: dict[str, list[Result]] = field(default_factory=dict)
    forbid: list[str] = field(default_factory=list)
    max_megabytes: float | None = None
    tolerance: float = 0.0

    def question(self) -> dict[str, Any]:
        """The arguments of `attempt`."""
        return {"cases": self.cases, "weigh": self.max_megabytes is not None}


def attempt(answer: object, cases: list[list[object]] | None, weigh: bool) -> dict[str, Any]:
    """The answer's `results`, None if it is untouched, and what else can be seen of it."""
    if answer is None:
        return {"results": None}
    if cases is None:
        return {"results": [as_result(answer, None)]}
    if not callable(answer):
        return {"results": ["This name is no longer a function. Did you reuse it?"] * len(cases)}
    got, printed = zip(*(checker.call_on_copy(answer, tuple(case)) for case in cases), strict=True)
    if all(isinstance(result, NotImplementedError) for result in got):
        return {"results": None}
    seen = {"results": [as_result(result, answer) for result in got], "names": _names(answer)}
    if weigh:
        peak = checker.call_on_copy(lambda *args: megabytes(answer, *args), tuple(cases[-1]))[0]
        seen["megabytes"] = [float(peak) if isinstance(peak, Tensor) else 0.0]
    return seen | {"printed": [text[:2000] for text in printed]}


def as_result(value: object, answer: object) -> Result:
    try:
        if isinstance(value, list | tuple) and value and isinstance(value[0], Tensor):
            value = torch.stack(list(value))
        tensor = torch.as_tensor(value).detach()
        if tensor.layout == torch.strided and not tensor.is_complex():
            too_large = f"Your result has shape {list(tensor.shape)}, which is far too large."
            return tensor if tensor.numel() <= MAX_ENTRIES else too_large
    except (TypeError, ValueError, RuntimeError):
        pass
    if answer is None:
        return f"This should be a number or a tensor, not a {type(value).__name__}."
    return checker.describe(value, torch.empty(0), answer)[:1000]


def _names(answer: Callable[..., object]) -> list[str]:
    """The names that an answer uses, itself or through the notebook's other functions."""
    names: set[str] = set()
    waiting = [inspect.unwrap(answer)]
    scope = getattr(inspect.unwrap(answer), "__globals__", {})
    while waiting:
        for op in checker.bytecode(waiting.pop()):
            if op.opname.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_")):
                used = scope.get(op.argval) if op.opname == "LOAD_GLOBAL" else None
                if op.argval not in names and getattr(used, "__globals__", None) is scope:
                    waiting.append(used)
                elif used is not None:  # under its own name too, whatever it was imported as
                    module = str(getattr(used, "__module__", "")).split(".")
                    names.update(module[:2] if module[0] == "gtutor" else module)  # its public part
                    names.update(str(getattr(used, "__name__", "")).split("."))
                names.update(str(op.argval).split("."))
    return sorted(names)


def assess(trial: Trial, seen: dict[str, Any]) -> Verdict:
    if seen["results"] is None:
        return Verdict("not attempted")
    got = _as_raised(seen["results"])
    expected = trial.expected
    mistakes = [(message, _as_raised(results)) for message, results in trial.mistakes.items()]
    if trial.cases is None:
        return _assess_value(trial, got[0], mistakes)
    if used := [name for name in trial.forbid if name in seen.get("names", ())]:
        return Verdict("not yet right", f"This problem is to be solved without `{used[0]}`.")
    if all(checker.same(a, b) for a, b in zip(got, expected, strict=True)):
        if trial.max_megabytes is not None and seen["megabytes"][0] > trial.max_megabytes:
            return Verdict(
                "not yet right",
                f"The numbers are right, but it takes more than {trial.max_megabytes:g} MB. "
                f"Does it build a matrix of all pairs?",
            )
        return Verdict("passed")
    i, message = checker.diagnose([tuple(case) for case in trial.cases], expected, got, mistakes)
    message = message or checker.pattern_in(trial.parameters, trial.cases, expected, got)
    if not message:
        raised = isinstance(got[i], BaseException)
        message = str(got[i]) if raised else checker.describe(got[i], expected[i], as_result)
    if sum(x.numel() for x in trial.cases[i] if isinstance(x, Tensor)) > 1000:
        return Verdict("not yet right", message)  # too large to be worth showing
    inputs = dict(zip(trial.parameters, trial.cases[i], strict=True))
    printed = str(seen["printed"][i]) if "printed" in seen else ""
    return Verdict("not yet right", message, inputs, expected[i], got[i], printed)


def _as_raised(results: list[Result]) -> list[Tensor | RuntimeError]:
    return [RuntimeError(r) if isinstance(r, str) else r for r in results]


def _assess_value(
    trial: Trial,
    got: Tensor | RuntimeError,
    mistakes: list[tuple[str, list[Tensor | RuntimeError]]],
) -> Verdict:
    if isinstance(got, BaseException):
        return Verdict("not yet right", str(got))
    entries = got.double().flatten()

    def near(wanted: Tensor | RuntimeError) -> bool:
        if not isinstance(wanted, Tensor) or wanted.numel() != len(entries):
            return False
        return torch.allclose(entries, wanted.double().flatten(), rtol=1e-6, atol=trial.tolerance)

    if near(trial.expected[0]):
        return Verdict("passed")
    known = [message for message, (value,) in mistakes if near(value)]
    message = known[0] if known else "That is not the value for your data."
    return Verdict("not yet right", message, {}, trial.expected[0], got)
