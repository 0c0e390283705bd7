"""From someone's labels, in a list, an array or a tensor, to a Task and a table of floats."""

from typing import Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gtutor.datasets.reading.labels import class_key, too_rare, yes_last
from gtutor.datasets.values import class_numbers, class_texts, is_gap, unboxed
from gtutor.task import USUAL_METRIC, Kind, Task

MAX_CLASSES = 1_000


class Targets(NamedTuple):
    labels: Tensor  # [examples, targets]
    task: Task
    notes: tuple[str, ...]


def as_table(labels: Tensor | ArrayLike) -> np.ndarray:
    """[examples, targets], of numbers or of Python objects. Tensors in a list are joined."""
    if isinstance(labels, list | tuple):
        rows = [x.detach().cpu().numpy() if isinstance(x, Tensor) else x for x in labels]
        table = np.array([unboxed(row) for row in rows], dtype=object)
    elif isinstance(labels, Tensor):
        table = labels.detach().cpu().numpy()
    else:
        table = np.asarray(labels)
    if table.ndim == 3 and table.shape[1] == 1:  # each graph's labels came as one row
        table = table[:, 0]
    if table.ndim not in (1, 2) or not table.size or isinstance(table.flat[0], list | np.ndarray):
        raise ValueError(
            "labels must have one entry, or one row of equal length, for each graph or each node."
        )
    return table.reshape(len(table), -1)


def read_targets(table: np.ndarray, level: Literal["graph", "node"], kind: Kind | None) -> Targets:
    if kind is not None and kind not in USUAL_METRIC:
        raise ValueError(f"kind must be {' or '.join(map(repr, USUAL_METRIC))}, not {kind!r}.")
    cells = table.flatten().tolist()
    known = [cell for cell in cells if not is_gap(cell)]
    if not known:
        raise ValueError("Every label is missing.")
    if any(isinstance(cell, str) for cell in known):
        if kind == "regression":
            raise ValueError("A regression needs numbers, but the labels are text. Convert them.")
        texts = class_texts(cells)
        names = sorted({text for text in texts if text}, key=class_key)
        if len(names) == 2:
            names.sort(key=lambda name: yes_last(class_key(name)))
        if kind is None and len(names) > max(2, len(known) / 2):
            raise ValueError(
                f"The labels are text, such as {names[0]!r:.40}, and few of them repeat. If they "
                f'are amounts, convert them to floats. If they are classes, give kind="multiclass".'
            )
        if kind != "multiclass" and (rare := too_rare(list(filter(None, texts)))):
            places = [i for i, text in enumerate(texts) if text == rare[0]]
            raise ValueError(
                f"Only the labels at {places} are {rare[0]!r:.40}, too few for a class that can be "
                f'scored. Mend their spelling, make them None, or give kind="multiclass".'
            )
        return _classes(texts, names, table, level, kind)

    numbers = np.array([np.nan if is_gap(cell) else cell for cell in cells], dtype=float)
    if not (np.abs(numbers[~np.isnan(numbers)]) < 1e15).all():  # a square must fit into a float32
        raise ValueError("Some labels are infinite or beyond 1e15. Use NaN for a missing one.")
    levels = sorted(set(map(float, known)))
    whole = all(x.is_integer() for x in levels)
    notes: tuple[str, ...] = ()
    if kind is None:
        # Floats are amounts, unless they had to be floats to hold a NaN.
        counted = not isinstance(known[0], float) or len(known) < len(cells)
        if set(levels) <= {0, 1}:
            kind = "binary"
        elif whole and counted and table.shape[1] == 1 and _like_classes(levels, len(known)):
            kind = "binary" if len(levels) == 2 else "multiclass"
            notes = (
                'The labels are read as classes. If they are amounts, give kind="regression".',
            )
        else:
            kind = "regression"
            if whole:
                notes = ('The labels are read as amounts. For classes, give kind="multiclass".',)
    if kind == "regression" or (kind == "binary" and set(levels) <= {0, 1}):
        targets = tuple(f"y{i}" for i in range(table.shape[1])) if table.shape[1] > 1 else ("y",)
        labels = torch.from_numpy(numbers).float().view(table.shape)
        return Targets(labels, Task(level, kind, targets, USUAL_METRIC[kind]), notes)

    if not whole:
        raise ValueError(
            'Classes must be whole numbers or text. For amounts, give kind="regression".'
        )
    if kind == "multiclass" and levels[0] == 0 and levels[-1] < MAX_CLASSES:
        levels = [float(x) for x in range(int(levels[-1]) + 1)]  # so that class c is column c
    texts = [None if np.isnan(x) else str(int(x)) for x in numbers]
    found = _classes(texts, [str(int(x)) for x in levels], table, level, kind)
    return found._replace(notes=notes + found.notes)


def _like_classes(levels: list[float], count: int) -> bool:
    """Whole numbers that start near 0, leave few holes, and come again and again."""
    span = levels[-1] - levels[0] + 1
    return levels[0] in (-1, 0, 1) and span <= 2 * len(levels) <= count and span <= 200


def _classes(
    texts: list[str | None],
    names: list[str],
    table: np.ndarray,
    level: Literal["graph", "node"],
    kind: Kind | None,
) -> Targets:
    kind = kind or ("binary" if len(names) == 2 else "multiclass")
    if table.shape[1] > 1:
        raise ValueError("Several columns of labels must all hold 0 and 1, or all be amounts.")
    if not 2 <= len(names) <= (2 if kind == "binary" else MAX_CLASSES):
        raise ValueError(
            f"The labels have {len(names):,} different values, which is no {kind} task. Check "
            f"them, or give another kind."
        )
    count = len(names) if kind == "multiclass" else 0
    task = Task(level, kind, ("y",), USUAL_METRIC[kind], count, tuple(names))
    notes = (f"{names[0]!r} is 0, and {names[1]!r} is 1.",) if kind == "binary" else ()
    return Targets(class_numbers(texts, names)[:, None], task, notes)
