"""A Graph on the CPU as searches want it: in stacks of one size, or as a matrix for scipy."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_matrix, identity
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gtutor.core.segments import starts
from gtutor.graph import Graph


def bare(graph: Graph) -> Graph:
    """Only the edges and sizes, on the CPU."""
    return Graph(graph.src, graph.dst, graph.num_nodes, sizes=graph.sizes).to("cpu")


def stacks(graph: Graph, entries: int = 500_000) -> Iterator[tuple[Tensor, Graph, Tensor]]:
    """Batches of graphs of one size n, whose n × n matrices have about so many entries in all.

    Yields the graphs' numbers, their batch, and their nodes' numbers [graphs, n].
    """
    for n in graph.sizes[graph.sizes > 0].unique().tolist():
        for ids in (graph.sizes == n).nonzero()[:, 0].split(max(1, entries // n**2)):
            yield ids, graph.select(ids), starts(graph.sizes)[ids, None] + torch.arange(n)


def undirected(graph: Graph) -> csr_matrix:
    """A symmetric matrix of booleans: is there an edge between i and j, either way?"""
    ends = graph.src.cpu().numpy(), graph.dst.cpu().numpy()
    edges = csr_matrix((np.ones(graph.num_edges, dtype=bool), ends), shape=(graph.num_nodes,) * 2)
    return edges + edges.T


def count_pieces(graph: Graph) -> Tensor:
    """[graphs]: the number of connected components in each."""
    _, piece = connected_components(undirected(graph), directed=False)
    _, one_node_of_each = np.unique(piece, return_index=True)
    return graph.graph_id[one_node_of_each].bincount(minlength=graph.num_graphs)


def grow_balls(graph: Graph, radius: int, limit: int) -> csr_matrix | None:
    """Row i marks the nodes within `radius` edges of i. None if that could pass `limit` entries."""
    balls = identity(graph.num_nodes, dtype=bool, format="csr")
    step = undirected(graph) + balls
    ways_on = np.diff(step.indptr).astype(float)  # from each node, staying put included
    for _ in range(radius):
        next_sizes = (balls @ ways_on).clip(max=graph.num_nodes)  # at most
        if next_sizes.sum() > limit:
            return None
        grown = balls @ step
        if grown.nnz == balls.nnz:
            break
        balls = grown
    return balls
