"""The three operations of sparse attention, on any back end, and pooling."""

from gtutor.ops._operations import edge_softmax, sddmm, spmm
from gtutor.ops._pool import pool

__all__ = ["edge_softmax", "pool", "sddmm", "spmm"]
