"""gtutor: the small package behind a course on graph transformers."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gtutor.graph import Graph, batch

__all__ = ["Graph", "batch"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """`graph` loads torch, which takes over a second, and `gtutor --help` has no need of it."""
    if name not in __all__:
        raise AttributeError(f"module 'gtutor' has no attribute {name!r}")
    return getattr(importlib.import_module("gtutor.graph"), name)
