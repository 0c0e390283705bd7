"""The process in which a submission runs. It is told the questions, and never the answers."""

import ast
import contextlib
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch

from gtutor.classroom import codec, notebook_code
from gtutor.classroom.attempt import attempt
from gtutor.classroom.handout import Handout
from gtutor.classroom.running.sandbox import inside
from gtutor.classroom.shell import Shell

Questions = dict[str, tuple[str, dict[str, Any]]]  # by step: an answer's name, and what to try
END = "the end"  # in place of a statement, for the tests that follow them all
SANDBOX = "the sandbox"  # in place of a statement, if it cannot be entered
JOB, MESSAGES = "job.json", "messages.jsonl"  # in the scratch folder


class Statement(NamedTuple):
    step: str
    label: str  # of its cell, in a traceback
    code: ast.stmt
    out: int  # the n of the `Out[n]` that it sets, or 0


def main(scratch: Path) -> None:
    """Announce each step first, so that one that kills us can be left out next time."""
    job = codec.loads((scratch / JOB).read_bytes())
    messages = (scratch / MESSAGES).open("ab")
    skip = set(job["skip"])
    waiting: dict[str, Questions] = job["questions"]  # by the statement that they follow

    def tell(*message: object) -> None:
        messages.write(codec.dumps(message) + b"\n")
        messages.flush()

    def ask(questions: Questions, answers: dict[str, object]) -> None:
        for step, (name, question) in questions.items():
            if step not in skip:
                tell("begin", step)
                tell("seen", step, attempt(answers.get(name), **question))

    def after(step: str) -> None:
        """Report the checks that a statement has made, and test their answers as they stand."""
        checked = {n: a for n, a in Handout._checked.items() if a is not blanks.get(n)}
        Handout._checked.clear()
        for name in checked.keys() & set(job["problems"]):
            tell("checked", name, step)
        if checked and step in waiting:
            ask(waiting.pop(step), checked)
        if not waiting:
            finish()

    def finish() -> None:
        tell("done")
        os._exit(0)  # without waiting for threads that the submission started

    try:
        shell = _settle_in(job, scratch)
    except (OSError, RuntimeError, ImportError) as cause:
        tell("error", SANDBOX, str(cause))
        finish()
    Handout._grading = True
    namespace = shell.user_ns
    tell("begin", "the set-up")
    given, unset = _restore_given(job["given"], shell)
    blanks = dict(namespace)
    torch.manual_seed(0)
    errors = _run_statements(_parse(job["cells"], given, skip, tell), shell, tell, after)
    for step, error in errors.items():
        # An unanswered problem is no error. Nor is a line that needs Colab, or a figure's cell.
        absent = getattr(error, "name", None) in unset | {"google", "google.colab"}
        if not isinstance(error, NotImplementedError) and not absent:
            tell("error", step, f"{type(error).__name__}: {error}"[:300])
    ask(waiting.get(END, {}), namespace)
    finish()


def _settle_in(job: dict[str, Any], scratch: Path) -> Shell:
    """Make this process as like a Jupyter kernel as its limits allow."""
    (home := scratch / "home").mkdir()
    tempfile.tempdir = str(home)
    os.environ.update(dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP"], str(home)))
    os.environ.update(job["variables"])
    os.chdir(job["folder"])
    if sys.platform != "win32":
        import resource

        # In case the grader is killed, and a loop inside one call keeps us from noticing:
        resource.setrlimit(resource.RLIMIT_CPU, (int(4 * job["seconds"]) + 10,) * 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        multiprocessing.set_start_method("fork", force=True)  # as on Colab
    if job["sandbox"] == "none":
        sys.path = job["path"]
    else:
        inside.enter(job["readable"], scratch, as_nobody=job["sandbox"] == "container")
    sys.path.append(job["folder"])  # last, so that no file hides a library
    sys.argv = ["ipykernel_launcher.py"]
    torch.set_num_threads(1)
    torch.manual_seed(0)  # as for the master
    shell = Shell.instance()
    sys.modules["__main__"] = shell.user_module  # also for the tests, and between statements
    return shell


def _die_with(grader: int) -> None:
    psutil.Process(grader).wait()
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _restore_given(given: list[str], shell: Shell) -> tuple[set[str], set[str]]:
    """Run the handout's cells, in case one was deleted or moved.

    Returns the statements that are not to be run again, and the names that are never set.
    """
    idle = set()
    unset = set()
    for number, source in enumerate(given):
        for statement in notebook_code.statements(source, label := f"<ipython-given {number}>"):
            text = ast.unparse(statement)
            if text.startswith("if assignment.passed("):  # it only draws, and may be slow
                idle.add(ast.dump(statement))
                unset |= notebook_code.stored_names(statement)
            elif not isinstance(statement, ast.Expr):
                # An empty answer in a spare copy of a cell must not undo a real one.
                if "raise NotImplementedError" in text or text.endswith(" = None"):
                    idle.add(ast.dump(statement))
                with contextlib.suppress(Exception):
                    shell.run(statement, label)
    shell.user_ns.pop("_", None)  # IPython leaves it alone once a loop has set it
    return idle, unset


def _parse(
    cells: dict[str, str], idle: set[str], skip: set[str], tell: Callable[..., None]
) -> list[Statement]:
    found = []
    typed = {cell: source for cell, source in cells.items() if source.strip()}
    for count, (cell, source) in enumerate(typed.items(), 1):
        try:
            parsed = notebook_code.statements(source, label := f"<ipython-{cell}>")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            place = f"{cell}, line {getattr(error, 'lineno', None) or 1}"
            tell("error", place, f"{type(error).__name__}: {getattr(error, 'msg', error)}")
            continue
        for code in parsed:
            step = f"{cell}, line {code.lineno}"
            is_shown = code is parsed[-1] and not source.rstrip().endswith(";")
            if step not in skip and not _matches(code, idle):
                found.append(Statement(step, label, code, count if is_shown else 0))
    return found


def _run_statements(
    statements: list[Statement],
    shell: Shell,
    tell: Callable[..., None],
    after: Callable[[str], None],
) -> dict[str, BaseException]:
    """One by one, so that a bad line costs as little as possible. Returns the errors."""
    errors: dict[int, BaseException] = {}
    set_by: dict[str, int] = {}
    waiting = list(range(len(statements)))
    while waiting:  # what lacks a name may stand above the cell that it needs, so it is tried again
        again = []
        for i in waiting:
            step, label, code, out = statements[i]
            names = notebook_code.stored_names(code)
            if any(set_by.get(name, i) > i for name in names):  # a later line has done better
                continue
            tell("begin", step)
            errors.pop(i, None)
            try:
                value = shell.run(code, label, draw=False)
                if out:
                    shell.keep(value, out)
                set_by |= dict.fromkeys(names, i)
            except BaseException as error:
                errors[i] = error.with_traceback(None)
                if isinstance(error, NameError | NotImplementedError):
                    again.append(i)
            after(step)
        waiting = again if len(again) < len(waiting) else []
    return {statements[i].step: error for i, error in errors.items()}


def _matches(statement: ast.stmt, dumps: set[str]) -> bool:
    try:
        return ast.dump(statement) in dumps
    except RecursionError:
        return False


if __name__ == "__main__":  # where forks.py cannot be used
    threading.Thread(target=_die_with, args=[int(sys.argv[2])], daemon=True).start()
    main(Path(sys.argv[1]))
