"""gtutor: the small package behind a course on graph transformers."""

from gtutor.graph import Graph, batch

__all__ = ["Graph", "batch"]
__version__ = "0.1.0"
