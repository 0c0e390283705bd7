"""Import ogb without its side effects."""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from ogb.graphproppred import Evaluator

# Importing ogb starts a thread that asks the network for a newer version, through `outdated`.
# Importing its Evaluator imports DGL and PyG, and crashes if either is installed but broken.
_HIDDEN = ("outdated", "ogb.graphproppred.dataset_dgl", "ogb.graphproppred.dataset_pyg")


def import_ogb(name: str) -> ModuleType:
    """Import the module `name` of ogb, with no connection and no import of DGL or PyG."""
    if name in sys.modules:
        return sys.modules[name]
    hidden = [module for module in _HIDDEN if module not in sys.modules]
    modules = cast(dict[str, ModuleType | None], sys.modules)
    modules.update(dict.fromkeys(hidden))  # None makes an import raise ImportError, which ogb takes
    try:
        return importlib.import_module(name)
    finally:
        for module in hidden:
            del modules[module]


def ogb_evaluator(name: str) -> "Evaluator":
    """The Open Graph Benchmark's own scorer for the data set of this `name`, such as "ogbg-molhiv".

    Its `eval` takes labels and scores, each [graphs, targets], and gives a dict.

    >>> answers = {"y_true": torch.tensor([[0], [1]]), "y_pred": torch.tensor([[0.2], [0.9]])}
    >>> float(ogb_evaluator("ogbg-molhiv").eval(answers)["rocauc"])
    1.0
    """
    return import_ogb("ogb.graphproppred").Evaluator(name)
