"""Check the arguments, choose a back end, and run one of the three operations on it."""

from types import ModuleType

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
    """A score for each edge j -> i, q[i] · k[j], unscaled. [edges, heads]."""
    check_graph(graph)
    check_shape("q", q, nodes=graph.num_nodes, heads=None, dim=None)
    check_shape("k", k, nodes=graph.num_nodes, heads=q.shape[1], dim=q.shape[2])
    dtype = working_dtype(q)
    return _choose(backend).sddmm(graph, q.to(dtype), k.to(dtype)).to(q.dtype)


def edge_softmax(graph: Graph, scores: Tensor, *, backend: str = "auto") -> Tensor:
    """Weights that sum to 1 over each node's incoming edges. [edges, heads]."""
    check_graph(graph)
    check_shape("scores", scores, edges=graph.num_edges, heads=None)
    return _choose(backend).edge_softmax(graph, scores.to(working_dtype(scores))).to(scores.dtype)


def spmm(graph: Graph, weights: Tensor, v: Tensor, *, backend: str = "auto") -> Tensor:
    """For each node i, the sum of weight × v[j] over the edges j -> i. [nodes, heads, dim]."""
    check_graph(graph)
    check_shape("v", v, nodes=graph.num_nodes, heads=None, dim=None)
    check_shape("weights", weights, edges=graph.num_edges, heads=v.shape[1])
    dtype = working_dtype(v)
    return _choose(backend).spmm(graph, weights.to(dtype), v.to(dtype)).to(v.dtype)
