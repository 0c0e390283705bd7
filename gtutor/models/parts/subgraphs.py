"""Each node's k-hop subgraph, as copies of its nodes and edges."""

import torch

from gtutor.core.segments import runs, starts
from gtutor.graph import Graph
from gtutor.models.body import TooLarge
from gtutor.ops.undirected import grow_balls

MAX_ENTRIES = 100_000_000
MAX_COPIES = 5_000_000  # of one graph's nodes, each of which gets a vector in the same step


def subgraphs(graph: Graph, hops: int) -> Graph:
    """For each graph, all its nodes' subgraphs side by side. Directions do not limit the hops.

    A copy's two features are the root of its subgraph and the node that it copies, both numbered
    within their own graph.
    """
    device = graph.src.device
    n = graph.num_nodes
    graph = graph.to("cpu")
    degree = graph.src.bincount(minlength=n)
    balls = grow_balls(graph, hops, MAX_ENTRIES)
    # Each copy of a node counts once, and once more for each edge that leaves it.
    if balls is None or (balls @ (degree + 1).double().numpy()).sum() > MAX_ENTRIES:
        raise TooLarge(
            f"The {hops}-hop subgraphs could hold more than the limit of {MAX_ENTRIES:,} edges. "
            f"Use lsat, which copies nothing, or lower the option hops."
        )
    copies = graph.graph_id.bincount(torch.from_numpy(balls.getnnz(axis=1)))  # [graphs]
    if (copies > MAX_COPIES).any():
        raise TooLarge(
            f"A graph's {hops}-hop subgraphs hold more than the limit of {MAX_COPIES:,} nodes. "
            f"Use lsat, which copies nothing, or lower the option hops."
        )
    root, node = (torch.from_numpy(x).long() for x in balls.sorted_indices().nonzero())  # [copies]

    # Follow each edge out of each copy, and keep it if its end has a copy with the same root.
    edge = graph.src.argsort(stable=True)[runs(degree, node)]
    src = torch.repeat_interleave(degree[node])
    known = root * n + node  # each copy as one number, in rising order
    wanted = root[src] * n + graph.dst[edge]
    dst = torch.searchsorted(known, wanted).clamp(max=len(known) - 1)
    inside = known[dst] == wanted
    owner = graph.graph_id[root]
    return Graph(
        src[inside],
        dst[inside],
        len(node),
        node_features=torch.stack([root, node], 1) - starts(graph.sizes)[owner, None],
        edge_features=None if graph.edge_features is None else graph.edge_features[edge[inside]],
        sizes=owner.bincount(minlength=graph.num_graphs),
    ).to(device)
