"""The part of DGL that the lessons use, in plain torch: `graph`, `ops` and `sparse`."""

from typing import NoReturn

from gtutor.compat.standin import ops, sparse
from gtutor.compat.standin.graphs import graph, missing

__all__ = ["graph", "ops", "sparse"]


def __getattr__(name: str) -> NoReturn:
    raise missing("dgl", name, __all__)
