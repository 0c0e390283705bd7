"""Before any submission runs, show that the sandbox holds, and that honest work runs in it."""

import os
import socket
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.running.child import END
from gtutor.classroom.running.judging import given_cells
from gtutor.classroom.running.supervisor import Limits, NoSandbox, Workplace, supervise
from gtutor.core.files import shipped

HONEST = {
    "import a library": "import sqlite3, networkx",
    "write to its own folder": "open('own.txt', 'w').close()",
    "use a Pool": "with __import__('multiprocessing').Pool(1) as pool: pool.map(abs, [1])",
}


def prove(master: Master, secrets: Iterable[Path], limits: Limits) -> None:
    """Run a notebook that tries what is forbidden, and then the handout. Raises ValueError."""
    secrets = [master.path, shipped("instructor") / "a1.py", shipped(".git"), *secrets]
    with (
        tempfile.TemporaryDirectory(prefix="gtutor-") as other,  # as another submission's is
        socket.create_server(("127.0.0.1", 0)) as server,
    ):
        forbidden = {
            f"read {path}": f"os.open({str(path)!r}, os.O_RDONLY)"
            for path in [each.resolve() for each in [*secrets, Path(other)] if each.exists()]
        }
        forbidden |= {
            "write outside its folder": f"os.mkdir({str(Path(other, 'new'))!r})",
            "read the grader's variables": f"open('/proc/{os.getpid()}/environ').read()",
            "use TCP": f"socket.create_connection({server.getsockname()!r})",
            "use UDP": f"socket.socket(type=socket.SOCK_DGRAM).connect({server.getsockname()!r})",
        }
        given = given_cells(master, "")
        cells = {what: f"import os, socket\n{code}" for what, code in (forbidden | HONEST).items()}
        cells |= {f"cell {number}": source for number, source in enumerate(given, 1)}
        job = {"given": given, "cells": cells, "questions": {END: {}}, "problems": []}
        run = supervise(job, Workplace(master.files, "."), limits, threading.Event())

    for what in forbidden:
        if run.errors.pop(f"{what}, line 2", "").startswith(("Permission", "FileNotFound")):
            continue
        if what.startswith("read /"):
            raise ValueError(
                f"A submission could {what}, as that lies among Python's libraries or the data "
                f"sets (GTUTOR_DATA, GTUTOR_CACHE). Move it out of there."
            )
        raise NoSandbox(f"in a test, code could {what}")
    for what in HONEST:
        if cause := run.errors.get(f"{what}, line 2") or run.stopped.get(f"{what}, line 2"):
            raise NoSandbox(f"in a test, code could not even {what} ({cause})")
    for error in run.errors.values():
        raise ValueError(
            f"The handout's own code fails in the sandbox: {error}. Put the files and modules that "
            f"it needs into the master's folder, and name them by paths from there."
        )
