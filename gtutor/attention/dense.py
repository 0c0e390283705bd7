"""Attention over all pairs: the definition that the faster forms are held against."""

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

    Args:
        q, k, v: [nodes, heads, dim]; v may have another dim.
        bias: [queries, keys] or [heads, queries, keys]. Minus infinity forbids a pair, and a
            query with every pair forbidden gets zeros.
        graph: a batch; a node then attends within its own graph. The edges play no part.
        scale: dim ** -0.5 unless given.
    """
    check_qkv(q, k, v, graph)
    nodes, heads, dim = q.shape
    given, dtype = q.dtype, working_dtype(q)
    scale = dim**-0.5 if scale is None else scale
    scores = torch.einsum("ihd,jhd->hij", q.to(dtype), k.to(dtype)) * scale
    if bias is not None:
        per_head = {"heads": heads} if getattr(bias, "ndim", 0) == 3 else {}
        check_shape("bias", bias, **per_head, queries=nodes, keys=nodes)
        scores = scores + bias.to(dtype)
    if graph is not None and graph.num_graphs > 1:
        scores = scores.masked_fill(graph.graph_id[:, None] != graph.graph_id, -torch.inf)
    alone = scores.isneginf().all(-1, keepdim=True)  # the softmax of such a row would be 0 / 0
    weights = scores.masked_fill(alone, 0.0).softmax(-1).masked_fill(alone, 0.0)
    return torch.einsum("hij,jhd->ihd", weights, v.to(dtype)).to(given)
