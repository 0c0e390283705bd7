"""Start the process for a submission, measure it, and end it with all that it has started."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from gtutor.classroom.running.sandbox.policy import environment

CAN_FORK = sys.platform == "linux"  # on macOS that is not safe once torch is loaded
NO_START = "A grading process did not start. Run `gtutor doctor`, and check the memory."


def _python(module: str, *arguments: object, **options: Any) -> subprocess.Popen[bytes]:
    """It gets none of our streams, and of our environment only what it needs."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.{module}", *map(str, arguments)],
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        **options,
    )


class _Forks:
    """Our end of forks.py, which is started on first use and ends with us."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._server: subprocess.Popen[bytes] | None = None

    def ask(self, order: Path | int) -> int:
        with self._lock:
            if self._server is None or self._server.poll() is not None:
                self._pipe, theirs = multiprocessing.Pipe()
                with theirs:
                    self._server = _python("forks", theirs.fileno(), pass_fds=[theirs.fileno()])
            try:
                self._pipe.send(order)
                return int(self._pipe.recv())
            except (EOFError, OSError):
                raise OSError(NO_START) from None


_forks = _Forks()


@contextlib.contextmanager
def started(folder: Path) -> Iterator[int]:
    """A process that runs `child.main(folder)`. Yields its number."""
    own = None if CAN_FORK else _python("child", folder, os.getpid())
    pid = own.pid if own else _forks.ask(folder)
    try:
        yield pid
    finally:
        for member in _family(pid):
            with contextlib.suppress(psutil.Error):
                member.kill()
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
        if own:
            own.wait()
        else:
            _forks.ask(pid)


def is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def _family(pid: int) -> list[psutil.Process]:
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def usage(pid: int) -> tuple[float, float]:
    """The processor's seconds and the megabytes of a process, and of those that it has started."""
    seconds = held = 0.0
    for member in _family(pid):
        with contextlib.suppress(psutil.Error):
            seconds += sum(member.cpu_times()[:4])  # its own, and its ended children's
            # A worker of a Pool shares most of its memory with the notebook, which has paid for it.
            is_fork = CAN_FORK and member.pid != pid
            held += member.memory_full_info().uss if is_fork else member.memory_info().rss
    return seconds, held / 1e6
