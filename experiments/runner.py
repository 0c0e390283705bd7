"""Fill a result table row by row, so that a long run can be stopped and taken up again."""

import importlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd
import torch

from gtutor.core.files import shipped, write_whole
from gtutor.datasets.for_lessons import FORMAT_VERSION

RESULTS = shipped("data") / "results"
TABLES = sorted(path.stem for path in Path(__file__).parent.glob("lesson*.py"))

Row = dict[str, Any]


def experiment(table: str) -> ModuleType:
    return importlib.import_module(f"experiments.{table}")


def read_rows(path: Path) -> list[Row]:
    return pd.read_csv(path).to_dict("records") if path.exists() else []


def missing(table: str, folder: Path) -> list[Row]:
    """The jobs that have no row yet."""
    done = read_rows(folder / f"{table}.csv")
    jobs = experiment(table).jobs(done)
    return [job for job in jobs if not any(job.items() <= row.items() for row in done)]


def fill(table: str, folder: Path, workers: int) -> None:
    module = experiment(table)
    # One thread for each run: the order of a sum, and so the result, depends on the threads.
    threads = 1
    if getattr(module, "ALONE", False):
        workers, threads = 1, torch.get_num_threads()
    spawn = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, spawn, torch.set_num_threads, (threads,))
    try:
        while todo := missing(table, folder):  # a finished search can call for further jobs
            print(f"{table}: {len(todo)} rows to make", flush=True)
            running = {pool.submit(module.row, **job): job for job in todo}
            for finished in as_completed(running):
                add_row(folder / f"{table}.csv", running[finished], finished.result())
                print(running[finished], flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"{table}: complete", flush=True)


def add_row(path: Path, job: Row, result: Row) -> None:
    rows = [*read_rows(path), {"format_version": FORMAT_VERSION} | job | result]
    table = pd.DataFrame(rows).sort_values(list(job))
    write_whole(path, table.to_csv(index=False, float_format="%.5g", lineterminator="\n").encode())
