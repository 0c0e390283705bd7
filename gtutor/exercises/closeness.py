"""When two results count as equal."""

import torch
from torch import Tensor


def close(a: Tensor, b: Tensor) -> Tensor:
    """Which entries are equal, but for rounding."""
    return torch.isclose(a.double(), b.double(), rtol=1e-4, atol=1e-4, equal_nan=True)
