"""Find a master, run it, and split its cells into what students get and what they do not."""

import contextlib
import hashlib
import io
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import jupytext
import torch
from nbformat import NotebookNode

from gtutor import progress
from gtutor.classroom import notebook_code
from gtutor.classroom.authoring.problems import Assignment, Problem, Written, points_of
from gtutor.classroom.trial import Trial, attempt
from gtutor.core.files import shipped
from gtutor.exercises.checker import bytecode

TAG = "instructor"
_MARK = re.compile(r"(\s*)(?:#+|<!--)\s*(BEGIN|END) SOLUTION\s*(?:-->)?\s*")
ANSWER_MARK = "**Your answer ({}).**"
PLACEHOLDER = "*Double-click this cell, and write here.*"


def find_master(name: str) -> Path:
    """`a1` is a master of the course's own. Anything else is a path."""
    own = {path.stem: path for path in sorted(shipped("instructor").glob("*.py"))}
    if name.lower() in own:
        return own[name.lower()]
    if Path(name).is_file():
        return Path(name)
    known = f"Choose {', '.join(own)}" if own else "The masters are only in gtutor's repository"
    raise ValueError(f"There is no assignment {name!r}. {known}, or give the path of a master.")


def _is_instructors(cell: NotebookNode) -> bool:
    return any(tag.casefold() == TAG for tag in cell.metadata.get("tags", []))


@contextlib.contextmanager
def _own_generator(seed: int | None = None) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]):
        if seed is not None:
            torch.default_generator.manual_seed(seed)
        yield


class Master:
    """A master that has been read and run. Its mistakes are raised as ValueError."""

    def __init__(self, name: str) -> None:
        self.path = find_master(name)
        try:
            self._cells = jupytext.read(self.path).cells
        except Exception as error:  # jupytext passes on whatever its parsers raise
            raise ValueError(f"{self.path} is no notebook in jupytext's formats: {error}") from None
        self.fingerprint = digest(*(cell.source for cell in self._cells))
        self.assignment, self._declared = self._run("")
        self.name = self.assignment._name
        self.items = self.assignment._items
        self.points = {name: points_of(item) for name, item in self.items.items()}
        self.written = {n: item for n, item in self.items.items() if isinstance(item, Written)}
        # (type, source) of each cell that students get; the type "stamp" is where a Handout goes.
        self.cells = list(self._for_students())
        self.edition = digest(*(source for _, source in self.cells))
        with self._as_own_error("its check"):
            self.assignment.verify()
        self._check_that_nothing_leaks()

    def trials(self, student: str) -> list[Trial]:
        """Every test of the grading, with the results for this student's data."""
        own_data = student and any(isinstance(item, Trial) for item in self.items.values())
        try:
            items = self._run(student)[0]._items if own_data else self.items
        except ValueError as error:
            raise ValueError(f"The master fails on the data of {student!r}. {error}") from None
        return [
            trial
            for name, item in items.items()
            for trial in ([item] if isinstance(item, Trial) else self._grading.get(name, []))
        ]

    @cached_property
    def _grading(self) -> dict[str, list[Trial]]:
        problems = {n: item for n, item in self.items.items() if isinstance(item, Problem)}
        return {name: problem._trials("grading") for name, problem in problems.items()}

    @_own_generator(0)
    def _run(self, student: str) -> tuple[Assignment, dict[int, list[str]]]:
        """Also gives, for each of the instructor's cells, the problems that it declares."""
        namespace = notebook_code.new_namespace()
        declared = {}
        assignment: Assignment | None = None
        for number, cell in enumerate(self._cells, 1):
            if cell.cell_type != "code" or cell.source.strip() == "assignment.verify()":
                continue
            before = _declarations(assignment)
            # Students do not run the instructor's cells, so those must not move the generator.
            with _own_generator() if _is_instructors(cell) else contextlib.nullcontext():
                self._execute(number, cell.source, namespace)
            made = namespace.get("assignment")
            if assignment is None and isinstance(made, Assignment):
                assignment = made
                assignment._student = student
                assignment._explore = False
                declared[number] = [""]  # no problem, but the assignment itself
                if assignment._items:
                    raise ValueError(f"{self.path}: give `assignment = ...` a cell of its own.")
            elif _declarations(assignment) != before:
                declared[number] = [n for n in _declarations(assignment) if n not in before]
            if number in declared and not _is_instructors(cell):
                raise ValueError(
                    f'{self.path}, cell {number}: students would see this cell. Add tags=["{TAG}"] '
                    f"to its `# %%` line."
                )
        if assignment is None:
            raise ValueError(
                f'{self.path} is no master: it has no cell with `assignment = Assignment("NAME")`. '
                f"docs/teaching.md shows one."
            )
        return assignment, declared

    @progress.switched_off()
    def _execute(
        self, number: int, source: str, namespace: dict[str, object], of: str = ""
    ) -> None:
        label = f"<{self.path.name}{of}, cell {number}>"
        with (
            self._as_own_error(f"cell {number}{of}"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            for statement in notebook_code.statements(source, label):
                notebook_code.run(statement, label, namespace)

    @contextlib.contextmanager
    def _as_own_error(self, where: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            kind = "" if type(error) is ValueError else f"{type(error).__name__}: "
            raise ValueError(f"{self.path}, {where}: {kind}{error}") from None

    def _for_students(self) -> Iterator[tuple[str, str]]:
        for number, cell in enumerate(self._cells, 1):
            if not _is_instructors(cell):
                with self._as_own_error(f"cell {number}"):
                    yield cell.cell_type, self._without_solutions(cell.source)
            checks = []
            for name in self._declared.get(number, []):
                if not name:
                    yield "stamp", ""
                elif name in self.written:
                    worth = f"This question is worth {count_points(self.points[name])}."
                    yield "markdown", f"{ANSWER_MARK.format(name)} {worth}\n\n{PLACEHOLDER}"
                else:
                    worth = count_points(self.points[name])
                    checks.append(f'assignment.check("{name}", {name})  # {worth}')
            if checks:
                yield "code", "\n".join(checks)

    def _without_solutions(self, source: str) -> str:
        kept: list[str] = []
        inside: list[str] | None = None
        for line in source.splitlines():
            mark = _MARK.fullmatch(line)
            if not mark and re.search(r"(#|<!--|begin|end)[\s_]*solution\b", line, re.I):
                raise ValueError(
                    f"`{line.strip()}` is not understood. Put `# BEGIN SOLUTION` and "
                    f"`# END SOLUTION` on lines of their own."
                )
            if mark and (mark[2] == "BEGIN") == (inside is not None):
                raise ValueError("Each `# BEGIN SOLUTION` needs one `# END SOLUTION` after it.")
            if not mark:
                (kept if inside is None else inside).append(line)
            elif inside is None:
                inside = []
            else:
                if mark[1]:
                    kept.append(f"{mark[1]}raise NotImplementedError")
                elif "#" in line:
                    parsed = notebook_code.statements("\n".join(inside), "<solution>")
                    stored = set().union(*map(notebook_code.stored_names, parsed))
                    kept += [f"{name} = None" for name in self.items if name in stored]
                inside = None
        if inside is not None:
            raise ValueError("`# END SOLUTION` is missing.")
        return "\n".join(kept)

    @_own_generator(0)
    def _check_that_nothing_leaks(self) -> None:
        """Run what students get. It must run to its end, and answer nothing."""
        namespace = notebook_code.new_namespace() | {"assignment": self.assignment}
        for number, (kind, source) in enumerate(self.cells, 1):
            if kind == "code" and not source.startswith("assignment.check("):
                self._execute(number, source, namespace, " of the students' notebook")
        for trial in self.trials(""):
            if trial.name not in namespace:
                raise ValueError(
                    f"{self.path}: students would not get `{trial.name}`. Define it in a cell that "
                    f"is not tagged {TAG}."
                )
            answer = namespace[trial.name]
            blank = answer is None or "NotImplementedError" in [
                op.argval for op in bytecode(answer)
            ]
            if not blank or attempt(answer, trial.cases, False)["results"] is not None:
                raise ValueError(
                    f"{self.path}: students would get the answer to {trial.name}. Put it between "
                    f"`# BEGIN SOLUTION` and `# END SOLUTION`."
                )


def _declarations(assignment: Assignment | None) -> dict[str, int]:
    """For each problem, how many tests and mistakes it has so far."""
    return {
        name: len(item._tests) + len(item._mistakes) if isinstance(item, Problem) else 0
        for name, item in (assignment._items if assignment else {}).items()
    }


def count_points(points: float) -> str:
    return "1 point" if points == 1 else f"{points:g} points"


def digest(*parts: str | bytes) -> str:
    encoded = (p if isinstance(p, bytes) else p.encode(errors="replace") for p in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:16]
