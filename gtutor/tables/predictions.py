"""Someone's table, with a model's predictions beside each row. It is read piece by piece."""

import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import cast

from torch import Tensor
from torch.nn import Linear

from gtutor.datasets.molecules import molecule_features, read_smiles
from gtutor.datasets.reading.columns import Table, read_table
from gtutor.datasets.reading.files import Row
from gtutor.datasets.reading.header import is_smiles
from gtutor.graph import Graph
from gtutor.models import Network, TooLarge
from gtutor.task import Task
from gtutor.training.inference import embed, predict
from gtutor.training.similarity import Neighbours

PIECE = 2_000  # rows at a time
SHIFTED = "The row has too many cells, so its SMILES is not in its column. Put its name in quotes."


class Outputs:
    """A model's predictions, as the columns of a table."""

    def __init__(self, model: Network) -> None:
        self.model = model

    def compute(self, graph: Graph) -> Tensor:
        return predict(self.model, graph)

    def columns(self) -> list[str]:
        task = self.model.task
        if task.kind == "multiclass":
            return ["prediction", *(f"probability of {name}" for name in _class_names(task))]
        if task.class_names:
            return [f"prediction: probability of {task.class_names[1]}"]
        if len(task.targets) == 1:
            return ["prediction"]
        named = zip_longest(task.targets, self.model.reading.ones if self.model.reading else ())
        return [f"prediction: {y}" + (f", probability of {one}" if one else "") for y, one in named]

    def cells(self, values: Tensor) -> list[str]:
        task = self.model.task
        likeliest = [_class_names(task)[values.argmax()]] if task.kind == "multiclass" else []
        return likeliest + _digits(values)


class Embeddings(Outputs):
    """The same, with the model's vector for each example in place of its prediction."""

    def compute(self, graph: Graph) -> Tensor:
        return embed(self.model, graph)

    def columns(self) -> list[str]:
        return [f"embedding {i}" for i in range(cast(Linear, self.model.head[-1]).in_features)]

    def cells(self, values: Tensor) -> list[str]:
        return _digits(values)


class Predictions:
    """The header, and then every row in order. One that has no prediction has a reason."""

    def __init__(
        self,
        outputs: Outputs,
        path: Path,
        smiles: str | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> None:
        model = outputs.model
        if model.features != molecule_features() or model.task.level != "graph":
            raise ValueError(
                f"This model takes {model.features.featuriser} features, not SMILES. Use one that "
                f"was trained on molecules, as `gtutor train FILE --out MODEL` makes it."
            )
        self.outputs = outputs
        self.table = read_table(path, smiles, encoding, sheet)
        self.strip_salts = bool(model.reading and model.reading.strip_salts)
        self.neighbours = None if model.fingerprints is None else Neighbours(model)
        self.made = 0
        self.failed = 0

    def __iter__(self) -> Iterator[list[str]]:
        width = self.table.widest
        added = [*self.outputs.columns(), "reason", *["similarity"] * bool(self.neighbours)]
        yield beside(_padded(self.table.header, width), added)
        rows = self.table.rows()
        while piece := list(islice(rows, PIECE)):
            for row, added in zip(piece, self._added_cells(piece), strict=True):
                yield _padded(row.cells, width) + added

    def _added_cells(self, rows: list[Row]) -> Iterator[list[str]]:
        molecules = read_smiles([row.cells[self.table.smiles] for row in rows], self.strip_salts)
        results: dict[int, Tensor | str] = dict(molecules.faults)
        if molecules.places:
            results |= zip(molecules.places, self._results(molecules.graph()), strict=True)
        smiles = dict(zip(molecules.places, molecules.smiles, strict=True))
        for i, row in enumerate(rows):
            result = _fault(self.table, row) or results[i]
            if isinstance(result, str):
                self.failed += 1
                yield [""] * len(self.outputs.columns()) + [result] + [""] * bool(self.neighbours)
            else:
                self.made += 1
                near = [f"{self.neighbours.similarity(smiles[i]):.3f}"] if self.neighbours else []
                yield [*self.outputs.cells(result), "", *near]

    def _results(self, graph: Graph) -> list[Tensor | str]:
        try:
            rows = self.outputs.compute(graph)
        except TooLarge as error:  # halve the batch, until the molecule to blame is alone
            count = graph.num_graphs
            if count == 1:
                return [str(error)]
            halves = graph.select(range(count // 2)), graph.select(range(count // 2, count))
            return [result for half in halves for result in self._results(half)]
        return [row if row.isfinite().all() else "The model gives no number." for row in rows]


def beside(own: list[str], added: list[str]) -> list[str]:
    """A header with a name for each column, and no added name that it has already."""
    header = [name or f"column {i}" for i, name in enumerate(own, 1)]
    for name in added:
        while name.casefold() in map(str.casefold, header):
            name = f"new {name}"
        header.append(name)
    return header


def _digits(values: Tensor) -> list[str]:
    return [f"{value:.7g}" for value in values.tolist()]


def _fault(table: Table, row: Row) -> str:
    if table.smiles == 0:
        return row.fault
    extra = max(0, len(row.cells) - table.width)  # the name N,N,N-trimethyl... would give ammonia
    pushed = row.cells[table.smiles + 1 : table.smiles + 1 + extra]
    return SHIFTED if any(len(cell) > 1 and is_smiles(cell) for cell in pushed) else ""


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _class_names(task: Task) -> list[str]:
    return list(task.class_names or map(str, range(task.classes)))


def check_output(path: Path, *sources: Path | None) -> None:
    """Only earlier results may be set aside for new ones."""
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"Cannot write {path}: give a file name, in a folder that exists.")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            header = file.readline(1_000_000).strip()
        ours = rb'[,;]"?(new )*(prediction|embedding).*[,;](new )*reason'
        is_input = any(source and source.exists() and path.samefile(source) for source in sources)
        if is_input or not re.search(ours, header):
            raise ValueError(f"{path} exists and is no earlier output. Choose another --out.")
