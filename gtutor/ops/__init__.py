"""The three operations of sparse attention, on any back end, and pooling."""

from gtutor.ops.operations import edge_softmax, sddmm, spmm
from gtutor.ops.pooling import pool

__all__ = ["edge_softmax", "pool", "sddmm", "spmm"]
