"""What a run reports, and which of its weights it keeps."""

import copy
from dataclasses import dataclass

from torch import Tensor, nn

from gtutor.task import ERRORS


@dataclass(frozen=True)
class Progress:
    """What the callback gets after each step. It counts on through each smoothing tried."""

    epoch: int  # from 1
    epochs: int
    step: int  # from 1, over the whole run
    steps: int  # equal to `step` in the last report, also if `patience` ends the run early
    loss: float  # the mean over this epoch so far
    valid: float | None  # the validation score, if it was measured after this step
    metric: str


def _merit(report: Progress) -> float:
    assert report.valid is not None
    return -report.valid if report.metric in ERRORS else report.valid


def best(history: list[Progress]) -> Progress:
    """Among equal scores, the later one."""
    return max(reversed(history), key=_merit)


def since_last_gain(history: list[Progress]) -> int:
    """How many validations have followed the first that reached the best score."""
    merits = [_merit(report) for report in history]
    return len(merits) - 1 - merits.index(max(merits))


class Average:
    """A running mean of a model's weights, and of BatchNorm's statistics."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        self.count = 0

    def add(self, model: nn.Module) -> None:
        self.count += 1
        for name, now in weights_of(model).items():
            if self.count == 1 or not now.is_floating_point():
                self.weights[name] = now
            else:
                self.weights[name].lerp_(now, 1 / self.count)


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """A copy, which further training leaves alone."""
    return copy.deepcopy(model.state_dict())
