"""The grid of data sets × models × seeds: which cells there are, and how one is attempted."""

import contextlib
import hashlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from gtutor.compare.results_file import Cell, Result
from gtutor.datasets import Dataset, DataUnavailable, load
from gtutor.datasets.catalogue import canonical
from gtutor.models import TooLarge, register_model
from gtutor.models.from_file import ModelFile, blame, resolve_model
from gtutor.training.budget import run_cell

# The data sets of Wu et al. (2023).
PAPER = ["mutag", "cox2_md", "proteins", "nci1", "molhiv"]
PAPER += ["zinc_subset", "cora", "citeseer", "lastfm_asia", "pubmed"]
# Its models and baselines, and those of the lessons before it.
COMPARED = ["gt", "gt-reference", "sat", "lsat", "lsat-subgraph", "graphormer", "sapdgt"]
COMPARED += ["sapdgt-softmin", "gps", "gps-no-gnn", "gkat", "dgt", "gcn"]


@dataclass(frozen=True)
class Grid:
    """The cells, and by name whatever is the user's own, which no other computer has."""

    cells: list[Cell]
    tables: dict[str, Dataset]
    model_files: dict[str, ModelFile]

    def fingerprints(self) -> dict[Cell, str]:
        """For each cell, what changes when its table or its model's file does; or ""."""
        tables = {name: _digest(table) for name, table in self.tables.items()}
        files = {name: file.digest_with_imports() for name, file in self.model_files.items()}
        found = {}
        for cell in self.cells:
            own = tables.get(cell.dataset, "") + files.get(cell.model, "")
            # The letter keeps a spreadsheet from taking it for a number.
            found[cell] = own and f"h{hashlib.sha256(own.encode()).hexdigest()[:12]}"
        return found


def plan(datasets: Sequence[str | Dataset], models: Sequence[str], seeds: int) -> Grid:
    """With no data sets it takes the paper's, and with no models `COMPARED`."""
    names = []
    tables: dict[str, Dataset] = {}
    for dataset in datasets or PAPER:
        names.append(canonical(dataset) if isinstance(dataset, str) else dataset.name)
        if isinstance(dataset, Dataset) and tables.setdefault(dataset.name, dataset) is not dataset:
            raise ValueError(f"Two tables are called {dataset.name}. Rename one.")
    resolved = [resolve_model(text) for text in models or COMPARED]
    files: dict[str, ModelFile] = {}
    for name, file in resolved:
        if file and files.setdefault(name, file) != file:
            raise ValueError(f"Two files have a class {name}, so their rows would mix. Rename one.")
    cells = [Cell(*each) for each in product(names, dict(resolved), range(seeds))]
    return Grid(list(dict.fromkeys(cells)), tables, files)


def _digest(table: Dataset) -> str:
    digest = hashlib.sha256(repr((table.smiles, table.task)).encode())
    for tensor in (table.labels.nan_to_num(1e30), *table.split.values()):
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


@lru_cache(maxsize=1)  # the cells come data set by data set
def load_once(name: str) -> Dataset | None:
    with contextlib.suppress(DataUnavailable):
        return load(name)
    return None


def attempt(
    cell: Cell, budget: float, device: str, table: Dataset | None, model_file: ModelFile | None
) -> Result:
    """A cell's result, or its `status` and `reason` if it has none."""
    try:
        dataset = load_once(cell.dataset) if table is None else table
        if dataset is None:
            reason = (
                f"Its files are missing or damaged. Run `gtutor train {cell.dataset}` for help."
            )
            return {"status": "unavailable", "reason": reason}
        if model_file:
            register_model(cell.model, model_file.find_class(cell.model))
        with contextlib.redirect_stdout(sys.stderr):  # a model of one's own may print
            result = run_cell(dataset, cell.model, cell.seed, budget=budget, device=device)
        return result | {"status": "ok"}
    except TooLarge as error:
        return {"status": "refused", "reason": str(error)}
    except Exception as error:  # one bad cell must not stop the rest
        return failed(error)


def failed(error: BaseException) -> Result:
    reason = blame(error) or f"{type(error).__name__}: {error}"
    return {"status": "failed", "reason": " ".join(reason.split())}


def run_here(
    grid: Grid, cells: Iterable[Cell], budget: float, device: str
) -> Iterator[tuple[Cell, Result]]:
    load_once.cache_clear()
    for cell in cells:
        own = grid.tables.get(cell.dataset), grid.model_files.get(cell.model)
        yield cell, attempt(cell, budget, device, *own)
