"""Check the arguments, choose a back end, and run one of the three operations on it."""

from types import ModuleType

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.ops import dgl_ops, dgl_sparse, plain
from gtutor.ops.checks import check_graph, check_shape, working_dtype

# One operation alone has nothing to be fused with, so there "fused" is plain torch.
BACKENDS = {"torch": plain, "fused": plain, "dgl.ops": dgl_ops, "dgl.sparse": dgl_sparse}


def _choose(backend: str) -> ModuleType:
    if backend == "auto":
        return plain  # the same code everywhere, and no import of DGL
    if backend not in BACKENDS:
        raise ValueError(f"There is no back end {backend!r}. Choose auto, {', '.join(BACKENDS)}.")
    return BACKENDS[backend]


def sddmm(graph: Graph, q: Tensor, k: Tensor, *, backend: str = "auto") -> Tensor:
    """[edges, heads]: the score q[i] · k[j] for each edge j -> i of `graph`, unscaled.

    `q` and `k` are [nodes, heads, dim]. In plain torch it is
    `(q[graph.dst] * k[graph.src]).sum(-1)`. `backend` is "torch", or with real DGL "dgl.ops" or
    "dgl.sparse". "auto" and "fused" mean "torch" here.

    >>> x = torch.tensor([[[2.0]], [[3.0]]])  # [nodes, heads, dim]
    >>> sddmm(Graph([0, 1], [1, 1], 2), x, x).tolist()
    [[6.0], [9.0]]
    """
    check_graph(graph)
    check_shape("q", q, nodes=graph.num_nodes, heads=None, dim=None)
    check_shape("k", k, nodes=graph.num_nodes, heads=q.shape[1], dim=q.shape[2])
    dtype = working_dtype(q)
    return _choose(backend).sddmm(graph, q.to(dtype), k.to(dtype)).to(q.dtype)


def edge_softmax(graph: Graph, scores: Tensor, *, backend: str = "auto") -> Tensor:
    """[edges, heads]: weights that sum to 1 over the edges into each node of `graph`.

    They are the softmax of `scores` [edges, heads]. An edge whose score is minus infinity gets 0,
    even if all the edges into its node do. `backend` is as for `sddmm`.

    >>> edge_softmax(Graph([0, 1, 2], [2, 2, 0], 3), torch.zeros(3, 1)).tolist()
    [[0.5], [0.5], [1.0]]
    """
    check_graph(graph)
    check_shape("scores", scores, edges=graph.num_edges, heads=None)
    wide = scores.to(working_dtype(scores))
    if _choose(backend) is plain:
        return plain.edge_softmax(graph, wide).to(scores.dtype)
    barred = wide.isneginf()  # DGL gives NaN where all of a node's edges are
    finite = wide.masked_fill(barred, torch.finfo(wide.dtype).min)
    return _choose(backend).edge_softmax(graph, finite).masked_fill(barred, 0.0).to(scores.dtype)


def spmm(graph: Graph, weights: Tensor, v: Tensor, *, backend: str = "auto") -> Tensor:
    """[nodes, heads, dim]: for each node i, the sum of weight × v[j] over the edges j -> i.

    `weights` [edges, heads] has a row for each edge of `graph`, and `v` is [nodes, heads, dim]. A
    node with no incoming edge gets zeros. `backend` is as for `sddmm`.

    >>> v = torch.tensor([[[2.0]], [[4.0]]])
    >>> spmm(Graph([0, 1], [1, 1], 2), torch.full((2, 1), 0.5), v).flatten().tolist()
    [0.0, 3.0]
    """
    check_graph(graph)
    check_shape("v", v, nodes=graph.num_nodes, heads=None, dim=None)
    check_shape("weights", weights, edges=graph.num_edges, heads=v.shape[1])
    dtype = working_dtype(v)
    return _choose(backend).spmm(graph, weights.to(dtype), v.to(dtype)).to(v.dtype)
