"""Dropout that need not toss a coin for every entry."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from gtutor.ops.checks import is_transformed

TOSSES = 2**21  # 8 MB


class QuickDropout(nn.Dropout):
    """On a CPU, drawing `nn.Dropout`'s masks can take a third of a training step.

    So one long row of coins is tossed once, and a mask is a stretch of it from a random start.

    >>> out = QuickDropout(0.75)(torch.ones(100, 100))
    >>> out.unique().tolist(), round(out.mean().item())
    ([0.0, 4.0], 1)
    """

    def forward(self, input: Tensor) -> Tensor:
        count = input.numel()
        ordinary = input.is_cpu and input.dtype == torch.float32 and not is_transformed()
        if not self.training or not 0 < self.p < 1 or not ordinary or count > TOSSES // 2:
            return super().forward(input)
        start = int(torch.randint(TOSSES - count, (), device="cpu"))
        return input * _coins(self.p)[start : start + count].view(input.shape)


@lru_cache(maxsize=4)
@torch.inference_mode(False)
def _coins(p: float) -> Tensor:
    """Each is 0 with the chance p, and otherwise 1 / (1 - p)."""
    generator = torch.Generator().manual_seed(0)
    draws = torch.rand(TOSSES, generator=generator, dtype=torch.float32, device="cpu")
    return (draws >= p).float() / (1 - p)
