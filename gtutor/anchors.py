"""Anchors: a few nodes through which all distances are measured. Edge directions are ignored."""

import numpy as np
import torch
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra
from torch import Tensor

from gtutor.core.counts import Indices, as_count, as_indices
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph
from gtutor.ops.undirected import bare, count_pieces, grow_balls, undirected

__all__ = ["anchor_distances", "capped_dominating_set", "greedy_dominating_set", "sapd"]

MAX_BALL_ENTRIES = 500_000_000  # the greedy algorithm lists every node's ball, at 5 bytes an entry
MAX_RAISED_NODES = 2_000  # in a larger graph, the balls of a raised k would approach N × N entries
MAX_SAPD_NODES = 20_000


def greedy_dominating_set(graph: Graph, k: int) -> Tensor:
    """[anchors]: node numbers such that every node of `graph` is within `k` edges of one of them.

    Again and again it takes the node whose ball of radius k holds the most nodes not yet covered,
    and the lowest such number. The result is in that order, graph by graph. Time and memory grow
    with the total size of the balls.

    >>> greedy_dominating_set(Graph.from_smiles("CCCCCC"), k=1)  # a chain of 6 nodes
    tensor([1, 4])
    """
    check_graph(graph)
    balls = grow_balls(graph, as_count("k", k), MAX_BALL_ENTRIES)
    if balls is None:
        raise ValueError(
            f"Balls of radius {k} around {graph.num_nodes:,} nodes would not fit in memory. "
            f"Use a smaller k, or fewer graphs at a time."
        )
    return _by_graph(graph, torch.tensor(_greedy_cover(balls), dtype=torch.long))


def _greedy_cover(balls: csr_matrix) -> list[int]:
    starts = balls.indptr
    members = balls.indices
    gain = np.diff(starts).astype(np.int64)  # the uncovered nodes in each ball
    covered = np.zeros(len(gain), dtype=bool)
    chosen = []
    while (best := gain.max(initial=0)) > 0:
        # Gains only fall, so one pass serves for every choice that has this gain.
        for node in np.flatnonzero(gain == best).tolist():
            if gain[node] == best:
                chosen.append(node)
                ball = members[starts[node] : starts[node + 1]]
                for new in ball[~covered[ball]].tolist():
                    gain[members[starts[new] : starts[new + 1]]] -= 1  # whose balls it is in
                covered[ball] = True
    return chosen


def capped_dominating_set(graph: Graph, k: int, max_anchors: int) -> tuple[Tensor, Tensor]:
    """At most `max_anchors` anchors for each graph in `graph`, and the radius that they reach.

    The results are node numbers [anchors] and radii [graphs]. It starts at the radius `k`, and
    raises it, graph by graph, until `greedy_dominating_set` gives few enough. A graph of over 2,000
    nodes that needs this gets farthest-first anchors instead, which cost one search each. The
    radius is the largest distance from a node to its nearest anchor. In a graph with more pieces
    than anchors it is inf, and only the largest pieces have one.

    >>> capped_dominating_set(Graph.from_smiles("CCCCC"), k=1, max_anchors=1)  # a chain of 5 nodes
    (tensor([2]), tensor([2.]))
    """
    check_graph(graph)
    k = as_count("k", k)
    cap = as_count("max_anchors", max_anchors, least=1)
    device = graph.src.device
    graph = bare(graph)
    pieces = count_pieces(graph)
    found = [torch.zeros(0, dtype=torch.long)]
    pending = torch.arange(graph.num_graphs)
    while len(pending):
        part = graph.select(pending)
        nodes = torch.isin(graph.graph_id, pending).nonzero()[:, 0]
        anchors = greedy_dominating_set(part, k)
        owner = part.graph_id[anchors]
        done = owner.bincount(minlength=len(pending)) <= pieces[pending].clamp(min=cap)
        found.append(nodes[anchors[done[owner] & (_rank_in_graph(part, anchors) < cap)]])
        large = ~done & (part.sizes > MAX_RAISED_NODES)
        for g in large.nonzero()[:, 0].tolist():
            found.append(nodes[part.graph_id == g][_farthest_first(part.select([g]), cap)])
        pending = pending[~done & ~large]
        k = k + 1
    anchors = _by_graph(graph, torch.cat(found))
    nearest = torch.from_numpy(_nearest(undirected(graph), anchors.numpy())).float()
    radius = torch.zeros(graph.num_graphs).scatter_reduce(0, graph.graph_id, nearest, "amax")
    return anchors.to(device), radius.to(device)


def _farthest_first(graph: Graph, count: int) -> list[int]:
    """One anchor for each of the largest pieces, then always the node farthest from any anchor."""
    edges = undirected(graph)
    _, first, size = np.unique(
        connected_components(edges)[1], return_index=True, return_counts=True
    )
    chosen = first[np.argsort(-size, kind="stable")[:count]].tolist()
    while len(chosen) < count:
        chosen.append(int(_nearest(edges, np.array(chosen)).argmax()))
    return chosen


def anchor_distances(graph: Graph, anchors: Indices) -> Tensor:
    """[nodes, K]: the distance in edges from each node of `graph` to each of K `anchors`.

    `anchors` are node numbers. The distance is inf where there is no path, and directions are
    ignored. In a batch, column a is about each graph's own a-th anchor, and is inf for a graph with
    fewer.

    >>> anchor_distances(Graph.from_smiles("CCCC"), [0, 2]).T  # a chain of 4 nodes
    tensor([[0., 1., 2., 3.],
            [2., 1., 0., 1.]])
    """
    check_graph(graph)
    device = graph.src.device
    graph = bare(graph)
    anchors = as_indices("anchors", anchors, below=graph.num_nodes).cpu()
    column = _rank_in_graph(graph, anchors)
    edges = undirected(graph)
    out = torch.empty(graph.num_nodes, len(column.unique()))
    for a in range(out.shape[1]):  # the graphs do not touch, so one search serves them all
        out[:, a] = torch.from_numpy(_nearest(edges, anchors[column == a].numpy()))
    return out.to(device)


def sapd(graph: Graph, anchors: Indices) -> Tensor:
    """[nodes, nodes]: the length of the shortest path from i to j that visits an anchor.

    `anchors` are numbers of nodes in `graph`. The length is inf if there is no such path. It is a
    full matrix, to look at. Models use `anchor_distances`, and never build it.

    >>> sapd(Graph.from_smiles("CCC"), [0])  # from 1 to 2 by way of 0 takes 3 edges
    tensor([[0., 1., 2.],
            [1., 2., 3.],
            [2., 3., 4.]])
    """
    check_graph(graph)
    if graph.num_nodes > MAX_SAPD_NODES:
        raise ValueError(
            f"A matrix for {graph.num_nodes:,} nodes is too large; the limit is "
            f"{MAX_SAPD_NODES:,}. Use anchor_distances."
        )
    distances = anchor_distances(graph, anchors)
    best = distances.new_full((graph.num_nodes, graph.num_nodes), torch.inf)
    for d in distances.T:
        torch.minimum(best, d[:, None] + d, out=best)
    return best.masked_fill_(graph.graph_id[:, None] != graph.graph_id, torch.inf)


def _nearest(edges: csr_matrix, sources: np.ndarray) -> np.ndarray:
    if not len(sources):
        return np.full(edges.shape[0], np.inf)
    return dijkstra(edges, indices=sources, unweighted=True, min_only=True)


def _by_graph(graph: Graph, anchors: Tensor) -> Tensor:
    anchors = anchors.to(graph.src.device)
    return anchors[graph.graph_id[anchors].argsort(stable=True)]


def _rank_in_graph(graph: Graph, anchors: Tensor) -> Tensor:
    """For each anchor, how many of its own graph's anchors come before it."""
    owner, order = graph.graph_id[anchors].sort(stable=True)
    return (torch.arange(len(owner)) - torch.searchsorted(owner, owner))[order.argsort()]
