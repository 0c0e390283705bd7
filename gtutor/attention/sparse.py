"""Attention over edges: a score for each edge, a softmax at each node, a weighted sum."""

from typing import Any, NamedTuple

from torch import Tensor
from torch.nn import functional as F

from gtutor.core.counts import as_indices
from gtutor.core.segments import segment_sum
from gtutor.graph import Graph
from gtutor.ops import edge_softmax, fused, sddmm, spmm
from gtutor.ops.checks import check_qkv, check_shape, working_dtype

SMALL = 100_000  # edges × heads × dim; below it, plain torch is done before numba has loaded
FEW_KINDS = 256  # each piece of the kernel's work has a copy of their gradient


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
    edge_kinds: Tensor | None = None,
) -> Tensor | Any:  # a pair of tensors, with return_weights
    """Let each node attend to the nodes that send it an edge.

    The plain form, which this equals, is three operations of `gtutor.ops`:

    >>> graph = Graph([0, 1, 2, 2], [1, 2, 0, 1], 3)
    >>> q, k, v = torch.randn(3, 3, 2, 4)
    >>> scores = sddmm(graph, q, k) / 4**0.5  # [edges, heads]
    >>> weights = edge_softmax(graph, scores)  # sum to 1 at each dst
    >>> plain = spmm(graph, weights, v)  # [nodes, heads, dim]
    >>> torch.allclose(sparse_attention(graph, q, k, v), plain, atol=1e-5)
    True

    An edge e from j to i scores `(q[i]·k[j] + q[i]·edge_k[e] + edge_q[e]·k[j]) * scale` and
    carries `v[j] + edge_v[e]`. A node with no incoming edge gets zeros. An edge that is listed
    twice counts twice.

    Args:
        graph: its edges say who attends to whom.
        q, k, v: the queries, keys and values, [nodes, heads, dim]; v may have another dim.
        backend: "torch", "fused", or with real DGL "dgl.ops" or "dgl.sparse". "auto" is "fused"
            where that can be used and the graph is not tiny, and otherwise "torch".
        scale: dim ** -0.5 unless given.
        edge_q, edge_k, edge_v: the edge terms above, [edges, heads, dim], each optional.
        dropout: the chance that a weight is dropped. Pass 0 in evaluation.
        return_weights: also return the weights before dropout, [edges, heads]. That needs the
            three separate steps, so nothing is fused.
        edge_kinds: [edges]. The three edge terms then have a row for each kind of edge, and edge e
            gets row `edge_kinds[e]`. That is faster if the kinds are few, as with bonds.

    Returns:
        [nodes, heads, dim of v], or with `return_weights` a pair of that and the weights.
    """
    check_qkv(q, k, v, graph)
    given = Operands(q, k, v, edge_q, edge_k, edge_v)
    kinds = _checked_kinds(graph, given, edge_kinds)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    x = given.widened()
    if dropout:
        x = x._replace(keep=F.dropout(x.q.new_ones(graph.num_edges, q.shape[1]), dropout))

    if _can_fuse(backend, graph, scale, x) and not return_weights:
        return _fused(graph, x, kinds, scale).to(q.dtype)
    out, weights = _three_steps(graph, x.for_each_edge(kinds), scale, backend)
    if return_weights:
        return out.to(q.dtype), weights.to(q.dtype)
    return out.to(q.dtype)


class Operands(NamedTuple):
    q: Tensor
    k: Tensor
    v: Tensor
    edge_q: Tensor | None
    edge_k: Tensor | None
    edge_v: Tensor | None
    keep: Tensor | None = None  # [edges, heads]: dropout's factor for each weight

    def edge_terms(self) -> dict[str, Tensor]:
        terms = {"edge_q": self.edge_q, "edge_k": self.edge_k, "edge_v": self.edge_v}
        return {name: term for name, term in terms.items() if term is not None}

    def widened(self) -> "Operands":
        """All in one precision, of at least float32."""
        dtype = working_dtype(self.q)
        terms = {name: term.to(dtype) for name, term in self.edge_terms().items()}
        wide = self._replace(q=self.q.to(dtype), k=self.k.to(dtype), v=self.v.to(dtype), **terms)
        if self.edge_v is self.edge_k:  # the kernel is faster if it can see that they are one
            return wide._replace(edge_v=wide.edge_k)
        return wide

    def for_each_edge(self, kinds: Tensor | None) -> "Operands":
        """With a row of each edge term for each edge, where it had one for each kind."""
        if kinds is None:
            return self
        terms = {name: term.index_select(0, kinds) for name, term in self.edge_terms().items()}
        return self._replace(**terms)


def _three_steps(graph: Graph, x: Operands, scale: float, backend: str) -> tuple[Tensor, Tensor]:
    scores = sddmm(graph, x.q, x.k, backend=backend)  # [edges, heads]
    if x.edge_k is not None:
        scores = scores + (x.q.index_select(0, graph.dst) * x.edge_k).sum(-1)
    if x.edge_q is not None:
        scores = scores + (x.edge_q * x.k.index_select(0, graph.src)).sum(-1)

    weights = edge_softmax(graph, scores * scale, backend=backend)  # sum to 1 at each dst
    kept = weights if x.keep is None else weights * x.keep

    out = spmm(graph, kept, x.v, backend=backend)  # [nodes, heads, dim]
    if x.edge_v is not None:
        out = out + segment_sum(kept.unsqueeze(-1) * x.edge_v, graph.dst, graph.num_nodes)
    return out, weights


def _can_fuse(backend: str, graph: Graph, scale: float | Tensor, x: Operands) -> bool:
    if backend not in ("auto", "fused"):
        return False
    if backend == "auto" and graph.num_edges * x.q.shape[1] * x.q.shape[2] < SMALL:
        return False
    if isinstance(scale, Tensor):  # it may be learned, and the kernel gives it no gradient
        return False
    obstacle = fused.obstacle(x.q, x.k, x.v, *x.edge_terms().values())
    if obstacle and backend == "fused":
        raise ValueError(f"backend='fused' cannot be used: {obstacle}. 'auto' works everywhere.")
    return not obstacle


def _fused(graph: Graph, x: Operands, kinds: Tensor | None, scale: float) -> Tensor:
    # The kernel can look kinds up in one small table that serves both the keys and the values.
    one_table = x.edge_q is None and x.edge_k is x.edge_v
    if not one_table or x.edge_k is None or len(x.edge_k) > FEW_KINDS:
        x = x.for_each_edge(kinds)
        kinds = None

    def unfused(*tensors: Any) -> Tensor:  # for second derivatives
        return _three_steps(graph, Operands(*tensors).for_each_edge(kinds), scale, "torch")[0]

    return fused.attend(graph, scale, unfused, kinds, *x)


def _checked_kinds(graph: Graph, x: Operands, kinds: Tensor | None) -> Tensor | None:
    """Check the edge terms. Gives a copy of `kinds`, which the backward pass will still trust."""
    terms = x.edge_terms()
    rows = {"edges": graph.num_edges} if kinds is None else {"kinds": None}
    for name, term in terms.items():
        like = x.v if name == "edge_v" else x.q
        check_shape(name, term, **rows, heads=like.shape[1], dim=like.shape[2])
    if kinds is None:
        return None
    known = min((len(term) for term in terms.values()), default=0)
    kinds = as_indices("edge_kinds", kinds, below=known, what="kind")
    if len(kinds) != graph.num_edges:
        raise ValueError(f"Give a kind for each of {graph.num_edges} edges, not {len(kinds)}.")
    return kinds
