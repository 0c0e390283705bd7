"""What DGT works out before training: each node's lists of related nodes, and Katz scores."""

import torch
from torch import Tensor
from torch.nn import functional as F

from gtutor.core.segments import sparse_matrix, starts
from gtutor.graph import Graph
from gtutor.ops.undirected import stacks

STEPS = 6  # of the searches; nodes further away than this tie
CARRY_ON = 0.85  # PageRank's chance of another step
PRECISION = 9_973  # steps in a score of 1; a prime, so that simple fractions are not rounded from ½
AT_ONCE = 128  # columns of a large graph's N × N scores


def orderings(graph: Graph, inputs: Tensor, length: int) -> Tensor:
    """[nodes, 3, length]: the first nodes of i's own graph by distance, by personalised PageRank
    and by the cosine of `inputs`, as j - i. A smaller graph repeats its last."""
    out = torch.zeros(graph.num_nodes, 3, length, dtype=torch.long)
    for _, group, nodes in stacks(graph):
        count, n = nodes.shape
        total = nodes.numel()
        chance = CARRY_ON / group.src.bincount()[group.src].float()
        step = sparse_matrix(group.dst, group.src, chance, (total, total))
        unit = F.normalize(inputs[nodes].float(), dim=-1)  # [graphs, n, columns]
        for sources in torch.arange(n).split(AT_ONCE):
            walk = F.one_hot(sources, n).T.float().repeat(count, 1)  # [all nodes, sources]
            rank = walk.clone()
            nearness = walk.clone()
            for _ in range(STEPS):
                walk = step @ walk
                nearness += rank.add_(walk).sign()
            rank, nearness = (x.view(count, n, -1).mT for x in (rank, nearness))
            # Rounded, so that equal scores tie whatever order they were summed in. Ties go to the
            # nearer node, and then to the lower number.
            ties = nearness.long() * n - torch.arange(n)
            for c, score in enumerate([None, rank, unit[:, sources] @ unit.mT]):
                whole = 0 if score is None else (score.double() * PRECISION).round().long()
                best = (whole * (STEPS + 3) * n + ties).topk(min(length, n)).indices
                best = best[..., torch.arange(length).clamp(max=n - 1)]
                out[nodes[:, sources], c] = best - sources[:, None]
    return out


def katz(graph: Graph, size: int, beta: float = 0.25, steps: int = 3) -> Tensor:
    """[nodes, size]: log(1 + Σ βᵗ⁻¹ Aᵗ), in the columns of each graph's nodes of highest degree."""
    n = graph.num_nodes
    degree = graph.dst.bincount(minlength=graph.num_nodes)
    order = (graph.graph_id * (graph.num_edges + 1) - degree).argsort(stable=True)
    place = torch.arange(n) - starts(graph.sizes)[graph.graph_id]
    walks = torch.zeros(n, size)
    total = torch.zeros(n, size)
    walks[order[place < size], place[place < size]] = 1
    a = sparse_matrix(graph.dst, graph.src, torch.ones(graph.num_edges), (n, n))
    for t in range(steps):
        walks = a @ walks
        total += beta**t * walks
    return total.log1p()
