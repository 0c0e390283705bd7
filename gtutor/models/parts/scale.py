"""What a model must remember of its data, besides the learned weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor, nn

from gtutor.task import Features, Task

UNDECIDED = -1  # rounds of smoothing, until someone sets them or training chooses


class Scale(nn.Module):
    """The scales of the inputs and the outputs, and the smoothing, as entries of the state_dict.

    `raw × gain + shift` is a logit, or a number in the target's units.
    """

    gain: Tensor  # [targets]
    shift: Tensor  # [targets]
    node_mean: Tensor  # [columns of numbers]
    node_std: Tensor
    edge_mean: Tensor
    edge_std: Tensor
    smoothing: Tensor  # []

    def __init__(self, features: Features, task: Task) -> None:
        super().__init__()
        self._keep("gain", [1.0] * len(task.targets))
        self._keep("shift", [0.0] * len(task.targets))
        self._keep("node_mean", features.node_mean or [0.0] * features.real_columns)
        self._keep("node_std", features.node_std or [1.0] * features.real_columns)
        self._keep("edge_mean", features.edge_mean or [0.0] * features.real_edge_columns)
        self._keep("edge_std", features.edge_std or [1.0] * features.real_edge_columns)
        self.register_buffer("smoothing", torch.tensor(UNDECIDED))

    def _keep(self, name: str, numbers: Sequence[float]) -> None:
        self.register_buffer(name, torch.tensor(numbers, dtype=torch.float64))

    def applied_to(self, features: Features) -> Features:
        """`features` with these means and spreads, or with none where they would change nothing."""
        node_mean, node_std = _unless_neutral(self.node_mean, self.node_std)
        edge_mean, edge_std = _unless_neutral(self.edge_mean, self.edge_std)
        return replace(
            features, node_mean=node_mean, node_std=node_std, edge_mean=edge_mean, edge_std=edge_std
        )

    def _apply(self, *_: object, **__: object) -> Self:
        """`model.half()` and `model.to(device)` pass it by: a mean may need all its digits."""
        return self


def _unless_neutral(mean: Tensor, std: Tensor) -> tuple[tuple[float, ...], tuple[float, ...]]:
    if (mean == 0).all() and (std == 1).all():
        return (), ()
    return tuple(mean.tolist()), tuple(std.tolist())
