"""The one table from a model's name to its class."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import torch
from torch import nn

from gtutor.core.counts import as_count
from gtutor.models.dgt import DGT
from gtutor.models.gcn import GCN
from gtutor.models.gkat import GKAT
from gtutor.models.gps import GPS
from gtutor.models.graphormer import Graphormer
from gtutor.models.gt import GT
from gtutor.models.gt_reference import GTReference
from gtutor.models.network import Network
from gtutor.models.sapdgt import SAPDGT
from gtutor.models.sat import SAT
from gtutor.task import Features, Task

MODELS: dict[str, Callable[..., nn.Module]] = {
    "gt": GT,
    "gt-reference": GTReference,
    "sat": SAT,
    "lsat": partial(SAT, linear=True),
    "lsat-subgraph": partial(SAT, linear=True, extractor="subgraph"),
    "graphormer": Graphormer,
    "sapdgt": SAPDGT,
    "sapdgt-softmin": partial(SAPDGT, softmin=True),
    "gps": GPS,
    "gps-no-gnn": partial(GPS, gnn=False),
    "gkat": GKAT,
    "dgt": DGT,
    "gcn": GCN,
}
FOR_NODES = {"dropout": 0.5, "batch_norm": False, "rings": False}  # few labels, and no molecules


class Described(Protocol):
    """A Dataset, or anything else that says what goes in and what should come out."""

    @property
    def features(self) -> Features: ...
    @property
    def task(self) -> Task: ...


def check_name(name: str) -> str:
    if name not in MODELS:
        raise ValueError(f"There is no model {name!r}. Choose {', '.join(MODELS)}.")
    return name


def build_model(name: str, dataset: Described, *, seed: int = 0, **options: Any) -> Network:
    """An untrained model that fits the data set's features and task.

    `seed` decides the starting weights. `options` are the model's own, such as `width=64`;
    the result's `.options` lists them all.
    """
    check_name(name)
    if as_count("seed", seed) >= 2**63:
        raise ValueError(f"seed must be below 2**63, not {seed}.")
    parameters = inspect.signature(MODELS[name]).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    if unknown := sorted(options.keys() - defaults.keys()):
        raise ValueError(f"{name} has no option {unknown[0]!r}. It has {', '.join(defaults)}.")
    if dataset.task.level == "node":
        defaults |= {key: value for key, value in FOR_NODES.items() if key in defaults}
    options = defaults | options  # a checkpoint keeps them all, because defaults change
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        body = MODELS[name](dataset.features, **options)
        return Network(name, options, dataset.features, dataset.task, body)
