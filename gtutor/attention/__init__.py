"""Attention over all pairs of nodes, and over edges. q, k and v are [nodes, heads, dim]."""

from gtutor.attention._dense import dense_attention
from gtutor.attention._sparse import sparse_attention

__all__ = ["dense_attention", "sparse_attention"]
