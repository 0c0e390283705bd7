"""The optimisers that a `Recipe` asks for: Adam, and Muon for the hidden layers if it says so."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import OneCycleLR

from gtutor.training.recipe import Recipe

HIDDEN = 32  # a linear layer with at least so many inputs and outputs counts as a hidden one
MOMENTUM = 0.95


def orthogonalised(x: Tensor) -> Tensor:
    """Each matrix of x [count, rows, columns], with its singular values moved to near 1.

    These are five steps of a Newton-Schulz iteration, with the coefficients of Jordan et al.

    >>> x = torch.tensor([[[4.0, 0.0], [0.0, -0.1]]])
    >>> orthogonalised(x)[0].diag().round()
    tensor([ 1., -1.])
    """
    if x.shape[1] > x.shape[2]:  # the same result, from smaller products
        return orthogonalised(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        square = x @ x.mT
        x = 3.4445 * x + (-4.775 * square + 2.0315 * square @ square) @ x
    return x


class Muon(Optimizer):
    """Momentum, then a step of the same length along each of a matrix's singular directions.

    It is from Jordan et al. (2024). The step is scaled as in Liu et al. (2025), so that AdamW's
    learning rate and weight decay carry over. torch has had its own since 2.9.
    """

    def __init__(self, matrices: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        by_shape = defaultdict(list)  # those of one shape are orthogonalised together
        for matrix in matrices:
            by_shape[matrix.shape].append(matrix)
        groups = [{"params": alike} for alike in by_shape.values()]
        super().__init__(groups, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            matrices = [matrix for matrix in group["params"] if matrix.grad is not None]
            if not matrices:
                continue
            steps = orthogonalised(torch.stack([self._direction(matrix) for matrix in matrices]))
            for matrix, step in zip(matrices, steps, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(step, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)

    def _direction(self, matrix: Tensor) -> Tensor:
        """The running mean of the gradients, and one step further (Nesterov's momentum)."""
        assert matrix.grad is not None
        mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
        mean.lerp_(matrix.grad, 1 - MOMENTUM)
        return matrix.grad.lerp(mean, MOMENTUM)


class Optimisers:
    """Those of one run of so many `steps`, with their schedules."""

    def __init__(self, model: nn.Module, recipe: Recipe, steps: int) -> None:
        rate, decay = recipe.learning_rate, recipe.weight_decay
        linear = [layer.weight for layer in model.modules() if isinstance(layer, nn.Linear)]
        hidden = {weight for weight in linear[:-1] if recipe.muon and min(weight.shape) >= HIDDEN}
        others = [weight for weight in model.parameters() if weight not in hidden]
        adam = torch.optim.AdamW if recipe.decoupled else torch.optim.Adam
        # Both step all weights at once. `fused` is the faster, and runs on a CPU from torch 2.4.
        can_fuse = torch.__version__ >= "2.4" and all(x.is_cpu or x.is_cuda for x in others)
        how: dict[str, Any] = {"fused": True} if can_fuse else {"foreach": True}
        self.all: list[Optimizer] = [adam(others, rate, weight_decay=decay, **how)]
        if hidden:
            self.all.append(Muon((w for w in model.parameters() if w in hidden), rate, decay))
        self.schedules = [
            OneCycleLR(each, rate, steps, cycle_momentum=not isinstance(each, Muon))
            for each in self.all
            if recipe.one_cycle
        ]

    def descend(self, loss: Tensor) -> None:
        for optimiser in self.all:
            optimiser.zero_grad()
        loss.backward()
        for optimiser in self.all:
            optimiser.step()
        for schedule in self.schedules:
            schedule.step()
