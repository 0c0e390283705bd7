"""The three operations from `dgl.sparse`, where the row is the query and the heads come last."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from gtutor.compat.detect import require_dgl
from gtutor.graph import Graph

if TYPE_CHECKING:
    from dgl.sparse import SparseMatrix


def _matrix(graph: Graph, values: Tensor) -> tuple[ModuleType, SparseMatrix]:
    sparse = require_dgl("backend='dgl.sparse'").sparse
    indices = torch.stack([graph.dst, graph.src])  # (row, column) is (query, key)
    return sparse, sparse.spmatrix(indices, values.contiguous(), (graph.num_nodes, graph.num_nodes))


def sddmm(graph: Graph, q: Tensor, k: Tensor) -> Tensor:
    sparse, pattern = _matrix(graph, q.new_ones(graph.num_edges))
    return sparse.bsddmm(pattern, q.permute(0, 2, 1), k.permute(2, 0, 1)).val


def edge_softmax(graph: Graph, scores: Tensor) -> Tensor:
    sparse, matrix = _matrix(graph, scores)
    return sparse.softmax(matrix).val


def spmm(graph: Graph, weights: Tensor, v: Tensor) -> Tensor:
    sparse, matrix = _matrix(graph, weights)
    return sparse.bspmm(matrix, v.permute(0, 2, 1).contiguous()).permute(0, 2, 1)
