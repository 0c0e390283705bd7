"""A problem whose answer is an `nn.Module`: it is built, given the solution's weights, and run."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gtutor.classroom.values import Failure
from gtutor.exercises.exercise import Draw


class Build(NamedTuple):
    arguments: Sequence[object]  # of the constructor
    weights: dict[str, Tensor]


def is_module_class(thing: object) -> bool:
    return isinstance(thing, type) and issubclass(thing, nn.Module)


def draw_build(
    solution: Callable[..., nn.Module], arguments: Sequence[object], draw: Draw
) -> Build:
    """Each weight is moved a little, since a start of 0 or 1 would hide that it is never used."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        parameters = solution(*arguments).named_parameters()
    return Build(arguments, {n: p.detach() + draw.floats(*p.shape) / 10 for n, p in parameters})


def as_function(answer: Callable[..., object], build: Build) -> Callable[..., object]:
    """The module's `forward` in evaluation mode."""
    arguments, weights = build

    def forward(*inputs: object) -> object:
        torch.default_generator.manual_seed(0)  # for random buffers
        module = answer(*arguments)
        if not isinstance(module, nn.Module):
            raise Failure("This should be a class that inherits from `nn.Module`.")
        own = dict(module.named_parameters())
        if _listed(own) != _listed(weights):
            raise Failure(
                f"Your module's parameters are {_listed(own)}. The test sets them by name, and "
                f"needs {_listed(weights)}."
            )
        module.load_state_dict(weights, strict=False)
        return module.eval()(*inputs)

    return forward


def _listed(parameters: Mapping[str, Tensor]) -> str:
    return ", ".join(f"`{n}` {list(parameters[n].shape)}" for n in sorted(parameters)) or "none"
