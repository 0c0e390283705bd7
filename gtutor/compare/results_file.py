"""The file that `gtutor compare` writes: a row for each cell, replaced whole after each result."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gtutor.core.digits import readable
from gtutor.core.files import locked, set_aside, write_whole

FORMAT_VERSION = 2
# Version 2 came with other defaults for these models, and another recipe for these node tasks.
CHANGED = {"sat", "lsat", "lsat-subgraph", "sapdgt", "sapdgt-softmin", "gps", "gps-no-gnn", "gine"}
CHANGED |= {"grit", "exphormer", "sgformer", "gt-distilled", "gt+forest", "cora", "citeseer"}
CHANGED |= {"pubmed", "lastfm_asia", "lastfm_asia_structure", "minesweeper", "tolokers"}

COLUMNS = ["dataset", "model", "seed", "metric", "valid", "test", "seconds", "status"]
COLUMNS += ["reason", "trivial", "cpu_seconds", "parameters", "steps", "budget", "device"]
COLUMNS += ["format_version"]
OWN = "fingerprint"  # a column only if some cell has a table or a model file of the user's own

Result = dict[str, Any]  # what `run_cell` gives, and a `status`; or a `status` and a `reason`


class Cell(NamedTuple):
    dataset: str
    model: str
    seed: int


class ResultsFile:
    """Keeps every row and column that is already in the file, unless a cell is run again."""

    def __init__(
        self, path: Path, budget: float, fingerprints: Mapping[Cell, str] | None = None
    ) -> None:
        if not path.parent.is_dir() or path.is_dir():
            raise ValueError(f"Cannot write {path}. Give a file name in a folder that exists.")
        self.path = path.resolve()
        self.budget = budget
        self.fingerprints = fingerprints or {}
        self.columns = COLUMNS
        self.rows: dict[Cell, dict[str, str]] = {}
        self._read()

    def is_done(self, cell: Cell) -> bool:
        row = self.rows.get(cell, {})
        return row.get("status") == "ok" and not self._is_outdated(cell)

    def _is_outdated(self, cell: Cell) -> bool:
        row = self.rows.get(cell, {})
        now = self.fingerprints.get(cell, "")
        return row.get("status") == "ok" and bool(now) and row.get(OWN) != now

    def keep_outdated(self, wanted: Sequence[Cell]) -> Path | None:
        """Move results that new ones could not be compared with to a copy, and give its path.

        They are those of an earlier model file or table, or of what an earlier gtutor trained.
        """
        with locked(self.path):
            self._read()
            return self._keep_outdated(wanted)

    def _keep_outdated(self, wanted: Sequence[Cell]) -> Path | None:
        outdated = [cell for cell in self.rows if self._is_outdated(cell)]
        growing = {cell.dataset for cell in wanted if not self.is_done(cell)}
        for cell in filter(self.is_done, wanted):
            earlier = float(self.rows[cell]["format_version"]) < FORMAT_VERSION
            if earlier and cell.dataset in growing and {cell.dataset, cell.model} & CHANGED:
                outdated.append(cell)
        if not outdated:
            return None
        copy = set_aside(self.path)
        # Other seeds go too, or a mean over the seeds would mix two models.
        old = {(cell.dataset, cell.model, self.rows[cell].get(OWN)) for cell in outdated}
        self.rows = {
            cell: row
            for cell, row in self.rows.items()
            if (cell.dataset, cell.model, row.get(OWN)) not in old
        }
        self._write()
        return copy

    def add(self, cell: Cell, result: Result) -> None:
        with locked(self.path):  # another run may be filling in other cells
            self._read()
            self._add(cell, result)

    def _add(self, cell: Cell, result: Result) -> None:
        if self.is_done(cell) and result["status"] != "ok":
            return
        new = (
            cell._asdict()
            | result
            | {"budget": repr(self.budget), "format_version": FORMAT_VERSION}
        )
        if self.fingerprints.get(cell):
            new[OWN] = self.fingerprints[cell]
            self.columns = list(dict.fromkeys([*self.columns, OWN]))
        row = self.rows.get(cell, {}) | dict.fromkeys(COLUMNS, "")
        self.rows[cell] = row | {
            k: readable(x, 4) if isinstance(x, float) else str(x) for k, x in new.items()
        }
        self._write()

    def _write(self) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, self.columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(self.rows[key] for key in sorted(self.rows))
        write_whole(self.path, text.getvalue().encode())

    def _read(self) -> None:
        if not self.path.exists() or not (content := self.path.read_bytes()).strip():
            return
        try:
            text = content.decode("utf-8-sig")
            table = csv.DictReader(io.StringIO(text, newline=""))
            if absent := [name for name in COLUMNS if name not in (table.fieldnames or ())]:
                raise ValueError(f"it has no column {absent[0]!r} among commas")
            self.columns = list(table.fieldnames or ())
            if len(set(self.columns)) < len(self.columns):
                raise ValueError("two of its columns have the same name, or none")
            rows = [(table.line_num, row) for row in table if any(row.values())]
            if rows and not text.endswith("\n") and not rows[-1][1]["format_version"]:
                rows.pop()  # a copy that was cut off in its last line
            found = dict(self._checked(line, row) for line, row in rows)
            if len(found) < len(rows):
                raise ValueError("two of its rows are about the same cell")
        except (ValueError, csv.Error) as error:
            raise ValueError(
                f"Cannot add to {self.path}: {error}. It is unchanged. Mend it, or choose "
                f"another --out."
            ) from error
        self.rows |= found

    def _checked(self, line: int, row: dict[str, str]) -> tuple[Cell, dict[str, str]]:
        if None in row or None in row.values():
            raise ValueError(f"line {line} does not have {len(self.columns)} fields")
        try:
            version, budget, seed = (float(row[x]) for x in ("format_version", "budget", "seed"))
        except ValueError:
            raise ValueError(f"line {line} lacks a number for seed, budget or version") from None
        if version > FORMAT_VERSION:
            raise ValueError("a newer gtutor wrote it")
        if budget != self.budget:
            raise ValueError(f"its cells have --budget {budget:g}, not {self.budget:g}")
        return Cell(row["dataset"].strip(), row["model"].strip(), int(seed)), row
