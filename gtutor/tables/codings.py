"""From a column of a table of nodes, with numbers or categories and with gaps, to features."""

import contextlib
import re
from collections import Counter
from unicodedata import normalize

import numpy as np
import torch
from torch import Tensor

from gtutor.datasets.reading.labels import class_key
from gtutor.datasets.reading.numbers import MISSING, Column, Style, is_amount, read_numbers
from gtutor.datasets.values import mean_and_std
from gtutor.task import Coding

MOST_CATEGORIES = 100  # of a column, the commonest
SAMPLE = 2_000  # cells


def numbers_in(column: Column, style: Style) -> np.ndarray:
    """[rows], with NaN at a gap."""
    rows = [i for i, cell in enumerate(column.cells) if cell.casefold() not in MISSING]
    cells = [column.cells[i] for i in rows]
    values = np.full(len(column.cells), np.nan)
    # Numbers as a program writes them mean what they mean to `read_numbers`, which is far slower.
    text = " ".join(cells)
    sure = style.likely_decimal == "." or "." not in text or re.search(r"\.(?!\d{3}\b)", text)
    if sure and style.decimal != "," and re.fullmatch(r"[-+0-9.eE ]*", text):
        with contextlib.suppress(ValueError):
            values[rows] = np.array(cells, dtype=float)
            if not (np.abs(values) >= 1e15).any():
                return values
    numbers = read_numbers(column, dict(zip(rows, cells, strict=True)), style)
    values[rows] = [numbers.get(i, np.nan) for i in rows]
    return values


def coded(name: str, column: Column, style: Style) -> tuple[Coding, Tensor] | None:
    """How to read this column, and its features. None if it has no amounts and no repeats."""
    filled = list(filter(None, column.cells))
    some = [x for x in filled[:: 1 + len(filled) // SAMPLE] if x.casefold() not in MISSING]
    codes = any(re.fullmatch(r"0\d+", cell) for cell in some)  # such as postcodes
    if not codes and 2 * sum(map(is_amount, some)) > len(some):
        values = torch.from_numpy(numbers_in(column, style))
        known = values[~values.isnan()]
        mean, std = mean_and_std(known[:, None])
        if ((known == 0) | (known == 1)).all():  # standardised, a rare 1 would be huge
            mean, std = torch.zeros(1), torch.ones(1)
        coding = Coding(name, (), float(mean), float(std), gaps=len(known) < len(values))
        return coding, _standardised(values, coding)
    counts: Counter[str] = Counter()
    for cell, count in Counter(filled).items():
        counts[_category(cell)] += count
    common = [key for key, count in counts.most_common(MOST_CATEGORIES) if count > 1]
    if not common or len(counts) > max(MOST_CATEGORIES, len(filled) / 2):
        return None
    coding = Coding(name, tuple(sorted(common)))
    return coding, features_by(coding, column, style)


def features_by(coding: Coding, column: Column, style: Style) -> Tensor:
    """[rows, features]. An empty cell, or a category that the coding lacks, gets all zeros."""
    if not coding.categories:
        return _standardised(torch.from_numpy(numbers_in(column, style)), coding)
    number = {key: i for i, key in enumerate(coding.categories)}
    of_cell = {cell: number.get(_category(cell), -1) for cell in set(column.cells)}
    found = torch.tensor([of_cell[cell] for cell in column.cells])
    return (found[:, None] == torch.arange(len(number))).float()


def _category(cell: str) -> str:
    return class_key(normalize("NFKC", cell)).removesuffix(".")


def _standardised(values: Tensor, coding: Coding) -> Tensor:
    x = ((values - coding.mean) / coding.std).nan_to_num(0.0).float()
    return torch.stack([x, values.isnan().float()], dim=1) if coding.gaps else x[:, None]
