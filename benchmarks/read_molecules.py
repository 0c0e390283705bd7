"""`read_molecules` against ogb's `smiles2graph`, and the peak memory of reading and of predicting.

The rows are BACE's, again and again. Nothing is cached from one to the next. Memory is the peak of
a whole new process, with its libraries.
"""

import itertools
import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from _timing import Row, interleaved, main, peak_bytes, summary

from gtutor import cli
from gtutor.compat.guarded_ogb import import_ogb
from gtutor.datasets import example_table, load, read_molecules
from gtutor.models import build_model
from gtutor.training import save_model


def write_table(folder: Path, count: int) -> Path:
    header, *rows = example_table().read_text(encoding="utf-8").splitlines()
    path = folder / f"{count}.csv"
    path.write_text("\n".join([header, *itertools.islice(itertools.cycle(rows), count)]))
    return path


def against_ogb(path: Path, rounds: int) -> list[Row]:
    smiles2graph = import_ogb("ogb.utils.mol").smiles2graph
    texts = read_molecules(path).smiles
    sides = {
        "smiles2graph": lambda: [smiles2graph(text) for text in texts],
        "read_molecules": lambda: read_molecules(path),
    }
    times = interleaved(sides, rounds)
    peer = times["smiles2graph"]["ms"]
    return [
        {"work": name, "rows": len(texts), **row, "ratio": round(row["ms"] / peer, 2)}
        for name, row in times.items()
    ]


def predict(path: Path) -> None:
    cli.main(["predict", str(path.with_name("model")), str(path), "--out", f"{path}.out"])


def with_peak(work: Callable[[Path], object], path: Path) -> Row:
    start = time.perf_counter()
    work(path)
    return summary([time.perf_counter() - start]) | {"MB": round(peak_bytes() / 1e6)}


def measure(quick: bool) -> list[Row]:
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        folder = Path(scratch)
        save_model(build_model("gt", load("bace")), folder / "model")
        rows = []
        for work in (read_molecules,) if quick else (read_molecules, predict):
            for count in [410] if quick else [41_000, 410_000]:
                found = pool.submit(with_peak, work, write_table(folder, count)).result()
                rows.append({"work": work.__name__, "rows": count, **found})
        return rows + against_ogb(write_table(folder, 100 if quick else 10_000), 1 if quick else 7)


if __name__ == "__main__":
    main(__doc__, measure)
