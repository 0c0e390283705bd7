"""Judge an answer against an exercise's solution and its known mistakes."""

import contextlib
import copy
import dis
import inspect
import io
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gtutor.exercises.closeness import close
from gtutor.exercises.exercise import Case, Draw, Exercise
from gtutor.exercises.patterns import Try, what_shows


@dataclass(frozen=True)
class Verdict:
    state: Literal["passed", "not yet right", "not attempted"]
    message: str = ""
    # Of the smallest failing case:
    inputs: dict[str, object] = field(default_factory=dict)
    expected: object = None
    got: object = None
    printed: str = ""


def judge(exercise: Exercise, answer: Callable[..., object], seed: int | None = None) -> Verdict:
    names = list(inspect.signature(exercise.solution).parameters)
    if not callable(answer):
        message = "Pass the function itself to `check`, with no brackets after its name."
        return Verdict("not yet right", message)
    cases = list(exercise.cases(Draw(seed)))
    got, printed = zip(*(call_on_copy(answer, case) for case in cases), strict=True)
    if all(isinstance(result, NotImplementedError) for result in got):
        return Verdict("not attempted")
    expected = [torch.as_tensor(exercise.solution(*copy.deepcopy(case))) for case in cases]
    if all(map(same, got, expected)):
        objection, _ = call_on_copy(exercise.objection, (lambda *args: answer(*args),))
        if isinstance(objection, BaseException):
            objection = describe(objection, expected[0], answer)
        if objection:
            return Verdict("not yet right", f"The numbers are right. {objection}")
        loops = exercise.without_loop and any(op.opname == "FOR_ITER" for op in bytecode(answer))
        nudge = " But it has a Python loop, which is slow on a large graph. Can you do without?"
        return Verdict("passed", f"Right on all {len(cases)} cases.{nudge if loops else ''}")

    mistakes = (
        (message_of(mistake), [call_on_copy(mistake, case)[0] for case in cases])
        for mistake in exercise.mistakes
    )
    i, message = diagnose(cases, expected, got, mistakes, same)
    message = message or pattern_in(names, cases, expected, got)
    message = message or describe(got[i], expected[i], answer)
    return Verdict(
        "not yet right",
        with_likelier_cause(message, answer),
        dict(zip(names, cases[i], strict=True)),
        expected[i],
        got[i],
        printed[i],
    )


def message_of(function: Callable[..., object]) -> str:
    return " ".join((function.__doc__ or "").split())


def diagnose(
    cases: Sequence[Case],
    expected: Sequence[object],
    got: Sequence[object],
    mistakes: Iterable[tuple[str, Sequence[object]]],
    same: Callable[[object, object], bool],
) -> tuple[int, str]:
    """The smallest failing case, and the message of the mistake that gives these results, or ""."""
    failed = [i for i in range(len(cases)) if not same(got[i], expected[i])]
    returned = [i for i in range(len(cases)) if not isinstance(got[i], BaseException)]
    # A function that mostly crashes matches a mistake only by accident.
    for message, results in mistakes if 2 * len(returned) >= len(cases) else ():
        agrees = [same(a, b) for a, b in zip(got, results, strict=True)]
        if all(agrees[i] for i in returned) and any(agrees[i] for i in failed):
            return min((i for i in failed if agrees[i]), key=lambda i: _size(cases[i])), message
    return min(failed, key=lambda i: _size(cases[i])), ""


def pattern_in(
    names: Sequence[str],
    cases: Sequence[Sequence[object]],
    expected: Sequence[Tensor],
    got: Sequence[object],
) -> str:
    """What can be seen in all the results together, if all are plain tensors."""
    tries = []
    for case, wanted, result in zip(cases, expected, got, strict=True):
        if not isinstance(result, Tensor) or result.is_sparse or result.is_complex():
            return ""
        tries.append(Try(dict(zip(names, case, strict=False)), wanted, result))
    return what_shows(tries)


def with_likelier_cause(message: str, answer: object) -> str:
    if borrowed := _notebook_variables(answer):
        return (
            f"Your function reads `{borrowed[0]}` from the notebook, but the check's cases have "
            f"other sizes and numbers. Take all you need from the arguments. Also: {message}"
        )
    return message


def call_on_copy(function: Callable[..., object], case: Case) -> tuple[object, str]:
    """What the function returns or raises on its own copy of the inputs, and what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, torch.random.fork_rng(devices=[]):
        try:
            result = function(*copy.deepcopy(case))
        except (Exception, SystemExit) as error:
            result = error
    if isinstance(result, int | float | np.number | np.ndarray):
        with contextlib.suppress(TypeError):
            result = torch.as_tensor(result)
    return result.detach().cpu() if isinstance(result, Tensor) else result, printed.getvalue()


def same(a: object, b: object) -> bool:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return a.shape == b.shape and not a.is_sparse and bool(close(a, b).all())
    return isinstance(a, BaseException) and type(a) is type(b)


def _size(case: Case) -> tuple[bool, int]:
    """A case with an empty tensor shows little, so it comes last."""
    sizes = [x.numel() if isinstance(x, Tensor) else x if isinstance(x, int) else 1 for x in case]
    return any(isinstance(x, Tensor) and not x.numel() for x in case), sum(sizes)


def bytecode(function: object) -> list[dis.Instruction]:
    """A function's bytecode, with that of its comprehensions."""
    code = getattr(function, "__code__", function)
    if not inspect.iscode(code):
        return []
    return [
        *dis.get_instructions(code),
        *(op for inner in code.co_consts for op in bytecode(inner)),
    ]


def _notebook_variables(answer: object) -> list[str]:
    """The whole numbers and tensors that an answer takes from outside itself."""
    names = [op.argval for op in bytecode(answer) if op.opname == "LOAD_GLOBAL"]
    scope = getattr(answer, "__globals__", {})
    return [name for name in names if isinstance(scope.get(name), int | Tensor)]


def describe(got: object, expected: Tensor, answer: object) -> str:
    """What can be said about a wrong result that is no known mistake."""
    if isinstance(got, BaseException):
        file = getattr(getattr(answer, "__code__", None), "co_filename", None)
        own = [f.line for f in traceback.extract_tb(got.__traceback__) if f.filename == file]
        where = f" at `{own[-1]}`" if own and own[-1] else ""
        return f"Your function raised {type(got).__name__}{where}: {got}"
    if got is None:
        return "Your function returned None. Is the `return` missing?"
    if not isinstance(got, Tensor) or got.is_sparse:
        return f"Your function returned a {type(got).__name__}, but should return a plain tensor."
    if got.shape != expected.shape:
        return f"Your result has shape {list(got.shape)}, but should have {list(expected.shape)}."
    if (expected.isfinite() & ~got.isfinite()).any():
        return "Your result holds NaN or infinity. Look for a division by zero, or an overflow."
    return "The shape is right, but the numbers are not. Try this case by hand."
