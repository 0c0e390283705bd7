"""The process in which a submission runs. It is told the questions, and never the answers."""

import ast
import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import torch

from gtutor.classroom import codec, notebook_code
from gtutor.classroom.attempt import attempt
from gtutor.classroom.handout import Handout
from gtutor.exercises import progress

Statement = tuple[str, str, ast.stmt]  # a step's name, its cell's, and the code
Questions = dict[str, tuple[str, dict[str, Any]]]  # by step: an answer's name, and what to try
END = "the end"  # in place of a statement, for the tests that follow them all


def main(pipe: Connection, order: bytes) -> None:
    """Announce each step first, so that one that kills us can be left out next time."""
    job = codec.loads(order)
    _settle_in(job["folder"], job["seconds"])
    sys.path = [*job["path"], job["folder"]]  # last, so that no file hides a library
    skip = set(job["skip"])
    waiting: dict[str, Questions] = job["questions"]  # by the statement that they follow

    def tell(*message: object) -> None:
        pipe.send_bytes(codec.dumps(message))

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

    Handout._grading = True
    namespace = notebook_code.new_namespace()
    tell("begin", "the set-up")
    given, unset = _restore_given(job["given"], namespace)
    blanks = dict(namespace)
    torch.manual_seed(0)
    errors = _run_statements(_parse(job["cells"], given, skip, tell), namespace, tell, after)
    for step, error in errors.items():
        # An unanswered problem is no error. Nor is a line that needs Colab, or a figure's cell.
        absent = getattr(error, "name", None) in unset | {"google", "google.colab"}
        if not isinstance(error, NotImplementedError) and not absent:
            tell("error", step, f"{type(error).__name__}: {error}"[:300])
    ask(waiting.get(END, {}), namespace)
    finish()


def _settle_in(folder: str, seconds: float) -> None:
    os.chdir(folder)
    os.environ.update(MPLBACKEND="agg", TMPDIR=folder, CUDA_VISIBLE_DEVICES="", GTUTOR_OFFLINE="1")
    os.environ[progress.SWITCH] = "off"
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    torch.set_num_threads(1)
    torch.manual_seed(0)  # as for the master
    if sys.platform != "win32":
        import resource

        os.setsid()  # whatever the submission starts is then stopped with it
        # Even if the grader is killed, and a loop inside one call keeps the thread below waiting:
        resource.setrlimit(resource.RLIMIT_CPU, (int(4 * seconds) + 10,) * 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.Thread(target=_die_with_the_grader, daemon=True).start()


def _die_with_the_grader() -> None:
    if grader := multiprocessing.parent_process():
        grader.join()
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)


def _restore_given(given: list[str], namespace: dict[str, object]) -> tuple[set[str], set[str]]:
    """Run the handout's cells, in case one was deleted or moved.

    Returns the statements that are not to be run again, and the names that are never set.
    """
    idle = set()
    unset = set()
    for number, source in enumerate(given):
        for statement in notebook_code.statements(source, label := f"<given {number}>"):
            text = ast.unparse(statement)
            if text.startswith("if assignment.passed("):  # it only draws, and may be slow
                idle.add(ast.dump(statement))
                unset |= notebook_code.stored_names(statement)
            elif not isinstance(statement, ast.Expr):
                # An empty answer in a spare copy of a cell must not undo a real one.
                if "raise NotImplementedError" in text or text.endswith(" = None"):
                    idle.add(ast.dump(statement))
                with contextlib.suppress(Exception):
                    notebook_code.run(statement, label, namespace)
    return idle, unset


def _parse(
    cells: dict[str, str], idle: set[str], skip: set[str], tell: Callable[..., None]
) -> list[Statement]:
    found = []
    for label, source in cells.items():
        try:
            parsed = notebook_code.statements(source, label)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            place = f"{label}, line {getattr(error, 'lineno', None) or 1}"
            tell("error", place, f"{type(error).__name__}: {getattr(error, 'msg', error)}")
            continue
        steps = [(f"{label}, line {statement.lineno}", label, statement) for statement in parsed]
        found += [each for each in steps if each[0] not in skip and not _matches(each[2], idle)]
    return found


def _run_statements(
    statements: list[Statement],
    namespace: dict[str, object],
    tell: Callable[..., None],
    after: Callable[[str], None],
) -> dict[str, BaseException]:
    """One by one, so that a bad line costs as little as possible. Returns the errors."""
    errors: dict[str, BaseException] = {}
    set_by: dict[str, int] = {}
    waiting = list(range(len(statements)))
    while waiting:  # what lacks a name may stand above the cell that it needs, so it is tried again
        again = []
        for i in waiting:
            step, label, statement = statements[i]
            names = notebook_code.stored_names(statement)
            if any(set_by.get(name, i) > i for name in names):  # a later line has done better
                continue
            tell("begin", step)
            errors.pop(step, None)
            try:
                notebook_code.run(notebook_code.undrawn(statement, namespace), label, namespace)
                set_by |= dict.fromkeys(names, i)
            except BaseException as error:
                errors[step] = error.with_traceback(None)
                if isinstance(error, NameError | NotImplementedError):
                    again.append(i)
            after(step)
        waiting = again if len(again) < len(waiting) else []
    return errors


def _matches(statement: ast.stmt, dumps: set[str]) -> bool:
    try:
        return ast.dump(statement) in dumps
    except RecursionError:
        return False
