"""Sparse attention in one pass over each node's edges, on the CPU. numba loads on first use."""

from gtutor.ops.fused.function import attend, obstacle

__all__ = ["attend", "obstacle"]
