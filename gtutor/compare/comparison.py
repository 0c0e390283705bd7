"""What `gtutor compare` does: run the cells of a grid that its file lacks, and save each."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from gtutor.compare.cluster import run_on_cluster
from gtutor.compare.grid import Grid, run_here
from gtutor.compare.results_file import ResultsFile
from gtutor.core.digits import readable
from gtutor.training.budget import check_budget
from gtutor.training.loop import choose_device


def fill_in(
    grid: Grid,
    out: Path,
    *,
    budget: float,
    device: str,
    scheduler: str | None,
    say: Callable[[str], None],
) -> Counter[str]:
    """Gives the number of the grid's cells that have each status."""
    check_budget(budget)
    if not scheduler:
        choose_device(device)
    file = ResultsFile(out, budget, grid.fingerprints())
    if copy := file.keep_outdated(grid.cells):
        say(f"A model or its data has changed. The earlier results are kept in {copy}.")
    todo = [cell for cell in grid.cells if not file.is_done(cell)]
    if scheduler:
        results = run_on_cluster(grid, todo, budget, device, scheduler)
    else:
        results = run_here(grid, todo, budget, device)

    say(f"{len(todo)} of {len(grid.cells)} cells to run")
    for number, (cell, result) in enumerate(results, 1):
        file.add(cell, result)
        if result["status"] == "ok":
            outcome = f"validation {readable(result['valid'])}, {result['seconds']:.0f} s"
        else:
            outcome = f"{result['status']}. {result['reason']}"
        say(f"{number}/{len(todo)} {cell.model} on {cell.dataset}, seed {cell.seed}: {outcome}")
    return Counter(file.rows[cell]["status"] for cell in grid.cells)
