"""Run a submission under limits. A step that breaks one is left out, and the rest is run again."""

import contextlib
import multiprocessing
import os
import queue
import signal
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from types import ModuleType
from typing import Any

import psutil

from gtutor.classroom import codec
from gtutor.classroom.running import child

MAX_STARTS = 25
SECONDS_TO_START = 300  # for Python and torch to load, which is not the submission's time
_starting = threading.Lock()


@dataclass(frozen=True)
class Limits:
    seconds: float  # for the whole submission
    megabytes: float


@dataclass
class Run:
    seen: dict[str, Any] = field(default_factory=dict)  # for each test, what `attempt` gave
    errors: dict[str, str] = field(default_factory=dict)  # for each step that raised one
    stopped: dict[str, str] = field(default_factory=dict)  # for each step that was cut off: why


def supervise(job: dict[str, Any], limits: Limits, cancelled: threading.Event) -> Run:
    run = Run()
    left = limits.seconds
    for _ in range(MAX_STARTS):
        with tempfile.TemporaryDirectory(prefix="gtutor-", ignore_cleanup_errors=True) as folder:
            about = {"folder": folder, "seconds": limits.seconds, "skip": [*run.stopped, *run.seen]}
            step, why, left = _start_once(job | about, run, left, limits.megabytes, cancelled)
        if not why or step in run.stopped or cancelled.is_set():
            break
        run.stopped[step] = why
    return run


def _context() -> Any:
    if sys.platform != "linux":
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")  # loads torch once for the whole class
    context.set_forkserver_preload([child.__name__])
    return context


def _start_once(
    job: dict[str, Any], run: Run, left: float, megabytes: float, cancelled: threading.Event
) -> tuple[str, str, float]:
    """Returns the last step, why it was stopped ("" if all went through), and the seconds left."""
    with _starting:
        ours, theirs = _context().Pipe(duplex=False)
        process = _context().Process(target=child.main, args=(theirs, codec.dumps(job)))
        # multiprocessing would run the caller's script again in the child, which needs none of it.
        script = sys.modules["__main__"]
        sys.modules["__main__"] = ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = script
        theirs.close()
    # A thread reads, since half a message would otherwise keep us from watching the limits.
    messages: queue.Queue[list[Any]] = queue.Queue(maxsize=100)
    threading.Thread(target=_listen, args=(ours, messages), daemon=True).start()
    step = ""
    since = time.monotonic()
    allowed = float(SECONDS_TO_START)
    why = ""
    weighed = 0.0
    try:
        while not why and not cancelled.is_set():
            try:
                kind, *rest = messages.get(timeout=0.03)
            except queue.Empty:
                kind = "" if process.is_alive() or not messages.empty() else "silent"
            now = time.monotonic()
            if kind == "begin":
                left -= now - since if step else 0
                step = str(rest[0])
                since = now
                # No one step may use up the time of those after it.
                allowed = left / (4 if step in job["questions"] else 2)
            elif kind in ("seen", "error"):
                (run.seen if kind == "seen" else run.errors)[str(rest[0])] = rest[1]
            elif kind == "done":
                break
            if now - weighed > 0.03:
                weighed = now
                why = "out of memory" if _megabytes(process.pid) > megabytes else ""
            if kind == "closed" or (kind == "silent" and now - since > 2):
                why = "crashed"
            elif now - since > allowed:
                why = "timeout"
    finally:
        _kill(process)
    if why and not step:
        raise OSError("A grading process did not start. Run `gtutor doctor`, and check the memory.")
    return step, why, left - (time.monotonic() - since)


def _listen(pipe: Connection, messages: queue.Queue[list[Any]]) -> None:
    with pipe, contextlib.suppress(queue.Full):
        try:
            while True:
                message = codec.loads(pipe.recv_bytes(200_000_000))
                if len(message) != {"begin": 2, "seen": 3, "error": 3, "done": 1}[message[0]]:
                    break
                messages.put(message, timeout=30)
        except Exception:  # the process has ended, or what it wrote is no message
            pass
        messages.put(["closed"], timeout=30)


def _family(pid: int) -> list[psutil.Process]:
    try:
        head = psutil.Process(pid)
        return [head, *head.children(recursive=True)]
    except psutil.Error:
        return []


def _megabytes(pid: int) -> float:
    total = 0
    for member in _family(pid):
        with contextlib.suppress(psutil.Error):
            total += member.memory_info().rss
    return total / 1e6


def _kill(process: BaseProcess) -> None:
    if process.pid is None:  # it never started
        return
    for member in _family(process.pid) if process.is_alive() else ():
        with contextlib.suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.join()
