"""Make a model's probabilities mean what they say."""

import torch

from gtutor.datasets import Dataset
from gtutor.models import Network
from gtutor.training.fitness import check_can_train
from gtutor.training.inference import Part, prepare_parts, raw_outputs
from gtutor.training.losses import usual_loss


def calibrate(model: Network, dataset: Dataset) -> None:
    """Scale and shift the logits of `model` to fit the validation part of `dataset`, in place.

    This is Platt scaling (1999). The ranking, and the likeliest class, stay as they were. A
    regression is left alone. On data of your own, `train` has done this already, unless you gave it
    a recipe that does not say so.

    >>> model, data = load_pretrained("bace"), load("bace").sample(50, 50, 50)
    >>> before = evaluate(model, data, "test")
    >>> calibrate(model, data)
    >>> round(evaluate(model, data, "test") - before, 2)  # ROC-AUC depends only on the ranking
    0.0
    """
    check_can_train(model, dataset)
    if model.task.kind != "regression" and model.task.level != "link":
        calibrate_on(model, *prepare_parts(model, dataset, "valid"))


def calibrate_on(model: Network, valid: Part) -> None:
    raw = raw_outputs(model, valid.graph, valid.nodes)
    known = (~valid.labels.isnan()).any(1)
    logits = raw[known].double() * model.scale.gain + model.scale.shift
    labels = valid.labels[known].double()
    binary = model.task.kind == "binary"
    log_scale = torch.zeros(labels.shape[1], dtype=torch.double, requires_grad=True)
    shift = torch.zeros_like(log_scale, requires_grad=binary)  # classes get no shift
    optimiser = torch.optim.LBFGS([log_scale, shift], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> float:
        optimiser.zero_grad()
        fit = usual_loss(model.task.kind, logits * log_scale.exp() + shift, labels)
        # The penalty keeps a handful of examples from making the model sure of everything.
        total = fit * (~labels.isnan()).sum() + (log_scale**2 + shift**2).sum() / 2
        total.backward()
        return total.item()

    optimiser.step(loss)
    gain = log_scale.detach().exp()
    model.scale.gain = model.scale.gain * gain
    model.scale.shift = model.scale.shift * gain + shift.detach()
