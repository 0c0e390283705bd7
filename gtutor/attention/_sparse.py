"""Attention over edges: a score for each edge, a softmax at each node, a weighted sum."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from gtutor._segments import segment_sum
from gtutor.graph import Graph
from gtutor.ops import edge_softmax, sddmm, spmm
from gtutor.ops._checks import check_qkv, check_shape, working_dtype


def sparse_attention(
    graph: Graph,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    backend: str = "auto",
    scale: float | None = None,
    edge_q: Tensor | None = None,
    edge_k: Tensor | None = None,
    edge_v: Tensor | None = None,
    dropout: float = 0.0,
    return_weights: bool = False,
) -> Any:
    """Let each node attend to the nodes that send it an edge.

    An edge e from j to i scores `(q[i]·k[j] + q[i]·edge_k[e] + edge_q[e]·k[j]) * scale` and
    carries `v[j] + edge_v[e]`. A node with no incoming edge gets zeros. An edge that is listed
    twice counts twice.

    Args:
        q, k, v: [nodes, heads, dim]; v may have another dim.
        backend: "auto", "torch", or with real DGL "dgl.ops" or "dgl.sparse".
        scale: dim ** -0.5 unless given.
        edge_q, edge_k, edge_v: [edges, heads, dim], each optional.
        dropout: the chance that a weight is dropped. Pass 0 in evaluation.
        return_weights: also return the weights before dropout, [edges, heads].
    """
    check_qkv(q, k, v, graph)
    given, dtype = q.dtype, working_dtype(q)
    q, k, v = q.to(dtype), k.to(dtype), v.to(dtype)

    def on_edges(name: str, term: Tensor, like: Tensor) -> Tensor:
        check_shape(name, term, edges=graph.num_edges, heads=like.shape[1], dim=like.shape[2])
        return term.to(dtype)

    scores = sddmm(graph, q, k, backend=backend)  # [edges, heads]
    if edge_k is not None:
        scores = scores + (q.index_select(0, graph.dst) * on_edges("edge_k", edge_k, k)).sum(-1)
    if edge_q is not None:
        scores = scores + (on_edges("edge_q", edge_q, q) * k.index_select(0, graph.src)).sum(-1)
    scores = scores * (q.shape[-1] ** -0.5 if scale is None else scale)

    weights = edge_softmax(graph, scores, backend=backend)  # [edges, heads], sum to 1 at each dst
    kept = F.dropout(weights, dropout) if dropout else weights

    out = spmm(graph, kept, v, backend=backend)  # [nodes, heads, dim]
    if edge_v is not None:
        messages = kept.unsqueeze(-1) * on_edges("edge_v", edge_v, v)
        out = out + segment_sum(messages, graph.dst, graph.num_nodes)
    return (out.to(given), weights.to(given)) if return_weights else out.to(given)
