"""What a master says about its problems: their solutions, tests, known mistakes and points."""

import inspect
import math
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from gtutor.classroom.attempt import as_result, attempt
from gtutor.classroom.modules import Build, draw_build, is_module_class
from gtutor.classroom.trial import Trial, assess, chosen, own_draw
from gtutor.classroom.values import Failure, Value
from gtutor.exercises.checker import message_of
from gtutor.exercises.exercise import Draw

Function = Callable[..., Any]
RESERVED = {"student", "total", "status", "flags", "file", "adjustment", "comment"}
RESERVED |= {"format_version"}  # the other columns of the grades and of the marks


class _Test(NamedTuple):
    cases: Callable[[Draw], Iterable[Sequence[object]]]
    points: float
    hidden: bool
    max_megabytes: float | None


class Written(NamedTuple):
    points: float
    rubric: Sequence[str]


class Problem:
    """A function or a module for students to write. `Assignment.problem` makes one.

    `solution`, `hints` and `forbid` are as for `Assignment.problem`.

    >>> def double(x):
    ...     return 2 * x
    >>> problem = Assignment("mine").problem(double)
    >>> @problem.test(1, hidden=True)
    ... def negative(draw):
    ...     "negative numbers"
    ...     yield (-1 - draw.floats(5).abs(),)
    >>> @problem.mistake
    ... def squares(x):
    ...     "You multiplied x by itself, not by 2."
    ...     return x**2
    """

    def __init__(self, solution: Function, hints: Sequence[str], forbid: Sequence[str]) -> None:
        self._solution = solution
        self._hints = list(hints)
        self._forbid = list(forbid)
        self._tests: list[_Test] = []
        self._mistakes: list[Function] = []
        self._init: Sequence[object] | None = None

    def test(
        self, points: float, *, hidden: bool = False, max_megabytes: float | None = None
    ) -> Callable[[Function], Function]:
        """Decorates a function from a `Draw` to tuples of arguments. Its docstring is its title.

        An answer earns the `points` if it equals the solution on every tuple, and if on the last
        one its tensors stay within `max_megabytes`. Students can run a test that is not `hidden`,
        on other random cases than those of the grading. A test worth 0 points only gives feedback.
        """
        points = _checked_points(points)

        def register(cases: Function) -> Function:
            self._tests.append(_Test(cases, points, hidden, max_megabytes))
            return cases

        return register

    def mistake(self, function: Function) -> Function:
        """Decorates a wrong `function`. A student with the same results is shown its docstring."""
        if not message_of(function):
            raise ValueError(f"Give the mistake {function.__name__} a docstring, as its message.")
        self._mistakes.append(function)
        return function

    def _trials(self, purpose: str) -> list[Trial]:
        name = self._solution.__name__
        trials = []
        for number, test in enumerate(self._tests):
            title = message_of(test.cases) or test.cases.__name__
            drawn = list(test.cases(Draw(f"{purpose} {name} {number}")))
            if not drawn or not all(isinstance(case, tuple) for case in drawn):
                raise ValueError(f"The test {title!r} of {name} must yield tuples of arguments.")
            cases = [list(case) for case in drawn]
            builds = self._builds(cases, Draw(f"{purpose} {name} {number} weights"))
            results = attempt(self._solution, cases, builds=builds)["results"]
            expected: list[Value] = []
            for result in results or [Failure("It is not written.")]:
                if isinstance(result, Failure):
                    raise ValueError(f"The solution of {name} fails its test {title!r}. {result}")
                expected.append(result)
            wrong = {
                message_of(mistake): attempt(mistake, cases, builds=builds)["results"] or []
                for mistake in self._mistakes
            }
            about = (self._parameters()[: len(cases[0])], wrong, self._forbid, test.max_megabytes)
            trials.append(
                Trial(name, title, test.points, test.hidden, expected, cases, *about, builds=builds)
            )
        return trials

    def _parameters(self) -> list[str]:
        if forward := getattr(self._solution, "forward", None):
            return list(inspect.signature(forward).parameters)[1:]
        return list(inspect.signature(self._solution).parameters)

    def _builds(self, cases: list[list[object]], draw: Draw) -> list[Build]:
        if not is_module_class(self._solution):
            return []
        try:
            return [draw_build(self._solution, self._arguments(case), draw) for case in cases]
        except TypeError as error:
            name = self._solution.__name__
            raise ValueError(
                f"{name} cannot be built: {error}. Give its arguments, as in "
                f"assignment.problem({name}, init=(8, 2))."
            ) from None

    def _arguments(self, case: list[object]) -> Sequence[object]:
        if self._init is not None:
            return self._init
        parameters = inspect.signature(self._solution).parameters.values()
        needed = [
            p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
        ]
        floats = [x for x in case if isinstance(x, Tensor) and x.is_floating_point() and x.dim()]
        return [floats[0].shape[-1]] if len(needed) == 1 and floats else []


class Assignment:
    """The problems of a master, which is the instructor's notebook. There, name it `assignment`.

    `name` is of letters, digits, - and _. Files that the students' cells read travel with the
    handout, and `files` names any others.

    >>> def double(x):
    ...     return 2 * x
    >>> assignment = Assignment("mine")
    >>> @assignment.problem(double, hints=["Multiply."]).test(points=2)
    ... def vectors(draw):
    ...     yield (draw.floats(5),)  # the arguments of one call
    >>> assignment.choice("linear", 1, options=["x + 1", "2 x"], right="b")
    >>> assignment.verify()  # silent, since all is well
    """

    def __init__(self, name: str, *, files: Sequence[str] = ()) -> None:
        if not isinstance(name, str) or not name.replace("-", "").replace("_", "").isalnum():
            raise ValueError(f"An assignment's name is letters, digits, - and _, not {name!r}.")
        self._name = name
        self._files = [files] if isinstance(files, str) else list(files)
        self._student = ""
        self._explore = True
        self._items: dict[str, Problem | Trial | Written] = {}

    def problem(
        self,
        solution: Function,
        *,
        hints: Sequence[str] = (),
        forbid: Sequence[str] = (),
        init: Sequence[object] | None = None,
    ) -> Problem:
        """Add a function or an `nn.Module` class to write, and return its `Problem`.

        Students can ask for the `hints` one by one, and may use no name in `forbid`. Your
        `solution` returns numbers, tensors, text, or lists, tuples, sets and dicts of those. A
        class is built from the arguments `init`, gets the solution's weights by name, and is called
        on each case. With no `init`, a class that needs one argument gets the width of the case's
        first float tensor.
        """
        if not inspect.isfunction(solution) and not is_module_class(solution):
            raise ValueError(
                "Pass the solution itself to `problem`, with no brackets after it: a function, or "
                "a class that inherits from nn.Module."
            )
        if init is not None and not (is_module_class(solution) and isinstance(init, tuple | list)):
            raise ValueError("`init` is a tuple of arguments for a module's class, as in (8,).")
        self._add(solution.__name__, problem := Problem(solution, hints, forbid))
        problem._init = init
        return problem

    def result(
        self,
        name: str,
        value: object,
        points: float,
        *,
        tolerance: float = 0.001,
        mistakes: Mapping[str, object] | None = None,
    ) -> None:
        """Add a variable of this `name`, for students to compute from their own data.

        It earns the `points` if no number differs from `value` by more than `tolerance`. `mistakes`
        maps messages to wrong values.
        """
        if (expected := as_result(value)) is None or isinstance(expected, Failure):
            raise ValueError(f"The result {name}: {expected}")
        wrong = {text: [as_result(x)] for text, x in (mistakes or {}).items()}
        title = "the value for your own data"
        points = _checked_points(points)
        self._add(
            name, Trial(name, title, points, True, [expected], mistakes=wrong, tolerance=tolerance)
        )

    def choice(
        self,
        name: str,
        points: float,
        *,
        options: Sequence[str],
        right: str,
        mistakes: Mapping[str, str] | None = None,
    ) -> None:
        """Add a multiple choice of this `name`, worth so many `points`.

        Students get the `options`, lettered from a, and a cell to answer in. `right` is a letter,
        or several that must all be chosen. `mistakes` maps messages to letters.
        """
        if isinstance(options, str | Mapping) or not 2 <= len(options) <= 26:
            raise ValueError(f"The choice {name} needs a list of 2 to 26 options.")
        lettered = dict(zip(string.ascii_lowercase, map(str, options), strict=False))

        def letters(answer: str) -> str:
            if not (found := chosen(answer, "".join(lettered))):
                raise ValueError(f"{answer!r} is none of {name}'s letters, {', '.join(lettered)}.")
            return found

        trial = Trial(name, "your choice", _checked_points(points), True, [letters(right)])
        trial.options.update(lettered)
        trial.mistakes.update({text: [letters(x)] for text, x in (mistakes or {}).items()})
        self._add(name, trial)

    def written(self, name: str, points: float, *, rubric: Sequence[str]) -> None:
        """Add a question of this `name`, for the instructor to mark out of so many `points`.

        Students get a cell for it. They do not see the `rubric`, which says what earns points.
        """
        self._add(name, Written(_checked_points(points), list(rubric)))

    def draw(self, label: str) -> Draw:
        """A `Draw` of the student's own data. The same `label` always gives the same."""
        return own_draw(self._name, self._student, label)

    def passed(self, *names: str) -> bool:
        """Whether the checks of these `names` have passed: a guard for cells that use answers."""
        if unknown := [name for name in names if name not in self._items]:
            raise ValueError(f"There is no problem {unknown[0]!r} above this cell.")
        return self._explore

    def verify(self) -> None:
        """Raise an error unless each solution passes its tests, and each mistake fails one."""
        self._verified_trials()

    def _verified_trials(self) -> dict[str, list[Trial]]:
        """The grading's tests of each function or module."""
        if not any(not isinstance(item, Written) for item in self._items.values()):
            raise ValueError(f"{self._name} has no problem yet. docs/teaching.md shows one.")
        verified = {}
        for name, problem in self._problems().items():
            verified[name] = trials = problem._trials("grading")
            if not trials:
                raise ValueError(f"{name} has no test. Add one with @problem.test(points).")
            for trial in trials:
                verdict = assess(trial, attempt(problem._solution, **trial.question()))
                if verdict.state != "passed":
                    raise ValueError(f"The solution of {name} fails its test. {verdict.message}")
            for mistake in problem._mistakes:
                said = [assess(t, attempt(mistake, **t.question())).message for t in trials]
                if message_of(mistake) not in said:
                    raise ValueError(
                        f"No test of {name} tells the mistake {mistake.__name__} from the solution "
                        f"and the other mistakes. Add a case that does."
                    )
        return verified

    def _problems(self) -> dict[str, Problem]:
        return {name: item for name, item in self._items.items() if isinstance(item, Problem)}

    def _add(self, name: str, item: Problem | Trial | Written) -> None:
        if not name.isidentifier() or name.lower() in RESERVED:
            raise ValueError(f"{name!r} cannot name a problem. Choose another Python name.")
        if name in self._items and self._explore is False:  # an author may run a cell again
            raise ValueError(f"There are two problems named {name}. Rename one.")
        self._items[name] = item


def points_of(item: Problem | Trial | Written) -> float:
    return sum(test.points for test in item._tests) if isinstance(item, Problem) else item.points


def _checked_points(points: object) -> float:
    if not isinstance(points, int | float) or not 0 <= points < math.inf:
        raise ValueError(f"points must be a number from 0 up, as in test(2), not {points!r}.")
    return points
