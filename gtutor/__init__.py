"""gtutor: the small package behind a course on graph transformers."""

from typing import TYPE_CHECKING

from gtutor.core.lazy import lazy_names

if TYPE_CHECKING:
    from gtutor.graph import Graph, batch
else:  # torch takes over a second to load, and `gtutor --help` has no need of it
    __getattr__, __dir__ = lazy_names(
        __name__, Graph="gtutor.graph:Graph", batch="gtutor.graph:batch", graph="gtutor.graph"
    )

__all__ = ["Graph", "batch"]
__version__ = "0.1.0"
