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

from gtutor.classroom import _cells, _codec
from gtutor.classroom._handout import Handout
from gtutor.classroom._trial import attempt

Statement = tuple[str, str, ast.stmt]  # a step's name, its cell's, and the code


def main(pipe: Connection, order: bytes) -> None:
    """Announce each step first, so that one that kills us can be left out next time."""
    job = _codec.loads(order)
    _settle_in(job["folder"], job["seconds"])

    def tell(*message: Any) -> None:
        pipe.send_bytes(_codec.dumps(message))

    Handout._grading = True
    namespace = _cells.new_namespace()
    tell("begin", "the set-up")
    given = _restore_given(job["given"], namespace)
    _run_cells(job["cells"], given, set(job["skip"]), namespace, tell)
    for step, (name, question) in job["questions"].items():
        if step not in job["skip"]:
            tell("begin", step)
            tell("seen", step, attempt(namespace.get(name), **question))
    tell("done")
    os._exit(0)  # without waiting for threads that the submission started


def _settle_in(folder: str, seconds: float) -> None:
    os.chdir(folder)
    os.environ.update(MPLBACKEND="agg", TMPDIR=folder, CUDA_VISIBLE_DEVICES="", GTUTOR_OFFLINE="1")
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)
    torch.set_num_threads(1)
    torch.manual_seed(0)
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


def _restore_given(given: list[str], namespace: dict[str, Any]) -> set[str]:
    """Run the handout's cells, in case one was deleted or moved. Returns its empty answers."""
    empty = set()
    for number, source in enumerate(given):
        for statement in _cells.statements(source, label := f"<given {number}>"):
            if _is_empty_answer(statement):
                empty.add(ast.dump(statement))
            elif isinstance(statement, ast.Expr):  # it only shows something
                continue
            with contextlib.suppress(Exception):
                _cells.run(statement, label, namespace)
    return empty


def _is_empty_answer(statement: ast.stmt) -> bool:
    text = ast.unparse(statement)
    return "raise NotImplementedError" in text or text.endswith(" = None")


def _run_cells(
    cells: dict[str, str],
    empty: set[str],
    skip: set[str],
    namespace: dict[str, Any],
    tell: Callable[..., None],
) -> None:
    """Statement by statement, so that one bad line costs as little as possible."""
    waiting: list[Statement] = []
    for label, source in cells.items():
        try:
            parsed = _cells.statements(source, label)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            tell("error", label, f"{type(error).__name__}: {getattr(error, 'msg', error)}")
            continue
        for (
            statement
        ) in parsed:  # an empty answer in a spare copy of a cell must not undo a real one
            step = f"{label}, line {statement.lineno}"
            if step not in skip and not _matches(statement, empty):
                waiting.append((step, label, statement))

    errors: dict[str, BaseException] = {}
    while waiting:  # what fails may stand above the cell that it needs, so it gets another turn
        errors = {}
        for step, label, statement in waiting:
            tell("begin", step)
            try:
                _cells.run(statement, label, namespace)
            except BaseException as error:
                errors[step] = error.with_traceback(None)
        failed = [each for each in waiting if each[0] in errors]
        waiting = failed if len(failed) < len(waiting) else []
    for step, raised in errors.items():
        # An unanswered problem is no error, and neither is a line that only Colab can run.
        colab = isinstance(raised, ImportError) and raised.name in ("google", "google.colab")
        if not isinstance(raised, NotImplementedError) and not colab:
            tell("error", step, f"{type(raised).__name__}: {raised}"[:300])


def _matches(statement: ast.stmt, dumps: set[str]) -> bool:
    try:
        return ast.dump(statement) in dumps
    except RecursionError:
        return False
