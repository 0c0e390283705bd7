"""Each node's k-hop subgraph, as copies of its nodes and edges."""

import numpy as np
import torch
from scipy.sparse import identity

from gtutor.core.segments import runs, starts
from gtutor.graph import Graph
from gtutor.models.network import TooLarge
from gtutor.ops.undirected import undirected

MAX_ENTRIES = 100_000_000


def subgraphs(graph: Graph, hops: int) -> Graph:
    """For each graph, all its nodes' subgraphs side by side. Directions do not limit the hops.

    A copy's two features are the root of its subgraph and the node that it copies, both numbered
    within their own graph.
    """
    device, graph, n = graph.src.device, graph.to("cpu"), graph.num_nodes
    balls = identity(n, dtype=bool, format="csr")
    step, degree = undirected(graph) + balls, graph.src.bincount(minlength=n)
    for hop in range(hops + 1):
        # The edges that leave the copies bound both the next balls and the edges to be copied.
        if (entries := (balls @ np.diff(step.indptr).astype(float)).sum()) > MAX_ENTRIES:
            raise TooLarge(
                f"The {hops}-hop subgraphs could hold {entries:,.0f} edges or more, and the limit "
                f"is {MAX_ENTRIES:,}. Use lsat, which copies nothing, or lower the option hops."
            )
        balls = balls @ step if hop < hops else balls.sorted_indices()
    root, node = (torch.from_numpy(x).long() for x in balls.nonzero())

    # Follow each edge out of each copy, and keep it if its end has a copy with the same root.
    edge = graph.src.argsort(stable=True)[runs(degree, node)]
    src = torch.repeat_interleave(degree[node])
    known, wanted = root * n + node, root[src] * n + graph.dst[edge]
    dst = torch.searchsorted(known, wanted).clamp(max=len(known) - 1)
    inside, owner = known[dst] == wanted, graph.graph_id[root]
    return Graph(
        src[inside],
        dst[inside],
        len(node),
        node_features=torch.stack([root, node], 1) - starts(graph.sizes)[owner, None],
        edge_features=None if graph.edge_features is None else graph.edge_features[edge[inside]],
        sizes=owner.bincount(minlength=graph.num_graphs),
    ).to(device)
