"""Find a master, run it, and split its cells into what students get and what they do not."""

import contextlib
import io
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import jupytext
import torch
from nbformat import NotebookNode

from gtutor.classroom import codec, notebook_code
from gtutor.classroom.attempt import attempt
from gtutor.classroom.authoring.data_files import DataFiles
from gtutor.classroom.authoring.problems import Assignment, Problem, Written, points_of
from gtutor.classroom.authoring.solutions import without_solutions
from gtutor.classroom.digest import digest
from gtutor.classroom.shell import Shell
from gtutor.classroom.trial import Trial
from gtutor.core.files import shipped
from gtutor.exercises import progress

TAG = "instructor"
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
        self.data = DataFiles(self.path, [c.source for c in self._cells if c.cell_type == "code"])
        self.attachments = {
            name: each for cell in self._cells for name, each in cell.get("attachments", {}).items()
        }
        with self.data.at_home():
            self.assignment, self._declared = self._run("")
        self.name = self.assignment._name
        self.items = self.assignment._items
        self.problems = self.assignment._problems()
        self.points = {name: points_of(item) for name, item in self.items.items()}
        self.written = {n: item for n, item in self.items.items() if isinstance(item, Written)}
        # (type, source) of each cell that students get; the type "stamp" is where a Handout goes.
        self.cells = list(self._for_students())
        sources = [source for _, source in self.cells]
        self.text_edition = digest(*sources)  # all that a handout of version 1 knows
        with self._as_own_error("its check"), self.data.at_home():
            self._grading = self.assignment._verified_trials()
        with self.data.at_home() as opened:
            self._check_that_nothing_leaks()
        with self._as_own_error("its files"):
            self.files = self.data.for_students(self.cells, opened, self.assignment._files)
        self.edition = digest(*sources, *self.files.values())

    def question(self, name: str) -> str:
        """The text above a written answer's cell."""
        place = [source.startswith(ANSWER_MARK.format(name)) for _, source in self.cells].index(
            True
        )
        return next((text for kind, text in self.cells[:place][::-1] if kind == "markdown"), "")

    @cached_property
    def fingerprint(self) -> str:
        """It changes with anything that could change a grade."""
        files = self.data.read(self.files)
        tests = codec.dumps([vars(trial) for trial in self.trials("")])
        return digest(*(cell.source for cell in self._cells), *files, *files.values(), tests)

    def trials(self, student: str) -> list[Trial]:
        """Every test of the grading, with the results for this student's data."""
        own_data = student and any(isinstance(item, Trial) for item in self.items.values())
        try:
            with self.data.at_home():
                items = self._run(student)[0]._items if own_data else self.items
        except ValueError as error:
            raise ValueError(f"The master fails on the data of {student!r}. {error}") from None
        return [
            trial
            for name, item in items.items()
            for trial in ([item] if isinstance(item, Trial) else self._grading.get(name, []))
        ]

    @_own_generator(0)
    def _run(self, student: str) -> tuple[Assignment, dict[int, list[str]]]:
        """Also gives, for each of the instructor's cells, the problems that it declares."""
        shell = Shell()
        declared = {}
        assignment: Assignment | None = None
        for number, cell in enumerate(self._cells, 1):
            if cell.cell_type != "code" or cell.source.strip() == "assignment.verify()":
                continue
            before = _declarations(assignment)
            # Students do not run the instructor's cells, so those must not move the generator.
            with _own_generator() if _is_instructors(cell) else contextlib.nullcontext():
                self._execute(number, cell.source, shell)
            made = shell.user_ns.get("assignment")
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
    def _execute(self, number: int, source: str, shell: Shell, of: str = "") -> None:
        label = f"<ipython-{self.path.name}{of}, cell {number}>"
        with (
            self._as_own_error(f"cell {number}{of}"),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            value = None
            for statement in notebook_code.statements(source, label):
                # Once, as students get it, is enough to see that a figure can be drawn.
                value = shell.run(statement, label, draw=bool(of))
            shell.keep(value, number)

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
                    yield cell.cell_type, without_solutions(cell.source, self.items)
            checks = []
            for name in self._declared.get(number, []):
                if not name:
                    yield "stamp", ""
                elif name in self.written:
                    worth = f"This question is worth {count_points(self.points[name])}."
                    yield "markdown", f"{ANSWER_MARK.format(name)} {worth}\n\n{PLACEHOLDER}"
                else:
                    if isinstance(item := self.items[name], Trial) and item.options:
                        yield from _choice_cells(item)
                    worth = count_points(self.points[name])
                    checks.append(f'assignment.check("{name}", {name})  # {worth}')
            if checks:
                yield "code", "\n".join(checks)

    @_own_generator(0)
    def _check_that_nothing_leaks(self) -> None:
        """Run what students get. It must run to its end, and answer nothing."""
        shell = Shell()
        namespace = shell.user_ns
        namespace["assignment"] = self.assignment
        for number, (kind, source) in enumerate(self.cells, 1):
            if kind == "code" and not source.startswith("assignment.check("):
                self._execute(number, source, shell, " of the students' notebook")
        solutions = {name: problem._solution for name, problem in self.problems.items()}
        for trial in self.trials(""):
            if trial.name not in namespace:
                raise ValueError(
                    f"{self.path}: students would not get `{trial.name}`. Define it in a cell that "
                    f"is not tagged {TAG}."
                )
            # With the other problems solved, or one that only calls another would seem unanswered.
            answers = {name: namespace.get(name) for name in solutions}
            namespace |= {name: each for name, each in solutions.items() if name != trial.name}
            results = attempt(namespace[trial.name], trial.cases, builds=trial.builds)["results"]
            namespace |= answers
            if results is not None:
                raise ValueError(
                    f"{self.path}: students would get the answer to {trial.name}. Put it between "
                    f"`# BEGIN SOLUTION` and `# END SOLUTION`."
                )


def _choice_cells(trial: Trial) -> Iterator[tuple[str, str]]:
    yield "markdown", "\n".join(f"- **{letter}**: {text}" for letter, text in trial.options.items())
    several = len(str(trial.expected[0])) > 1
    how = "every right letter, together in quotes" if several else "one letter, in quotes"
    yield "code", f"{trial.name} = None  # {how}"


def _declarations(assignment: Assignment | None) -> dict[str, int]:
    """For each problem, how many tests and mistakes it has so far."""
    return {
        name: len(item._tests) + len(item._mistakes) if isinstance(item, Problem) else 0
        for name, item in (assignment._items if assignment else {}).items()
    }


def count_points(points: float) -> str:
    return "1 point" if points == 1 else f"{points:g} points"
