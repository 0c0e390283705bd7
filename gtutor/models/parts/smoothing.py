"""Averaging over the edges: a GCN's weights, and APPNP's smoothing (Gasteiger et al. 2019)."""

import torch
from torch import Tensor

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_matrix, sparse_product
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph, check_shape, working_dtype

OWN_SHARE = 0.1  # of a node's own first answer, which each round mixes back in


def gcn_matrix(
    src: Tensor, dst: Tensor, h: Tensor, given: Tensor | None = None, degree: Tensor | None = None
) -> Tensor:
    """[nodes, nodes], sparse, to multiply h by. The edges include the self-loops already.

    With `given` weights [edges], a degree is the sum of a node's weights. A sample of a graph
    brings each node's `degree` in the whole graph.
    """
    if degree is None:
        degree = dst.bincount(given, minlength=len(h))
    root = degree.to(working_dtype(h)).rsqrt()
    weights = root[dst] * root[src] * (1 if given is None else given.to(root))  # [edges]
    return sparse_matrix(dst, src, weights, (len(h), len(h)))


def smooth(graph: Graph, z: Tensor, rounds: int = 10) -> Tensor:
    """`z` [nodes, outputs] after so many `rounds` of `z ← 0.9 Â z + 0.1 z₀`. It has no weights.

    Â is the GCN's weighted sum over a node and its neighbours in `graph`. Each node counts itself
    once, whatever self-loops the graph has.

    >>> pair_and_loner = Graph([0, 1], [1, 0], 3)
    >>> smooth(pair_and_loner, torch.tensor([[1.0], [0.0], [1.0]]), rounds=1)[:, 0]
    tensor([0.5500, 0.4500, 1.0000])
    """
    check_graph(graph)
    check_shape("z", z, nodes=graph.num_nodes, outputs=None)
    nodes = torch.arange(len(z), device=z.device)
    between = graph.src != graph.dst
    src = torch.cat([graph.src[between], nodes])
    dst = torch.cat([graph.dst[between], nodes])
    average = gcn_matrix(src, dst, z)
    first = z
    for _ in range(as_count("rounds", rounds)):
        z = (1 - OWN_SHARE) * sparse_product(average, z) + OWN_SHARE * first
    return z
