"""From a model's name to its class: the built-in ones, and those that you register."""

import inspect
import warnings
from collections import ChainMap
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import nn

from gtutor.chemistry import BOND_SIZES
from gtutor.core.counts import as_count
from gtutor.models.dgt import DGT
from gtutor.models.exphormer import Exphormer
from gtutor.models.gcn import GCN
from gtutor.models.gine import GINE
from gtutor.models.gkat import GKAT
from gtutor.models.gps import GPS
from gtutor.models.graphormer import Graphormer
from gtutor.models.grit import GRIT
from gtutor.models.gt import GT, LargeGT
from gtutor.models.gt_forest import BlendedGT, DistilledGT
from gtutor.models.gt_reference import GTReference
from gtutor.models.mlp import MLP
from gtutor.models.nagphormer import NAGphormer
from gtutor.models.network import Network
from gtutor.models.pair_attention import PairAttention
from gtutor.models.sapdgt import SAPDGT
from gtutor.models.sat import SAT
from gtutor.models.settings import Described, settings_for
from gtutor.models.sgformer import SGFormer
from gtutor.task import OWN_FEATURISER, Features, Task

MODELS: dict[str, Callable[..., nn.Module]] = {
    "gt": GT,
    "gt-large": LargeGT,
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
    "mlp": MLP,
    "gt-distilled": DistilledGT,
    "gt+forest": BlendedGT,
    "gine": GINE,
    "grit": GRIT,
    "exphormer": Exphormer,
    "sgformer": SGFormer,
    "nagphormer": NAGphormer,
}
SHIPPED: dict[str, Callable[..., nn.Module]] = {"gt-pretrained": LargeGT}  # with their weights
FOR_LINKS: dict[str, Callable[..., nn.Module]] = {"pair-attention": PairAttention}
BUILT_IN = ChainMap(FOR_LINKS, SHIPPED, MODELS)
REGISTERED: dict[str, Callable[..., nn.Module]] = {}


def register_model(name: str, body: Callable[..., nn.Module]) -> None:
    """Let `build_model`, `load_model` and `run_cell` know a `Body` of your own by this `name`.

    `body` is its class. Registering a name again replaces it, as running a cell again does.

    >>> class Unchanged(nn.Module):
    ...     def __init__(self, features, *, width=8):
    ...         super().__init__()
    ...         self.width = width
    ...     def forward(self, graph, h):
    ...         return h
    >>> register_model("unchanged", Unchanged)
    >>> build_model("unchanged", load("bace")).options
    {'width': 8}
    """
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f'The name comes first, as in register_model("mine", Mine). Got {name!r}.')
    if name in BUILT_IN:
        raise ValueError(f"{name!r} is a built-in model. Choose another name, such as 'my-{name}'.")
    check_class(body)
    REGISTERED[name] = body


def check_class(body: object) -> None:
    if isinstance(body, nn.Module) or not callable(body):
        raise ValueError(
            f"Expected a class, not this {type(body).__name__}. Pass the class itself, with no "
            f"brackets after its name."
        )
    if isinstance(body, type) and not issubclass(body, nn.Module):
        name = body.__name__
        raise ValueError(f"{name} is no torch module. Write `class {name}(nn.Module):`.")


def find_model(name: str) -> Callable[..., nn.Module]:
    known = BUILT_IN | REGISTERED
    if not isinstance(name, str) or name not in known:
        raise ValueError(
            f"There is no model {name!r}. Choose {', '.join(known)}. For one of your own, use "
            f"register_model in Python, or FILE.py:CLASS on the command line."
        )
    return known[name]


def options_of(body: Callable[..., nn.Module]) -> dict[str, object]:
    """The arguments after `features` that can be given by name, with their defaults."""
    others = list(inspect.signature(body).parameters.values())[1:]
    named = [p for p in others if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return {p.name: p.default for p in named if p.default is not p.empty}


def build_from(
    name: str,
    body: Callable[..., nn.Module],
    dataset: Described,
    seed: int,
    options: dict[str, object],
) -> Network:
    """`build_model`, for a class that need not be registered."""
    check_described(dataset)
    defaults = options_of(body)
    level = dataset.task.level
    if level != "graph" and options.get("pooling") not in (
        None,
        defaults.get("pooling"),
    ):
        others = ", ".join(key for key in defaults if key != "pooling")
        raise ValueError(f"pooling cannot apply to a {level} task. {name} also has {others}.")
    suited = settings_for(dataset, class_of(body)).options
    suited = {key: value for key, value in suited.items() if key in defaults}
    model = assemble(name, body, dataset.features, dataset.task, seed, suited | options)
    model.reading = getattr(dataset, "reading", None)
    model.layout = getattr(dataset, "layout", None)
    features = dataset.features
    # On molecules such a model is a usual baseline, and a built-in data set's edges are not yours.
    is_yours = features.featuriser == OWN_FEATURISER and features.edge_sizes not in (
        (1,),
        BOND_SIZES,
    )
    if (is_yours or features.real_edge_columns) and not getattr(model.body, "reads_edges", True):
        warnings.warn(f"{name} ignores your edges' features. gt and gine read them.", stacklevel=3)
    return model


def check_described(dataset: object) -> None:
    if not all(hasattr(dataset, part) for part in ("features", "task", "split")):
        raise ValueError(
            f"Expected a Dataset, not a {type(dataset).__name__}. Get one from gtutor.datasets, as "
            f'in load("bace") or from_graphs(graphs, labels).'
        )


def class_of(body: Callable[..., nn.Module]) -> object:
    return body.func if isinstance(body, partial) else body


def assemble(
    name: str,
    body: Callable[..., nn.Module],
    features: Features,
    task: Task,
    seed: int,
    options: dict[str, object],
) -> Network:
    """The network with exactly these options, and the class's defaults for any others."""
    if as_count("seed", seed) >= 2**63:
        raise ValueError(f"seed must be below 2**63, not {seed}.")
    # A checkpoint keeps them all, because defaults change.
    options = {key: _plain(value) for key, value in (options_of(body) | options).items()}
    _check_options(name, body, options)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(seed))
        return Network(name, options, features, task, body(features, **options))


def _check_options(name: str, body: Callable[..., nn.Module], options: dict[str, object]) -> None:
    signature = inspect.signature(body)
    takes_any = any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values())
    unknown = sorted(options.keys() - signature.parameters.keys())
    if unknown and not takes_any:
        known = ", ".join(options_of(body)) or "none"
        raise ValueError(f"{name} has no option {unknown[0]!r}. It has {known}.")
    first = next(iter(signature.parameters.values()), None)
    if first is not None and first.name == "width":
        raise ValueError(f"{name} needs `features` first: `__init__(self, features, *, width=32)`.")
    try:
        signature.bind("features", **options)
    except TypeError as error:
        raise ValueError(
            f"{name} cannot be made from `features` and its options ({error}). Write "
            f"`__init__(self, features, *, width=32)`, with a default for each option."
        ) from None


def _plain(value: object) -> object:
    """numpy's and torch's numbers as Python's, such as an option from `np.arange`."""
    if isinstance(value, np.generic | np.ndarray | torch.Tensor):
        value = value.tolist()
    if type(value) in (list, tuple) and isinstance(value, list | tuple):
        return type(value)(_plain(each) for each in value)
    return value
