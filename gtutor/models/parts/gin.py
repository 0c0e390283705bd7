"""Message passing for SAT and GPS: the layer of Xu et al. (2019), with edge features."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gtutor.core.segments import segment_sum, sparse_matrix
from gtutor.graph import Graph
from gtutor.models.parts.embedding import one_hot
from gtutor.models.parts.layers import NodeBatchNorm


class Neighbours(NamedTuple):
    """The edges in the form that all GIN layers of a model share."""

    matrix: Tensor  # [nodes, nodes], sparse: row i has a 1 for each edge into i
    counts: Tensor  # [nodes, categories]: how many of those edges are of each category


def neighbours(graph: Graph, edge_sizes: Sequence[int], dtype: torch.dtype) -> Neighbours:
    sizes = torch.tensor(edge_sizes, device=graph.src.device)
    categories = one_hot(graph.edge_features, sizes).to(dtype)
    ones, n = categories.new_ones(graph.num_edges), graph.num_nodes
    return Neighbours(
        sparse_matrix(graph.dst, graph.src, ones, (n, n)), segment_sum(categories, graph.dst, n)
    )


class GIN(nn.Module):
    """Add to each node its neighbours' vectors and its edges' vectors, then transform the sum."""

    def __init__(self, edge_sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.edges = nn.Linear(sum(edge_sizes), width, bias=False)
        nn.init.zeros_(self.edges.weight)  # or at first a node's degree drowns out its features
        self.update = nn.Sequential(
            nn.Linear(width, width, bias=False), NodeBatchNorm(width), nn.ReLU(inplace=True)
        )

    def forward(self, h: Tensor, near: Neighbours) -> Tensor:
        total = torch.sparse.addmm(h, near.matrix, h)  # h + matrix @ h
        return self.update(total.addmm_(near.counts, self.edges.weight.T))
