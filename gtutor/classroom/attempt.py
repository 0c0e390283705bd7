"""Run an answer on a test's cases. In grading this is all that the student's process does."""

import inspect
import re
import traceback
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TypedDict

from torch import Tensor

from gtutor.classroom.modules import Build, as_function
from gtutor.classroom.values import Failure, Value, as_value
from gtutor.exercises import checker
from gtutor.measure import megabytes


class Seen(TypedDict, total=False):
    results: "list[Value | Failure] | None"  # None if the answer is untouched
    names: list[str]  # that its code uses
    megabytes: float
    printed: list[str]


def attempt(
    answer: object,
    cases: list[list[object]] | None = None,
    weigh: bool = False,
    builds: Sequence[Build] = (),
) -> Seen:
    """With no `cases`, the answer is a variable. With `builds`, it is a module's class."""
    if answer is None:
        return {"results": None}
    if cases is None:
        return {"results": [as_result(answer)]}
    if not callable(answer):
        reused = Failure("This name is no longer a function. Did you reuse it?")
        return {"results": [reused] * len(cases)}
    functions = [as_function(answer, build) for build in builds] or [answer] * len(cases)
    got, printed = zip(*map(_call, functions, cases), strict=True)
    if all(isinstance(result, NotImplementedError) for result in got):
        return {"results": None}
    seen: Seen = {
        "results": [_returned(result, answer) for result in got],
        "names": _names(answer),
        "printed": [text[:2000] for text in printed],
    }
    if weigh:
        last = tuple(cases[-1])
        peak, _ = checker.call_on_copy(lambda *args: megabytes(functions[-1], *args), last)
        seen["megabytes"] = float(peak) if isinstance(peak, Tensor) else 0.0
    return seen


def as_result(thing: object) -> "Value | Failure":
    try:
        return as_value(thing)
    except Failure as failure:
        return failure
    except (TypeError, ValueError, RuntimeError) as error:  # such as a list that holds itself
        return Failure(f"Your result cannot be compared: {error}"[:300])


def _call(function: Callable[..., object], case: list[object]) -> tuple[object, str]:
    """What it returns or raises, and what it prints. The list keeps the result as it is."""
    got, printed = checker.call_on_copy(lambda *args: [function(*args)], tuple(case))
    return got[0] if isinstance(got, list) else got, printed


def _returned(result: object, answer: object) -> "Value | Failure":
    if result is None:
        return Failure("Your function returned None. Is the `return` missing?")
    if isinstance(result, Failure):
        return result
    if not isinstance(result, BaseException):
        return as_result(result)
    files = {function.__code__.co_filename for function in _functions_of(answer)}
    frames = traceback.extract_tb(result.__traceback__)
    where = ""
    for frame in frames:
        in_grading = re.fullmatch(r"<ipython-(cell \d+)>", frame.filename)
        if frame.line and (in_grading or frame.filename in files):
            cell = f"{in_grading[1]}, " if in_grading else ""
            where = f" in {cell}line {frame.lineno}, at `{frame.line}`"
    return Failure(f"Your function raised {type(result).__name__}{where}: {result}"[:1000])


def _functions_of(thing: object) -> list[FunctionType]:
    """A function itself, or a class's own methods."""
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    unwrapped = [inspect.unwrap(member) for member in members if callable(member)]
    return [member for member in unwrapped if isinstance(member, FunctionType)]


def _names(answer: object) -> list[str]:
    """The names that an answer uses, itself or through the notebook's other functions."""
    names: set[str] = set()
    waiting = _functions_of(answer)
    scope = waiting[0].__globals__ if waiting else {}
    while waiting:
        for op in checker.bytecode(waiting.pop()):
            if op.opname.startswith(("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "IMPORT_")):
                used = scope.get(op.argval) if op.opname == "LOAD_GLOBAL" else None
                own = [each for each in _functions_of(used) if each.__globals__ is scope]
                if op.argval not in names and own:
                    waiting += own
                elif used is not None:  # under its own name too, whatever it was imported as
                    module = str(getattr(used, "__module__", "")).split(".")
                    names.update(module[:2] if module[0] == "gtutor" else module)  # its public part
                    names.update(str(getattr(used, "__name__", "")).split("."))
                names.update(str(op.argval).split("."))
    return sorted(names)
