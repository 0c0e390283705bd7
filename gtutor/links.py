"""How likely is a link? Formulas that need no training, and the ranks by which all are scored.

A function here takes a graph whose edges go both ways, and some `sources`. It gives a row of scores
for each source, [sources, nodes], so nothing holds nodes × nodes numbers.
"""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_matrix, diags
from torch import Tensor
from torch.nn import functional as F

from gtutor.core.counts import Indices, as_indices
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph

__all__ = ["heuristic", "ranks"]

Scorer = Callable[[Tensor], Tensor]  # from sources to their scores [sources, nodes]
STEPS = 5  # of the longest walk


def matrix_of(graph: Graph, weights: Tensor | None = None) -> csr_matrix:
    """`graph.adjacency()`, sparse, with these `weights` [edges] in place of the 1s."""
    values = np.ones(graph.num_edges) if weights is None else weights.cpu().numpy()
    ends = graph.dst.cpu().numpy(), graph.src.cpu().numpy()
    return csr_matrix((values.astype(np.float32), ends), shape=(graph.num_nodes,) * 2)


def normalised(a: csr_matrix) -> csr_matrix:
    """Each entry over the square roots of its row's sum and of its column's, as in a GCN."""
    rows, columns = (np.asarray(a.sum(axis)).ravel().clip(min=1e-12) ** -0.5 for axis in (1, 0))
    return (diags(rows) @ a @ diags(columns)).tocsr()


def walks(step: csr_matrix, sources: Tensor) -> Tensor:
    """[sources, nodes, STEPS]: the sources' rows of the symmetric `step`, and of its powers."""
    reached = [step[sources.cpu().numpy()].toarray().T]  # [nodes, sources]
    for _ in range(STEPS - 1):
        reached.append(step @ reached[-1])
    return torch.from_numpy(np.stack(reached)).permute(2, 1, 0)


def profiles(graph: Graph, x: Tensor) -> Tensor:
    """[nodes, 2, columns], of length 1: the features x, and their average over two steps.

    Where there are no negative numbers, as with words, a rare column counts for more.
    """
    x = x.float().cpu()
    if x.numel() and x.min() >= 0:
        x = x * ((1 + len(x)) / (1 + (x > 0).sum(0))).log1p()
    x = F.normalize(x, dim=1)
    average = normalised(matrix_of(graph.add_self_loops()))
    smoothed = torch.from_numpy(average @ (average @ x.numpy()))
    return torch.stack([x, F.normalize(smoothed, dim=1)], dim=1)


# What each common neighbour adds, given its degree.
SHARED: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "common neighbours": np.ones_like,
    "Adamic-Adar": lambda degree: 1 / np.log(degree.clip(min=2)),
    "resource allocation": lambda degree: 1 / degree.clip(min=1),
}
FROM_EDGES = (*SHARED, "short walks", "degree")
FROM_FEATURES = ("similar features", "similar neighbourhoods")


def heuristic(name: str, graph: Graph) -> Scorer:
    """A function from node numbers [sources] to the scores of their links [sources, nodes].

    A higher score means a likelier link. The edges of `graph` must go both ways. `name` chooses the
    formula:

    - "common neighbours" counts them. "Adamic-Adar" gives each 1 / log(its degree), and
      "resource allocation" gives each 1 / its degree.
    - "short walks" sums the walks of 2 to 5 steps, with a GCN's weights.
    - "degree" is the other node's number of links.
    - "similar features" is the cosine of the nodes' features. "similar neighbourhoods" averages
      them over two steps first.

    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3)
    >>> heuristic("resource allocation", path)([0]).tolist()
    [[0.5, 0.0, 0.5]]
    """
    check_graph(graph)
    if name not in FROM_EDGES + FROM_FEATURES:
        known = ", ".join(map(repr, FROM_EDGES + FROM_FEATURES))
        raise ValueError(f"There is no heuristic {name!r}. Choose {known}.")
    a = matrix_of(graph)
    degree = np.asarray(a.sum(1)).ravel()
    if name in FROM_FEATURES:
        if graph.node_features is None or not graph.node_features.is_floating_point():
            raise ValueError(f"{name!r} needs nodes whose features are numbers.")
        x = profiles(graph, graph.node_features)[:, FROM_FEATURES.index(name)]
    elif name in SHARED:
        second_step = diags(SHARED[name](degree)) @ a
    elif name == "short walks":
        step = normalised(a)

    def scores(sources: Indices) -> Tensor:
        ids = as_indices("sources", sources, below=graph.num_nodes).cpu()
        if name in SHARED:
            return torch.from_numpy((a[ids.numpy()] @ second_step).toarray())
        if name == "short walks":
            return walks(step, ids)[..., 1:].sum(-1)
        if name == "degree":
            return torch.from_numpy(degree).repeat(len(ids), 1)
        return x[ids] @ x.T

    return scores


def ranks(scores: Tensor, targets: Tensor, barred: Tensor) -> Tensor:
    """[rows]: the place of each row's target among its columns, where 1 is the highest score.

    `scores` is [rows, columns], and `targets` [rows] names a column in each row. Columns that are
    True in `barred` [rows, columns] do not compete. Equal scores share the mean of their places, so
    that a constant answer gains nothing.

    >>> scores = torch.tensor([[9.0, 5.0, 3.0, 3.0]])
    >>> ranks(scores, torch.tensor([3]), torch.tensor([[True, False, False, False]]))
    tensor([2.5000])
    """
    if scores.isnan().any():
        raise ValueError("Some scores are NaN. If training diverged, lower the learning rate.")
    own = scores.gather(1, targets[:, None])  # [rows, 1]
    rivals = (~barred).scatter(1, targets[:, None], False)
    return 1 + (rivals & (scores > own)).sum(1) + (rivals & (scores == own)).sum(1) / 2
