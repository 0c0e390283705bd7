"""Run the cells of a grid on a Dask cluster."""

import pickle
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import partial

from gtutor.compare.grid import Grid, attempt, failed, load_once
from gtutor.compare.results_file import Cell, Result
from gtutor.datasets import Dataset
from gtutor.models.from_file import ModelFile

_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share torch's random numbers


def run_on_cluster(
    grid: Grid, cells: Sequence[Cell], budget: float, device: str, address: str
) -> Iterator[tuple[Cell, Result]]:
    """Results as they come. Dask hands a lost worker's cell to another worker."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ValueError('--scheduler needs Dask: pip install "gtutor[cluster]"') from None
    if device.partition(":")[0] not in ("auto", "cpu", "cuda", "mps"):  # only workers can try it
        raise ValueError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            f"or leave out --scheduler."
        ) from error
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker. Start one with: dask worker {address}", file=sys.stderr)
        # A table is sent once, and as a task: scattered data would be lost with its worker.
        tables = {
            name: client.submit(pickle.loads, pickle.dumps(table), pure=False)
            for name, table in grid.tables.items()
        }
        futures = {}
        for i, cell in enumerate(cells):
            job = partial(_attempt, cell, budget, device, grid.model_files.get(cell.model))
            futures[client.submit(job, tables.get(cell.dataset), pure=False, priority=-i)] = cell
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise OSError(f"The scheduler at {address} has gone. Run this again to resume.")
            try:
                result = future.result()
            except Exception as error:  # such as a cell that has killed several workers
                result = failed(error)
            yield futures.pop(future), result
            future.release()  # or Dask would compute it again if its worker were lost


def _attempt(
    cell: Cell, budget: float, device: str, model_file: ModelFile | None, table: Dataset | None
) -> Result:
    with _ONE_AT_A_TIME:
        result = attempt(cell, budget, device, table, model_file)
    if result["status"] == "unavailable":
        load_once.cache_clear()  # a worker outlives this run, and the files may yet come
    return result
