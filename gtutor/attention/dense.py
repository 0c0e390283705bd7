"""Attention over all pairs: the definition that the faster forms are held against."""

from itertools import pairwise

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.ops.checks import check_qkv, check_shape, working_dtype


def dense_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    bias: Tensor | None = None,
    graph: Graph | None = None,
    scale: float | None = None,
) -> Tensor:
    """Let each node attend to every node: softmax(q kᵀ · scale + bias) v.

    The plain form, which this equals:

    >>> q, k, v = torch.randn(3, 5, 2, 4)
    >>> weights = (torch.einsum("ihd,jhd->hij", q, k) / 4**0.5).softmax(-1)  # [heads, i, j]
    >>> plain = torch.einsum("hij,jhd->ihd", weights, v)
    >>> torch.allclose(dense_attention(q, k, v), plain, atol=1e-5)
    True

    Args:
        q, k, v: the queries, keys and values, [nodes, heads, dim]; v may have another dim.
        bias: [queries, keys] or [heads, queries, keys]. Minus infinity forbids a pair, and a
            query with every pair forbidden gets zeros.
        graph: a batch; a node then attends within its own graph. The edges play no part.
        scale: dim ** -0.5 unless given.

    Returns:
        [nodes, heads, dim of v].
    """
    check_qkv(q, k, v, graph)
    nodes, heads, dim = q.shape
    scale = dim**-0.5 if scale is None else scale
    if bias is not None:
        per_head = {"heads": heads} if getattr(bias, "ndim", 0) == 3 else {}
        check_shape("bias", bias, **per_head, queries=nodes, keys=nodes)
    if graph is None or graph.num_graphs < 2:
        return _attend(q, k, v, bias, scale)
    # Graph by graph. A mask would not do: a weight of 0 times a batch mate's NaN is NaN.
    outputs = []
    for first, last in pairwise([0, *graph.sizes.cumsum(0).tolist()]):
        own = slice(first, last)
        own_bias = None if bias is None else bias[..., own, own]
        outputs.append(_attend(q[own], k[own], v[own], own_bias, scale))
    return torch.cat(outputs)


def _attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, scale: float) -> Tensor:
    dtype = working_dtype(q)
    scores = torch.einsum("ihd,jhd->hij", q.to(dtype), k.to(dtype)) * scale  # [heads, i, j]
    if bias is not None:
        scores = scores + bias.to(dtype)
    alone = scores.isneginf().all(-1, keepdim=True)  # the softmax of such a row would be 0 / 0
    weights = scores.masked_fill(alone, 0.0).softmax(-1).masked_fill(alone, 0.0)
    return torch.einsum("hij,jhd->ihd", weights, v.to(dtype)).to(q.dtype)
