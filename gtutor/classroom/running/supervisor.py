"""Run a submission under limits. A step that breaks one is left out, and the rest is run again."""

import contextlib
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from gtutor.classroom import codec
from gtutor.classroom.running import child, processes
from gtutor.classroom.running.sandbox import policy

MAX_STARTS = 25
SECONDS_TO_START = 300  # for Python and torch to load, which is not the submission's time
PATIENCE = 10  # the wall clock allows this many times the processor's time
LOOK_EVERY = 0.03  # seconds
LENGTHS = {"begin": 2, "seen": 3, "error": 3, "checked": 3, "done": 1}  # of the messages
# A container that is made for one submission may do without Landlock: see sandbox/linux.py.
Sandbox = Literal["full", "container", "none"]


class NoSandbox(ValueError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"Students' code needs a sandbox, and there is none: {cause}. Grade on a current "
            f"Linux, in WSL 2 or in a container. If you trust every submission, or this machine "
            f"holds nothing of value, add --no-sandbox."
        )


@dataclass(frozen=True)
class Limits:
    seconds: float = 120  # of processor time, for the whole submission
    megabytes: float = 2000
    sandbox: Sandbox = "full"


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
    job = job | {"seconds": limits.seconds, "sandbox": limits.sandbox}
    job |= {"readable": policy.readable(), "variables": policy.data_folders()}
    for _ in range(MAX_STARTS):
        skip = [*job.get("skip", []), *run.stopped, *run.seen]
        with (
            _scratch(job | {"skip": skip}, place) as folder,
            (folder / child.MESSAGES).open("rb") as file,
            processes.started(folder) as pid,
        ):
            step, why, left = _watch(pid, file, run, left, limits, cancelled)
        if not step and child.SANDBOX in run.errors:  # said before any of its code has run
            raise NoSandbox(run.errors[child.SANDBOX])
        if not why or step in run.stopped or cancelled.is_set():
            break
        run.stopped[step] = why
    return run


@contextlib.contextmanager
def _scratch(job: dict[str, Any], place: Workplace) -> Iterator[Path]:
    """The one folder to which the submission can write."""
    folder = Path(tempfile.mkdtemp(prefix="gtutor-")).resolve()
    try:
        (work := folder / "work").mkdir()
        for name, content in place.files.items():
            with contextlib.suppress(OSError):  # a name that this system does not allow
                (work / name).parent.mkdir(parents=True, exist_ok=True)
                (work / name).write_bytes(content)
        with contextlib.suppress(OSError):
            (work / place.home).mkdir(parents=True, exist_ok=True)
            work /= place.home
        (folder / child.JOB).write_bytes(codec.dumps(job | {"folder": str(work)}))
        (folder / child.MESSAGES).touch()
        yield folder
    finally:
        with contextlib.suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)


def _watch(
    pid: int, file: BinaryIO, run: Run, left: float, limits: Limits, cancelled: threading.Event
) -> tuple[str, str, float]:
    """Returns the last step, why it was stopped ("" if all went through), and the seconds left."""
    step = why = ""
    used = began = 0.0  # the processor's seconds: now, and when the step began
    since = time.monotonic()
    at_the_latest = since + SECONDS_TO_START + PATIENCE * limits.seconds
    allowed = SECONDS_TO_START / PATIENCE
    while not why and not cancelled.wait(LOOK_EVERY):
        # Measured before the messages are read, so that an ended process has said all.
        is_running = processes.is_running(pid)
        seconds, held = processes.usage(pid)
        used, now = max(used, seconds), time.monotonic()
        for kind, *rest in _messages(file):
            if kind == "begin":
                left -= used - began if step else 0
                step, began, since = str(rest[0]) or "a step", used, now
                # No one step may use up the time of those after it.
                allowed = left / (4 if step.startswith("test ") else 2)
            elif kind in ("seen", "error"):
                (run.seen if kind == "seen" else run.errors)[str(rest[0])] = rest[1]
            elif kind == "checked":
                run.checked.setdefault(str(rest[0]), []).append(str(rest[1]))
            elif kind == "done":
                return step, "", left
            else:
                is_running = False
        if not is_running:
            why = "crashed"
        elif held > limits.megabytes:
            why = "out of memory"
        elif (step and used - began > allowed) or now > at_the_latest:
            why = "timeout"
        elif now - since > PATIENCE * max(allowed, 1):
            why = "timeout"
            run.starved |= used - began > allowed / 10  # one that only waits uses next to none
    if why and not step:
        raise OSError(processes.NO_START)
    # A step that was cut off costs its share however it spent it, or many waits could add up.
    return step, why, left - (allowed if why == "timeout" else used - began)


def _messages(file: BinaryIO) -> Iterator[list[Any]]:
    """The whole lines that have come since the last call."""
    *lines, unfinished = file.read().split(b"\n")
    file.seek(-len(unfinished), 1)
    try:
        for message in map(codec.loads, lines):
            yield message if len(message) == LENGTHS[message[0]] else ["garbled"]
    except Exception:  # the submission has written into the file
        yield ["garbled"]
