"""Message passing for GINE, SAT and GPS: the layer of Xu et al. (2019), with edge features."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gtutor.core.segments import sparse_matrix, sparse_product
from gtutor.graph import Graph
from gtutor.models.parts.embedding import NumberEmbedding, edge_columns, edge_inputs
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.sampling import left_out
from gtutor.task import Features


class Neighbours(NamedTuple):
    """The edges in the form that all GIN layers of a model share."""

    graph: Graph
    edges: Tensor  # [edges, edge columns]: each edge's `edge_inputs`
    matrix: Tensor | None  # [nodes, nodes], sparse, if all edges are alike: a 1 for each edge


def neighbours(graph: Graph, features: Features, dtype: torch.dtype) -> Neighbours:
    edges = edge_inputs(graph.edge_features, features)
    if edge_columns(features) > 1:
        return Neighbours(graph, edges, None)
    ones = edges[:, 0].to(torch.promote_types(dtype, torch.float32))
    if (sample := left_out(graph)) is not None:
        ones = ones * sample.stands_for
    matrix = sparse_matrix(graph.dst, graph.src, ones, (graph.num_nodes, graph.num_nodes))
    return Neighbours(graph, edges, matrix)


class GIN(nn.Module):
    """Add to each node a message from each neighbour, then transform the sum.

    A message is ReLU(the neighbour's vector + the edge's), as in GINE (Hu et al. 2020). Without the
    ReLU, the sum could not tell which edge leads to which neighbour.
    """

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.edges = NumberEmbedding(edge_columns(features), width, bias=False)
        nn.init.zeros_(self.edges.weight)  # or at first a node's degree drowns out its features
        self.activation: nn.Module = nn.ReLU(inplace=True)
        self.update = nn.Sequential(
            nn.Linear(width, width, bias=False), NodeBatchNorm(width), nn.ReLU(inplace=True)
        )

    def forward(self, h: Tensor, near: Neighbours) -> Tensor:
        if near.matrix is not None:  # a node sends the same message along all its edges
            messages = self.activation(h + self.edges.weight.T)  # [nodes, width]
            return self.update(h + sparse_product(near.matrix, messages))
        e = self.edges(near.edges)  # [edges, width]
        messages = self.activation(h.index_select(0, near.graph.src) + e)
        if (sample := left_out(near.graph)) is not None:
            messages = messages * sample.stands_for[:, None]
        return self.update(h.index_add(0, near.graph.dst, messages.to(h.dtype)))
