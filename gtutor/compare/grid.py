"""The grid of data sets × models × seeds, run here or on a Dask cluster."""

import contextlib
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from gtutor.compare.cell import run_cell
from gtutor.compare.results_file import Cell
from gtutor.datasets import Dataset, DataUnavailable, load
from gtutor.models import TooLarge

Result = dict[str, Any]

# The data sets of Wu et al. (2023), and the stand-ins that the shipped table has for three.
PAPER = ["mutag", "cox2_md", "proteins", "nci1", "molhiv"]
PAPER += ["zinc", "cora", "citeseer", "lastfm_asia", "pubmed"]
STAND_INS = ["zinc_12k", "lastfm_asia_structure", "pubmed_structure"]
_ONE_AT_A_TIME = threading.Lock()  # a worker's threads share torch's random numbers


@lru_cache(maxsize=1)  # the cells come data set by data set
def _load(name: str) -> Dataset | None:
    with contextlib.suppress(DataUnavailable):
        return load(name)
    return None


def attempt(cell: Cell, budget: float, device: str) -> Result:
    """A cell's result, or its `status` and `reason` if it has none."""
    try:
        if (dataset := _load(cell.dataset)) is None:
            reason = (
                f"Its files are missing or damaged. Run `gtutor train {cell.dataset}` for help."
            )
            return {"status": "unavailable", "reason": reason}
        return run_cell(dataset, cell.model, cell.seed, budget=budget, device=device) | {
            "status": "ok"
        }
    except TooLarge as error:
        return {"status": "refused", "reason": str(error)}
    except Exception as error:  # one bad cell must not stop the rest
        return _failed(error)


def _failed(error: BaseException) -> Result:
    return {"status": "failed", "reason": " ".join(f"{type(error).__name__}: {error}".split())}


def run_here(cells: Sequence[Cell], budget: float, device: str) -> Iterator[tuple[Cell, Result]]:
    _load.cache_clear()
    for cell in cells:
        yield cell, attempt(cell, budget, device)


def run_on_cluster(
    cells: Sequence[Cell], budget: float, device: str, address: str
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
        futures = {
            client.submit(_attempt_remotely, cell, budget, device, pure=False, priority=-i): cell
            for i, cell in enumerate(cells)
        }
        for future in as_completed(futures, loop=client.loop):
            if future.cancelled():
                raise OSError(f"The scheduler at {address} has gone. Run this again to resume.")
            try:
                result = future.result()
            except Exception as error:  # such as a cell that has killed several workers
                result = _failed(error)
            yield futures.pop(future), result
            future.release()  # or Dask would compute it again if its worker were lost


def _attempt_remotely(cell: Cell, budget: float, device: str) -> Result:
    with _ONE_AT_A_TIME:
        result = attempt(cell, budget, device)
    if result["status"] == "unavailable":
        _load.cache_clear()  # a worker outlives this run, and the files may have come by the next
    return result
