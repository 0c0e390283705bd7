"""Someone's table, with a model's predictions beside each row."""

import re
from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from gtutor import chemistry
from gtutor.datasets.molecules import molecule_features, pack
from gtutor.models import Network, TooLarge
from gtutor.tables.columns import read_table
from gtutor.task import Task
from gtutor.training.inference import predict

REASON = "reason"
CHUNK = 2_000  # molecules at a time


def predict_table(
    model: Network, path: Path, smiles: str | None, encoding: str | None = None
) -> Iterator[list[str]]:
    """The header, and then every row in order. The last cell says why a row has no prediction."""
    if model.features != molecule_features() or model.task.level != "graph":
        raise ValueError(
            f"This model takes {model.features.featuriser} features, not SMILES. Use one that was "
            f"trained on molecules, as `gtutor train FILE --out MODEL` makes it."
        )
    table = read_table(path, smiles, encoding)
    width = max(len(table.header), max(len(row.cells) for row in table.rows))
    while width > len(table.header) and not any(any(r.cells[width - 1 :]) for r in table.rows):
        width -= 1
    header = [name or f"column {i}" for i, name in enumerate(_padded(table.header, width), 1)]
    new = [*_columns(model.task), REASON]
    for name in new:
        while name.casefold() in map(str.casefold, header):
            name = f"new {name}"
        header.append(name)
    yield header
    for start in range(0, len(table.rows), CHUNK):
        rows = table.rows[start : start + CHUNK]
        results = _predictions(model, [row.cells[table.smiles] for row in rows])
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, str):
                cells = [*[""] * (len(new) - 1), result]
            else:
                cells = [*_cells(model.task, result), ""]
            yield _padded(row.cells, width) + cells


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]


def _class_names(task: Task) -> list[str]:
    return list(task.class_names or map(str, range(task.classes)))


def _columns(task: Task) -> list[str]:
    if task.kind == "multiclass":
        return ["prediction", *(f"probability of {name}" for name in _class_names(task))]
    if task.class_names:
        return [f"prediction: probability of {task.class_names[1]}"]
    return [f"prediction: {name}" for name in task.targets] if task.targets[1:] else ["prediction"]


def _cells(task: Task, values: Tensor) -> list[str]:
    numbers = [f"{value:.7g}" for value in values.tolist()]
    return [_class_names(task)[values.argmax()], *numbers] if task.kind == "multiclass" else numbers


def _predictions(model: Network, texts: list[str]) -> list[Tensor | str]:
    results: dict[int, Tensor | str] = {}
    arrays = {}
    for i, text in enumerate(texts):
        try:
            arrays[i] = chemistry.to_arrays(text, chemistry.MAX_ATOMS)
        except ValueError as error:
            results[i] = str(error)
    waiting = [list(arrays)] if arrays else []
    while waiting:
        ids = waiting.pop()
        try:
            for i, values in zip(ids, predict(model, pack([arrays[i] for i in ids])), strict=True):
                results[i] = values if values.isfinite().all() else "The model gives no number."
        except TooLarge as error:  # halve the batch, until the molecule to blame is alone
            if len(ids) == 1:
                results[ids[0]] = str(error)
            else:
                waiting += [ids[::2], ids[1::2]]
    return [results[i] for i in range(len(texts))]


def check_output(path: Path, source: Path) -> None:
    """Only earlier predictions may be replaced."""
    if not path.parent.is_dir() or path.is_dir():
        raise ValueError(f"Cannot write {path}: give a file name, in a folder that exists.")
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            header = file.readline(1_000_000).strip()
        ours = re.search(rb',"?(new )*prediction(: .*|,.*)?,(new )*reason$', header)
        if path.samefile(source) or not ours:
            raise ValueError(f"{path} exists and is no earlier output. Choose another --out.")
