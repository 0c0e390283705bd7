"""Make a model's probabilities mean what they say."""

from typing import Any

import torch

from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.training.inference import prepare_parts, raw_outputs
from gtutor.training.loop import LOSSES, check_fit


def calibrate(model: Network, dataset: Dataset) -> None:
    """Scale and shift the logits to fit the validation part (Platt, 1999), in place.

    The ranking, and the likeliest class, stay as they were. A regression is left alone.
    """
    check_fit(model, dataset)
    if model.task.kind == "regression":
        return
    (valid,) = prepare_parts(model, dataset, "valid")
    raw = raw_outputs(model, valid.graph)[slice(None) if valid.nodes is None else valid.nodes]
    known = (~valid.labels.isnan()).any(1)
    logits, labels = raw[known].double() + model.logit_correction, valid.labels[known].double()
    binary = model.task.kind == "binary"
    log_scale, shift = (
        torch.zeros(labels.shape[1], dtype=torch.double, requires_grad=True) for _ in "ab"
    )
    optimiser = torch.optim.LBFGS([log_scale, shift], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimiser.zero_grad()
        fit = LOSSES[model.task.kind](logits * log_scale.exp() + binary * shift, labels)
        # The penalty keeps a handful of examples from making the model sure of everything.
        total = fit * (~labels.isnan()).sum() + (log_scale**2 + shift**2).sum() / 2
        total.backward()
        return total

    optimiser.step(loss)
    last: Any = model.head[-1]
    with torch.no_grad():  # folded into the last layer, so that a checkpoint needs nothing more
        scale = log_scale.exp().to(last.bias)
        last.weight *= scale[:, None]
        last.bias.add_(model.logit_correction).mul_(scale).add_(binary * shift.to(last.bias))
    model.logit_correction = 0.0
