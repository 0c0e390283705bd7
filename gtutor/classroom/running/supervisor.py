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
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

from gtutor.classroom import codec
from gtutor.classroom.running import child

MAX_STARTS = 25
SECONDS_TO_START = 300  # for Python and torch to load, which is not the submission's time
PATIENCE = 10  # the wall clock allows this many times the processor's time
LOOK_EVERY = 0.03  # seconds
LENGTHS = {"begin": 2, "seen": 3, "error": 3, "checked": 3, "done": 1}  # of the messages
_starting = threading.Lock()


@dataclass(frozen=True)
class Limits:
    seconds: float  # of processor time, for the whole submission
    megabytes: float


@dataclass(frozen=True)
class Workplace:
    """What lies in the folder in which a submission runs."""

    files: dict[str, bytes]  # by path
    home: str  # the folder among them in which the notebook lies


@dataclass
class Run:
    seen: dict[str, Any] = field(default_factory=dict)  # for each test, what `attempt` gave
    errors: dict[str, str] = field(default_factory=dict)  # for each step that raised one
    stopped: dict[str, str] = field(default_factory=dict)  # for each step that was cut off: why
    checked: dict[str, list[str]] = field(default_factory=dict)  # the steps that check each answer
    starved: bool = False  # the wall clock stopped a step that was working, so it may be our fault


def supervise(
    job: dict[str, Any], place: Workplace, limits: Limits, cancelled: threading.Event
) -> Run:
    run = Run()
    left = limits.seconds
    for _ in range(MAX_STARTS):
        with tempfile.TemporaryDirectory(prefix="gtutor-", ignore_cleanup_errors=True) as folder:
            about: dict[str, Any] = {
                "folder": _lay_out(place, Path(folder)),
                "seconds": limits.seconds,
            }
            about["skip"] = [*job.get("skip", []), *run.stopped, *run.seen]
            step, why, left = _start_once(job | about, run, left, limits.megabytes, cancelled)
        if not why or step in run.stopped or cancelled.is_set():
            break
        run.stopped[step] = why
    return run


def _lay_out(place: Workplace, folder: Path) -> str:
    for name, content in place.files.items():
        with contextlib.suppress(OSError):  # a name that this system does not allow
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    with contextlib.suppress(OSError):
        (folder / place.home).mkdir(parents=True, exist_ok=True)
        return str(folder / place.home)
    return str(folder)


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
    used = began = 0.0  # the processor's seconds: now, and when the step began
    since = looked = time.monotonic()
    allowed = SECONDS_TO_START / PATIENCE
    why = ""
    try:
        while not why and not cancelled.is_set():
            try:
                kind, *rest = messages.get(timeout=LOOK_EVERY)
            except queue.Empty:
                kind = "" if process.is_alive() or not messages.empty() else "silent"
            now = time.monotonic()
            if now - looked > LOOK_EVERY or not step:
                looked = now
                seconds, held = _usage(process.pid)
                used = max(used, seconds)
                why = "out of memory" if held > megabytes else ""
            if kind == "begin":
                left -= used - began if step else 0
                step, began, since = str(rest[0]), used, now
                # No one step may use up the time of those after it.
                allowed = left / (4 if step.startswith("test ") else 2)
            elif kind in ("seen", "error"):
                (run.seen if kind == "seen" else run.errors)[str(rest[0])] = rest[1]
            elif kind == "checked":
                run.checked.setdefault(str(rest[0]), []).append(str(rest[1]))
            elif kind == "done":
                return step, "", left
            if kind == "closed" or (kind == "silent" and now - since > 2):
                why = "crashed"
            elif step and used - began > allowed:
                why = "timeout"
            elif now - since > PATIENCE * max(allowed, 1):
                why = "timeout"
                run.starved |= used - began > allowed / 10  # one that only waits uses next to none
    finally:
        _kill(process)
    if why and not step:
        raise OSError("A grading process did not start. Run `gtutor doctor`, and check the memory.")
    # A step that was cut off costs its share however it spent it, or many waits could add up.
    return step, why, left - (allowed if why == "timeout" else used - began)


def _listen(pipe: Connection, messages: queue.Queue[list[Any]]) -> None:
    with pipe, contextlib.suppress(queue.Full):
        try:
            while True:
                message = codec.loads(pipe.recv_bytes(200_000_000))
                if len(message) != LENGTHS[message[0]]:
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


def _usage(pid: int) -> tuple[float, float]:
    """The processor's seconds and the megabytes of a process, and of those that it has started."""
    seconds = held = 0.0
    for member in _family(pid):
        with contextlib.suppress(psutil.Error):
            seconds += sum(member.cpu_times()[:4])  # its own, and its ended children's
            held += member.memory_info().rss / 1e6
    return seconds, held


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
