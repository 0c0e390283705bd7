"""The three operations in plain torch: gather onto the edges, compute, add up at the nodes.

`x.index_select(0, i)` is `x[i]` with a faster backward pass that gives the same bits every time.
"""

from torch import Tensor

from gtutor.core.segments import segment_softmax, segment_sum
from gtutor.graph import Graph


def sddmm(graph: Graph, q: Tensor, k: Tensor) -> Tensor:
    return (q.index_select(0, graph.dst) * k.index_select(0, graph.src)).sum(-1)


def edge_softmax(graph: Graph, scores: Tensor) -> Tensor:
    return segment_softmax(scores, graph.dst, graph.num_nodes)


def spmm(graph: Graph, weights: Tensor, v: Tensor) -> Tensor:
    messages = weights.unsqueeze(-1) * v.index_select(0, graph.src)  # [edges, heads, dim]
    return segment_sum(messages, graph.dst, graph.num_nodes)
