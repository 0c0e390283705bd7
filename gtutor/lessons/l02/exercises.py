"""The exercises and quizzes of lesson 2."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, any_dgl
from gtutor.graph import Graph

dgl = any_dgl()


def differences(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    g = dgl.graph((src, dst), num_nodes=len(h))
    return dgl.ops.copy_e_sum(g, dgl.ops.u_sub_v(g, h, h))


def own_minus_neighbour(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """Every sign is flipped. It is the source minus the destination: u minus v."""
    return -differences(src, dst, h)


def stays_on_edges(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """That is a row for each edge. An operator whose name ends in `_sum` adds up those rows at each
    node."""
    return h[src] - h[dst]


def subtracts_once(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """You subtracted a node's own vector once. It should be subtracted once per incoming edge."""
    return torch.zeros_like(h).index_add(0, dst, h[src]) - h


def difference_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 2)


def post_norm(h: Tensor, update: Tensor) -> Tensor:
    x = h + update
    mean = x.mean(dim=1, keepdim=True)
    variance = ((x - mean) ** 2).mean(dim=1, keepdim=True)
    return (x - mean) / (variance + 1e-5).sqrt()


def normalises_columns(h: Tensor, update: Tensor) -> Tensor:
    """You normalised each feature across the nodes, which is BatchNorm. LayerNorm uses `dim=1`."""
    return post_norm(h.T, update.T).T


def unbiased_variance(h: Tensor, update: Tensor) -> Tensor:
    """`var` and `std` divide by width − 1 unless told otherwise. LayerNorm divides by the width."""
    x = h + update
    return (x - x.mean(1, keepdim=True)) / (x.var(1, keepdim=True) + 1e-5).sqrt()


def adds_afterwards(h: Tensor, update: Tensor) -> Tensor:
    """You normalised the update, then added it. In this layer the sum is what is normalised."""
    return h + post_norm(0 * h, update)


def no_epsilon(h: Tensor, update: Tensor) -> Tensor:
    """A row whose entries are all equal has no variance, and gave 0 / 0. Add 1e-5
    under the root."""
    x = h + update
    return (x - x.mean(1, keepdim=True)) / x.std(1, keepdim=True, correction=0)


def norm_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 0.0], [0.0, 2.0]]), torch.tensor([[2.0, 1.0], [0.0, 4.0]])
    yield torch.tensor([[1.0, 2.0, 3.0], [1.0, 5.0, 0.0]]), torch.tensor([[2.0, 1, 0], [0, 0, 0]])
    yield torch.tensor([[0.0, 0.01, 0.0], [1, 1, 1]]), torch.zeros(2, 3)  # here the 1e-5 matters
    for _ in range(14):
        n, width = draw.integer(3, 5), draw.integer(6, 8)
        yield 2 * draw.floats(n, width), draw.floats(n, width)


def within_hops(adjacency: Tensor, hops: int) -> Tensor:
    reached = torch.eye(len(adjacency))
    for _ in range(hops):
        reached = (reached + adjacency @ reached).clamp(max=1)  # the residual path, and attention
    return reached


def exactly_so_many(adjacency: Tensor, hops: int) -> Tensor:
    """You found the walks (sequences of edges) of exactly `hops` steps. The residual path keeps
    what a node already has, so shorter walks count too."""
    return adjacency.matrix_power(hops).clamp(max=1)


def counts_walks(adjacency: Tensor, hops: int) -> Tensor:
    """You counted the walks (sequences of edges) from j to i. We only want to know whether there is
    one: 0 or 1."""
    return (adjacency + torch.eye(len(adjacency))).matrix_power(hops)


def against_the_edges(adjacency: Tensor, hops: int) -> Tensor:
    """Your matrix is transposed. Row i lists the nodes that reach i, as in `adjacency`."""
    return within_hops(adjacency.T, hops)


def entrywise_power(adjacency: Tensor, hops: int) -> Tensor:
    """`**` raises each entry to a power on its own. Walks need matrix products: `@`."""
    return ((adjacency + torch.eye(len(adjacency))) ** hops).clamp(max=1)


def hop_cases(draw: Draw) -> Iterator[Case]:
    for i, (src, dst, n) in enumerate(draw.graphs(repeats=False)):
        yield Graph(src, dst, n).adjacency(), (1, 2, 2, 3, 0)[i % 5]


def renumber(src: Tensor, dst: Tensor, order: Tensor) -> Tensor:
    new_number = order.argsort()  # order maps new to old; its inverse maps old to new
    return torch.stack([new_number[src], new_number[dst]])


def uses_order_directly(src: Tensor, dst: Tensor, order: Tensor) -> Tensor:
    """`order` turns a new number into an old one. The edges hold old numbers, so you need its
    inverse."""
    return torch.stack([order[src], order[dst]])


def keeps_old_numbers(src: Tensor, dst: Tensor, order: Tensor) -> Tensor:
    """The edges still hold the old numbers, which now belong to other nodes."""
    return torch.stack([src, dst])


def renumber_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0]), torch.tensor([1]), torch.tensor([1, 2, 0])
    for src, dst, n in draw.graphs():
        if n > 3:
            yield src, dst, draw.permutation(n)


def edge_attention(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor, e: Tensor) -> Tensor:
    g = dgl.graph((src, dst), num_nodes=len(q))
    scores = dgl.ops.u_dot_v(g, k, q) + dgl.ops.e_dot_v(g, e, q)  # q · (k + e)
    weights = dgl.ops.edge_softmax(g, scores / q.shape[-1] ** 0.5)
    return dgl.ops.u_mul_e_sum(g, v, weights) + dgl.ops.copy_e_sum(g, weights * e)


def _from_parts(dst: Tensor, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attention from a key and a value on each edge."""
    g = dgl.graph((dst, dst), num_nodes=len(q))
    weights = dgl.ops.edge_softmax(g, (q[dst] * keys).sum(-1, keepdim=True) / q.shape[-1] ** 0.5)
    return torch.zeros_like(q).index_add(0, dst, weights * values)


def not_in_values(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor, e: Tensor) -> Tensor:
    """Your weights are right, but `e` is missing from the values."""
    return _from_parts(dst, q, k[src] + e, v[src])


def not_in_keys(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor, e: Tensor) -> Tensor:
    """`e` is missing from the scores: q · (k + e) has the second term q · e."""
    return _from_parts(dst, q, k[src], v[src] + e)


def unweighted(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor, e: Tensor) -> Tensor:
    """You added up the `e` of the incoming edges as they are. Multiply each by its weight first."""
    return not_in_values(src, dst, q, k, v, e).index_add(0, dst, e)


def unscaled(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor, e: Tensor) -> Tensor:
    """The scores were not divided by √D."""
    return edge_attention(src, dst, q * q.shape[-1] ** 0.5, k, v, e)


def edge_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        heads = 1 if n < 5 else 3
        yield src, dst, *(draw.floats(rows, heads, 2) for rows in (n, n, n, len(src)))


EXERCISES = {
    "differences": Exercise(
        "Compose two operators",
        differences,
        difference_cases,
        (
            "First make a row for each edge: u minus v. Then sum the edges' rows at "
            "each destination.",
            "The operators are `u_sub_v(g, h, h)` and `copy_e_sum(g, rows)`.",
        ),
        (own_minus_neighbour, stays_on_edges, subtracts_once),
    ),
    "within_hops": Exercise(
        "The receptive field",
        within_hops,
        hop_cases,
        (
            "With no layers, each node is reached only by itself: the identity matrix.",
            "In each layer a node keeps what had reached it, and gains what had "
            "reached its neighbours: "
            "`reached + adjacency @ reached`. Bring that back to 0s and 1s.",
        ),
        (exactly_so_many, counts_walks, against_the_edges, entrywise_power),
    ),
    "renumber": Exercise(
        "Renumber the edges",
        renumber,
        renumber_cases,
        (
            "With order = [1, 2, 0], old node 1 is now node 0. Where are old nodes 0 and 2?",
            "`order.argsort()` is the inverse permutation. Index it with `src` and with `dst`.",
        ),
        (uses_order_directly, keeps_old_numbers),
    ),
    "post_norm": Exercise(
        "Add and normalise",
        post_norm,
        norm_cases,
        (
            "Add first. Then take the mean and variance of each row, with `dim=1, keepdim=True`.",
            "The variance is the plain mean of the squared deviations: `var(..., correction=0)`.",
        ),
        (normalises_columns, unbiased_variance, adds_afterwards, no_epsilon),
    ),
    "edge_attention": Exercise(
        "Bonds in keys and values",
        edge_attention,
        edge_cases,
        (
            "Expand the brackets. The score is q·k + q·e, and the output is Σ weight × v + Σ "
            "weight × e.",
            "q·e is `e_dot_v(g, e, q)`. `weights * e` has a row for each edge, and "
            "`copy_e_sum` adds up those rows at the destinations.",
        ),
        (not_in_values, not_in_keys, unweighted, unscaled),
    ),
}

QUIZZES = {
    "direction": Quiz(
        "By mistake you build the DGL graph from (dst, src). Which test catches it?",
        (
            (
                "Comparing with masked dense attention on a thousand molecules.",
                "Reversing every edge of a molecule gives the same set of edges, so "
                "all thousand pass.",
            ),
            (
                "Checking that each node's weights add up to 1.",
                "They still do: the softmax is correct, on the wrong graph.",
            ),
            (
                "Comparing with masked dense attention on the single edge 0 → 1.",
                "Node 1 should get node 0's value and node 0 should get zeros. With the mistake "
                "it is the other way round. Only a directed graph shows the mistake.",
            ),
        ),
        right=2,
    ),
    "reach": Quiz(
        "Two atoms are 6 bonds apart, and your model has 3 layers over the bonds. "
        "Which change lets "
        "one atom's final vector depend on the other?",
        (
            (
                "Twice as many heads.",
                "All heads use the same edges, so information still travels one bond per layer.",
            ),
            (
                "Edges between all atoms that are at most 2 bonds apart.",
                "Each layer then covers 2 bonds, and 3 × 2 = 6.",
            ),
            (
                "A wider feed-forward network.",
                "It works on each node alone, and moves nothing between nodes.",
            ),
        ),
        right=1,
    ),
    "batch_norm": Quiz(
        "A model with BatchNorm predicts 0.3 for a molecule alone, and 0.6 for the "
        "same molecule in "
        "a batch. What is the likeliest cause?",
        (
            (
                "Nobody called `model.eval()`.",
                "In training mode BatchNorm uses the mean and variance of the current batch. In "
                "evaluation mode it uses stored ones, and batch mates no longer matter.",
            ),
            (
                "Attention leaks between the molecules of a batch.",
                "No edge joins two molecules, so sparse attention cannot carry anything across.",
            ),
            (
                "The atoms have other numbers in the batch.",
                "They do, but the layer is permutation equivariant: node numbers are not an input.",
            ),
        ),
        right=0,
    ),
}
