"""Time and memory of `read_molecules` at 41,000 and 410,000 rows, each in a process of its own.

The rows are BACE's, again and again. Nothing is cached from one to the next.
"""

import itertools
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from _timing import Row, main, peak_bytes, summary

from gtutor.datasets import example_table, read_molecules


def read(count: int) -> Row:
    header, *rows = example_table().read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        path.write_text("\n".join([header, *rows[:20]]))
        read_molecules(path)  # loads the libraries
        path.write_text("\n".join([header, *itertools.islice(itertools.cycle(rows), count)]))
        before, start = peak_bytes(), time.perf_counter()
        read_molecules(path)
        seconds = time.perf_counter() - start
    return {"rows": count, **summary([seconds]), "MB": round((peak_bytes() - before) / 1e6)}


def measure(quick: bool) -> list[Row]:
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        return list(pool.map(read, [410] if quick else [41_000, 410_000]))


if __name__ == "__main__":
    main(__doc__, measure)
