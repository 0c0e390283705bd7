"""Message passing for SAT and GPS: the layer of Xu et al. (2019), with edge features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gtutor.core.segments import segment_sum, sparse_matrix
from gtutor.graph import Graph
from gtutor.models.parts.embedding import edge_columns, edge_inputs
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.task import Features


class Neighbours(NamedTuple):
    """The edges in the form that all GIN layers of a model share."""

    matrix: Tensor  # [nodes, nodes], sparse: row i has a 1 for each edge into i
    inputs: Tensor  # [nodes, edge columns]: the sum of those edges' `edge_inputs`


def neighbours(graph: Graph, features: Features, dtype: torch.dtype) -> Neighbours:
    n = graph.num_nodes
    dtype = torch.promote_types(dtype, torch.float32)  # sparse products have no half precision
    inputs = edge_inputs(graph.edge_features, features).to(dtype)
    matrix = sparse_matrix(graph.dst, graph.src, inputs.new_ones(graph.num_edges), (n, n))
    return Neighbours(matrix, segment_sum(inputs, graph.dst, n))


class GIN(nn.Module):
    """Add to each node its neighbours' vectors and its edges' vectors, then transform the sum."""

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.edges = nn.Linear(edge_columns(features), width, bias=False)
        nn.init.zeros_(self.edges.weight)  # or at first a node's degree drowns out its features
        self.update = nn.Sequential(
            nn.Linear(width, width, bias=False), NodeBatchNorm(width), nn.ReLU(inplace=True)
        )

    def forward(self, h: Tensor, near: Neighbours) -> Tensor:
        with torch.autocast(h.device.type, enabled=False):
            wide = h.to(near.inputs.dtype)
            total = torch.sparse.addmm(wide, near.matrix, wide)  # h + matrix @ h
            total.addmm_(near.inputs, self.edges.weight.T.to(wide.dtype))
        return self.update(total.to(h.dtype))
