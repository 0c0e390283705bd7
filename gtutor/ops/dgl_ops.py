"""The three operations from `dgl.ops`, where the destination is the query, as in gtutor."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from torch import Tensor

from gtutor.compat.detect import require_dgl
from gtutor.core.edges import CheckedEdges
from gtutor.graph import Graph, checked_edges

if TYPE_CHECKING:
    from dgl import DGLGraph

# DGL sorts the edges on a graph's first use, so its graph is kept for as long as ours lives.
_converted: WeakKeyDictionary[CheckedEdges, DGLGraph] = WeakKeyDictionary()


def _in_dgl(graph: Graph) -> tuple[ModuleType, DGLGraph]:
    dgl = require_dgl("backend='dgl.ops'")
    edges = checked_edges(graph)
    if edges not in _converted:
        _converted[edges] = dgl.graph((edges.src, edges.dst), num_nodes=graph.num_nodes)
    return dgl.ops, _converted[edges]


def sddmm(graph: Graph, q: Tensor, k: Tensor) -> Tensor:
    ops, g = _in_dgl(graph)
    return ops.u_dot_v(g, k, q).squeeze(-1)


def edge_softmax(graph: Graph, scores: Tensor) -> Tensor:
    ops, g = _in_dgl(graph)
    return ops.edge_softmax(g, scores.contiguous())


def spmm(graph: Graph, weights: Tensor, v: Tensor) -> Tensor:
    ops, g = _in_dgl(graph)
    return ops.u_mul_e_sum(g, v, weights.unsqueeze(-1))
