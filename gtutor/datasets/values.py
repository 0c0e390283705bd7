"""Someone's own values, as Python, numpy and pandas hold them: gaps, classes and scales."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from gtutor.datasets.reading.labels import class_key, gaps_among

MANY_COLUMNS = 100  # beyond this, and beyond the number of labels, numbers may be taken as words


def unboxed(value: object) -> object:
    """A number that numpy or torch holds, as Python's own. A float32 keeps its short spelling."""
    if isinstance(value, Tensor):
        value = value.detach().cpu().numpy()
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.flat[0]
    if isinstance(value, np.floating):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def is_gap(value: object) -> bool:
    """None, NaN, pandas's NA and NaT, and text with nothing in it."""
    return not value.strip() if isinstance(value, str) else pd.isna(value) is True


def class_texts(values: Sequence[object]) -> list[str | None]:
    """Each value's class, or None for a gap. Equal numbers, such as 1 and 1.0, are one class."""
    values = [unboxed(value) for value in values]
    spellings: dict[object, str] = {}
    for value in sorted((v for v in values if isinstance(v, Real)), key=lambda v: len(str(v))):
        spellings.setdefault(value, str(value))
    texts = [spellings[v] if isinstance(v, Real) else str(v).strip() for v in values]
    known = [text for text, value in zip(texts, values, strict=True) if not is_gap(value)]
    gaps = gaps_among(known) - {"none"}  # text means what it would in a file
    first = {class_key(text): text for text in reversed(texts)}
    keys = map(class_key, texts)
    return [None if is_gap(v) or k in gaps else first[k] for v, k in zip(values, keys, strict=True)]


def class_numbers(texts: Sequence[str | None], names: Sequence[str]) -> Tensor:
    number = {name: float(i) for i, name in enumerate(names)}
    return torch.tensor([torch.nan if text is None else number[text] for text in texts])


def mean_and_std(numbers: Tensor) -> tuple[Tensor, Tensor]:
    """Of each column, in float64. A constant column gets itself and 1, so that it becomes 0."""
    numbers = numbers.double()
    if len(numbers) < 2:
        return numbers.sum(0), numbers.new_ones(numbers.shape[1])
    spread = numbers.amax(0) - numbers.amin(0)
    constant = spread <= 1e-15 * numbers.abs().amax(0)  # but for rounding, as 0.1 + 0.2 and 0.3
    return numbers.mean(0).where(~constant, numbers[0]), numbers.std(0).where(~constant, 1.0)
