"""What is installed, what can be used, and what to do about the rest."""

import importlib.metadata
import platform
from typing import Any

import torch

import gtutor
from gtutor.attention import sparse_attention
from gtutor.compat.detect import find_dgl
from gtutor.core.messages import show_note
from gtutor.datasets.catalogue import DOWNLOADED, EMBEDDED
from gtutor.datasets.download import DataUnavailable, cache_folder, offline
from gtutor.datasets.for_lessons import IN_LESSONS
from gtutor.ops.operations import BACKENDS

__all__ = ["check_setup"]

NEEDED = ["torch", "numpy", "scipy", "pandas", "matplotlib", "networkx", "rdkit", "ogb"]
NEEDED += ["scikit-learn", "safetensors", "ipywidgets", "anywidget", "pooch", "charset-normalizer"]
QUICK_TO_READ = ("molhiv", "proteins", "nci1")  # of the lessons' data sets; peptides take a while


def check_setup() -> None:
    """Try out this installation, and show whether the lessons will run. It downloads nothing.

    >>> check_setup()  # then come the versions, the back ends and the data sets
    Ready for the lessons
    ...
    """
    report = diagnose()
    title = "Ready for the lessons" if report["ready"] else "The lessons cannot run yet"
    show_note("good" if report["ready"] else "bad", title, code=describe(report))


def diagnose() -> dict[str, Any]:
    """The report of `gtutor doctor --json`. It downloads nothing."""
    packages = {name: _version(name) for name in (*NEEDED, "jupyterlab")}
    missing = [name for name in NEEDED if packages[name] is None]
    advice = [f"Install what is missing: pip install {' '.join(missing)}"] if missing else []

    dgl = find_dgl()
    if dgl.module is None:
        advice.append(
            "Nothing to do about DGL: the lessons use a stand-in that gives the same numbers. For "
            "the real one, on Linux, install micromamba, delete .venv/ and run start.py again."
        )
    backends = {name: _works(name) for name in BACKENDS}

    datasets = dict.fromkeys(EMBEDDED, "included")
    for name, source in DOWNLOADED.items():
        if source.find() is None:
            datasets[name] = "missing" if offline() else "will be downloaded"
            continue
        try:
            if name in QUICK_TO_READ:
                source.load()
            datasets[name] = "found"
        except (DataUnavailable, ImportError) as error:
            datasets[name] = "unreadable"
            advice.append(f"{error} Until then the lessons use BACE.")
    if any(datasets[name] == "missing" for name in IN_LESSONS):
        advice.append(
            "GTUTOR_OFFLINE forbids downloads, so lessons use BACE in place of a missing data set. "
            "`gtutor train NAME` says how to add one by hand."
        )

    return {
        "ready": not missing and backends["torch"],
        "gtutor": gtutor.__version__,
        "python": platform.python_version(),
        "packages": packages,
        "dgl": {"version": dgl.module and dgl.module.__version__, "problem": dgl.reason or None},
        "backends": backends,
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "datasets": datasets,
        "cache": str(cache_folder()),
        "advice": advice,
    }


def describe(report: dict[str, Any]) -> str:
    rows = {
        "Python": report["python"],
        "torch": report["packages"]["torch"],
        "DGL": report["dgl"]["version"] or f"stand-in, because {report['dgl']['problem']}",
        "back ends": ", ".join(name for name, works in report["backends"].items() if works),
        "GPU": report["gpu"] or "none, and none is needed",
    }
    by_state: dict[str, list[str]] = {}
    for name, state in report["datasets"].items():
        by_state.setdefault(state, []).append(name)
    rows["data sets"] = "; ".join(
        f"{', '.join(names)} ({state})" for state, names in by_state.items()
    )
    return "\n".join([*(f"{name:<11}{value}" for name, value in rows.items()), *report["advice"]])


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _works(backend: str) -> bool:
    """Along the one edge 0 -> 1, node 1 must get node 0's value, and node 0 nothing."""
    x = torch.tensor([[[1.0]], [[2.0]]])
    try:
        out = sparse_attention(gtutor.Graph([0], [1], 2), x, x, x, backend=backend)
    except Exception:  # a broken library can raise anything, and this is the report on that
        return False
    return out.flatten().tolist() == [0.0, 1.0]
