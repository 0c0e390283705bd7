"""What a run reports, and which of its weights it keeps."""

import copy
from dataclasses import dataclass

from torch import Tensor, nn

from gtutor.task import ERRORS


@dataclass(frozen=True)
class Progress:
    """What the callback of `train` gets after each step. It counts on through each smoothing tried.

    >>> data = load("bace").sample(50, 50, 50)
    >>> def show(progress):
    ...     print(progress.step, "of", progress.steps, "validated:", progress.valid is not None)
    >>> recipe = Recipe(epochs=1, batch_size=25)
    >>> history = train(build_model("gcn", data), data, recipe, callback=show)
    1 of 2 validated: False
    2 of 2 validated: True
    """

    epoch: int  #: the current epoch, from 1
    epochs: int  #: the number of epochs in the run
    step: int  #: the batches so far, from 1, over the whole run
    #: The number of steps in the run. It equals `step` in the last report, also if
    #: `Recipe.patience` ends the run early.
    steps: int
    loss: float  #: the mean training loss over this epoch so far
    valid: float | None  #: the validation score, if it was measured after this step
    metric: str  #: the name of that score, such as "roc_auc"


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
