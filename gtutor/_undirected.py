"""A Graph as scipy sees it, for searches that ignore the edges' directions."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from gtutor.graph import Graph


def bare(graph: Graph) -> Graph:
    """Only the edges and sizes, on the CPU."""
    return graph.replace(node_features=None, edge_features=None, positions=None).to("cpu")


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
