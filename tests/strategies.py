"""Hypothesis strategies for gtutor's types. conftest.py makes every run draw the same examples."""

import networkx as nx
import torch
from hypothesis import strategies as st

from gtutor import Graph


def _pairs(nodes, most):
    node = st.integers(0, nodes - 1)
    return st.integers(0, most).flatmap(
        lambda count: st.lists(st.tuples(node, node), min_size=count, max_size=count)
    )


@st.composite
def graphs(draw, most_nodes=10):
    """Directed, in no order, with repeated edges, self-loops and lone nodes."""
    nodes = draw(st.integers(1, most_nodes))
    edges = draw(_pairs(nodes, 3 * nodes))
    return Graph([u for u, _ in edges], [v for _, v in edges], nodes)


@st.composite
def featured_graphs(draw):
    graph = draw(graphs())
    return graph.replace(
        node_features=torch.randn(graph.num_nodes, 2),
        edge_features=torch.randn(graph.num_edges),
        positions=torch.randn(graph.num_nodes, 3),
    )


@st.composite
def networks(draw, most_nodes=30):
    """Simple undirected networkx graphs, often in pieces."""
    g = nx.empty_graph(draw(st.integers(1, most_nodes)))
    g.add_edges_from((u, v) for u, v in draw(_pairs(len(g), 2 * len(g))) if u != v)
    return g
