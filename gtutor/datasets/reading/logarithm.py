"""Whether a column's numbers have a logarithm, and whether one would suit them."""

import math
from collections.abc import Sequence

import numpy as np

from gtutor.datasets.reading.numbers import list_lines

WIDE = 100  # the ratio of large values to small ones, above which the large would decide the loss
SMALLEST = 1e-30  # that a float32 holds safely


def check_positive(
    where: str, lines: Sequence[int], values: list[float], censored: str | None
) -> tuple[list[float], list[str]]:
    """The values and notes. With `censored`, those that have no logarithm become gaps."""
    bad = [line for line, value in zip(lines, values, strict=True) if value < SMALLEST]
    if not bad:
        return values, []
    if not censored:
        raise ValueError(
            f"{where} is 0 or less on {list_lines(bad)}, and has no logarithm there. If it is a "
            f"logarithm already, leave out --log. Or treat those cells as gaps with --censored "
            f"missing (log= and censored= in Python)."
        )
    note = f"{where} has no logarithm on {list_lines(bad)}."
    return [math.nan if value < SMALLEST else value for value in values], [note]


def suggest_logarithm(where: str, values: list[float]) -> list[str]:
    known = [value for value in values if not math.isnan(value)]
    if len(known) < 10 or min(known) <= 0:
        return []
    low, high = np.quantile(known, [0.05, 0.95])
    if high < WIDE * low and max(known) < WIDE * np.median(known):
        return []
    return [
        f"{where} runs from {min(known):.3g} to {max(known):.3g}, so its largest values would "
        f"decide the loss. A logarithm suits such values: give --log (log=True in Python)."
    ]
