"""From a vector for each node to a vector for each graph."""

from torch import Tensor

from gtutor.core.segments import segment_max, segment_sum
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph, check_shape, working_dtype


def pool(graph: Graph, h: Tensor, how: str = "mean") -> Tensor:
    """[graphs, width]: `h` [nodes, width] reduced over each graph of the batch `graph`.

    `how` is "sum", "mean" or "max".

    >>> two = Graph([], [], 3, sizes=[2, 1])  # nodes 0 and 1, and node 2
    >>> pool(two, torch.tensor([[1.0], [3.0], [5.0]])).tolist()
    [[2.0], [5.0]]
    """
    check_graph(graph)
    check_shape("h", h, nodes=graph.num_nodes, width=None)
    if how not in ("sum", "mean", "max"):
        raise ValueError(f"how must be 'sum', 'mean' or 'max', not {how!r}.")
    if how == "max":
        return segment_max(h, graph.graph_id, graph.num_graphs)
    total = segment_sum(h.to(working_dtype(h)), graph.graph_id, graph.num_graphs)
    if how == "mean":
        total = total / graph.sizes.clamp(min=1)[:, None]
    return total.to(h.dtype)
