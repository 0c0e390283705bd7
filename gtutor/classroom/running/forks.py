"""A process that has loaded torch once, and forks for each submission. It never reads one.

For a folder it starts a process, and for a process's number it kills that with all that it started.
"""

import contextlib
import ctypes
import os
import signal
import sys
from multiprocessing.connection import Connection
from pathlib import Path

from gtutor.classroom.running import child

SET_CHILD_SUBREAPER = 36


def serve(grader: Connection) -> None:
    running: set[int] = set()
    try:
        while True:
            order = grader.recv()
            if isinstance(order, int):
                running.remove(order)
                _end(pid := order)
            else:
                running.add(pid := _start(order, grader))
            grader.send(pid)
    finally:  # the grader has ended, in whatever way
        for pid in running:
            _end(pid)
        os._exit(0)


def _start(folder: Path, grader: Connection) -> int:
    if pid := os.fork():
        return pid
    try:
        grader.close()
        os.setsid()
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that orphans are measured too
        child.main(folder)
    finally:
        os._exit(1)


def _end(pid: int) -> None:
    os.kill(pid, signal.SIGKILL)
    with contextlib.suppress(ProcessLookupError):  # it had not made its group yet
        os.killpg(pid, signal.SIGKILL)
    os.waitpid(pid, 0)


if __name__ == "__main__":
    with contextlib.suppress(Exception):  # to load them once; a failure is reported by the child
        __import__("landlockpy").supported()
        __import__("pyseccomp")
    serve(Connection(int(sys.argv[1])))
