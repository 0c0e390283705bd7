"""Start from a model that has been trained already: one that ships, or one of your own."""

import copy
from pathlib import Path

import torch

from gtutor.core.files import shipped
from gtutor.models.checkpoints import load_model
from gtutor.models.network import Network, check_network
from gtutor.models.registry import SHIPPED, check_described
from gtutor.models.settings import Described


def open_model(source: str | Path | Network) -> Network:
    """A model that ships, by its name; or one from a file; or the model itself."""
    if isinstance(source, str) and source in SHIPPED:
        return load_model(shipped("data") / "checkpoints" / f"{source}.safetensors")
    return load_model(source) if isinstance(source, str | Path) else check_network(source)


def from_pretrained(source: str | Path | Network, dataset: Described) -> Network:
    """A copy of a trained model with a new last layer, for this data. `train` then fine-tunes it.

    Args:
        source: "gt-pretrained", a model's file, or a model. It is left as it is.
        dataset: must have the features that the source was trained on. Its targets may be any.

    >>> from gtutor.datasets import load
    >>> from_pretrained("gt-pretrained", load("bace")).head[-1]
    Linear(in_features=512, out_features=1, bias=True)
    """
    check_described(dataset)
    old = open_model(source)
    if old.features != dataset.features:
        raise ValueError(
            f"{old.name} takes {old.features.describe()}, but this data has "
            f"{dataset.features.describe()}. Train a new model for it, such as gt."
        )
    layout = getattr(dataset, "layout", None)
    if old.layout and layout and old.layout.codings != layout.codings:
        raise ValueError(
            f"{old.name} has read its network's columns in its own way. Read the new files with "
            f"read_network(..., like=model), or train a new model."
        )
    body = copy.deepcopy(old.body)
    if (forget_forest := getattr(body, "forget_forest", None)) is not None:
        forget_forest()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        new = Network(old.name, dict(old.options), old.features, dataset.task, body)
    new.embedding = copy.deepcopy(old.embedding)
    if new.task.level == old.task.level:
        new.head[:-1].load_state_dict(old.head[:-1].state_dict())
    elif new.task.level == "graph":
        new.expect_steps(whole=False)
    if new.task.level != "link":  # a dot product of zeros has no gradient
        for weight in new.head[-1].parameters():  # a random one would send noise into the body
            torch.nn.init.zeros_(weight)
    new.edition = old.edition
    new.reading = getattr(dataset, "reading", None)
    new.layout = layout
    new.pretrained = True
    return new.float().cpu().train()
