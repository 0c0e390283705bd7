"""Give a learner their own copy of the lessons, and open it."""

import hashlib
import importlib.util
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from gtutor.core.files import free_name, locked, shipped, write_whole

FORMAT_VERSION = 1  # of the "gtutor" entry in a copy's metadata


def copy_lessons(folder: Path) -> list[tuple[Path, bool]]:
    """Copy each lesson that `folder` lacks, without its outputs. Nothing is ever replaced.

    A copy remembers which edition of the lesson it came from, so a learner may edit or rename it.
    A new edition arrives beside the old. Returns each new file, and whether it is such an update.
    """
    lessons = shipped("notebooks")
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the lessons.")
    if folder.resolve() == lessons:
        raise ValueError(f"{folder} holds the originals. Name another folder, such as my-course.")
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        return _copy(lessons, folder)


def _copy(lessons: Path, folder: Path) -> list[tuple[Path, bool]]:
    present = {_edition_of(path) for path in folder.glob("*.ipynb")}
    written = []
    for lesson in sorted(lessons.glob("*.ipynb")):
        notebook = json.loads(lesson.read_bytes())
        sources = json.dumps([cell["source"] for cell in notebook["cells"]])
        edition = hashlib.sha256(sources.encode()).hexdigest()[:16]
        if edition in present:
            continue
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                cell.update(outputs=[], execution_count=None)
        notebook["metadata"]["gtutor"] = {"format_version": FORMAT_VERSION, "edition": edition}
        path = folder / lesson.name
        is_update = path.exists()
        if is_update:
            path = free_name(path, "_v", first=2)
        write_whole(path, json.dumps(notebook, indent=1, ensure_ascii=False).encode())
        written.append((path, is_update))
    return written


def _edition_of(path: Path) -> str | None:
    try:
        return str(json.loads(path.read_bytes())["metadata"]["gtutor"]["edition"])
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None  # the learner's own notebook, or a damaged one


def open_lab(folder: Path) -> int:
    """Run JupyterLab on `folder` until it is shut down, on loopback and with its usual token."""
    if importlib.util.find_spec("jupyterlab") is None:
        raise ValueError(
            f"The lessons are in {folder}, but JupyterLab is not installed. Run "
            f"`pip install jupyterlab`, or open them in another notebook program."
        )
    env = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}  # this Python's kernel, not a user's other
    for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):  # a kernel runs in its notebook's folder
        if env.get(name):
            env[name] = str(Path(env[name]).expanduser().resolve())
    command = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1"]
    if (folder / "00_start_here.ipynb").exists() and not (folder / ".ipynb_checkpoints").exists():
        command.append("--LabApp.default_url=/lab/tree/00_start_here.ipynb")  # the first visit
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")  # as in most containers
    server = subprocess.Popen(command, cwd=folder, env=env)
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)  # JupyterLab handles Ctrl-C itself
    try:
        return server.wait()
    finally:
        signal.signal(signal.SIGINT, previous)
