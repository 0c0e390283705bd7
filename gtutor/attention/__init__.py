"""Attention over all pairs, over edges, and in linear time. q, k and v are [nodes, heads, dim]."""

from gtutor.attention.anchor import anchor_attention
from gtutor.attention.dense import dense_attention
from gtutor.attention.features import kernel_error, max_kernel_error, random_features
from gtutor.attention.linear import factor_bias, linear_attention
from gtutor.attention.sparse import sparse_attention

__all__ = [
    "anchor_attention",
    "dense_attention",
    "factor_bias",
    "kernel_error",
    "linear_attention",
    "max_kernel_error",
    "random_features",
    "sparse_attention",
]
