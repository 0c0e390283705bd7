"""The exercises and quizzes of lesson 11."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.encodings import random_walk_pairs
from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, forms_all_pairs


def first_arrival(walks: Tensor) -> Tensor:
    not_yet = walks.cumsum(dim=2) == 0  # [N, N, K]
    return not_yet.sum(dim=2)


def likeliest_step(walks: Tensor) -> Tensor:
    """You found the step with the largest chance. Find the first whose chance is above 0."""
    return walks.argmax(2).where(walks.sum(2) > 0, walks.shape[2])


def zero_if_never(walks: Tensor) -> Tensor:
    """A pair that no walk joins got 0, as if it were one node. It should get K."""
    return (walks > 0).long().argmax(2)


def all_the_zeros(walks: Tensor) -> Tensor:
    """You counted all the zeros. Count only those before the first nonzero entry."""
    return (walks == 0).sum(2)


def walk_cases(draw: Draw) -> Iterator[Case]:
    for n in range(3, 11):
        graph = draw.connected_graph(n, n % 3 // 2)
        yield (random_walk_pairs(graph, 2 + n % 5).view(n, n, -1),)


def pair_output(weights: Tensor, v: Tensor, u: Tensor, W3: Tensor) -> Tensor:
    of_pairs = torch.einsum("ij,ijd->id", weights, u)
    return weights @ v + of_pairs @ W3


def pairs_unweighted(weights: Tensor, v: Tensor, u: Tensor, W3: Tensor) -> Tensor:
    """The pairs' vectors need the weights too, and not only the values."""
    return weights @ v + u.sum(1) @ W3


def pairs_swapped(weights: Tensor, v: Tensor, u: Tensor, W3: Tensor) -> Tensor:
    """You used `u[j, i]`. The query is the first index of u, as it is of the weights."""
    return pair_output(weights, v, u.transpose(0, 1), W3)


def map_transposed(weights: Tensor, v: Tensor, u: Tensor, W3: Tensor) -> Tensor:
    """W3 is transposed. The vectors are rows, so multiply as `u[i, j] @ W3`."""
    return pair_output(weights, v, u, W3.T)


def pair_cases(draw: Draw) -> Iterator[Case]:
    for n in range(2, 8):
        yield (
            draw.floats(n, n).softmax(1),
            draw.floats(n, 2),
            draw.floats(n, n, 2),
            draw.floats(2, 2),
        )


def ring_through(order: Tensor) -> Tensor:
    A = torch.zeros(len(order), len(order))
    A[order, order.roll(1)] = 1
    return A + A.T


def one_way(order: Tensor) -> Tensor:
    """Your ring runs one way only. Each edge needs both of its directions."""
    return torch.eye(len(order))[order.roll(-1)][order.argsort()]


def other_way(order: Tensor) -> Tensor:
    """Your ring runs one way only. Add its transpose."""
    return one_way(order).T


def left_open(order: Tensor) -> Tensor:
    """That is a chain. Join the last node of `order` to the first."""
    A = ring_through(order)
    A[order[0], order[-1]] = A[order[-1], order[0]] = 0
    return A


def order_cases(draw: Draw) -> Iterator[Case]:
    yield (torch.tensor([0, 2, 1, 3]),)
    for n in range(3, 10):
        yield (draw.permutation(n),)


def spectral_gap(A: Tensor) -> Tensor:
    M = A / A.sum(dim=1, keepdim=True)
    return 1 - torch.linalg.eigvalsh(M)[-2]


def second_smallest(A: Tensor) -> Tensor:
    """`eigvalsh` lists the smallest first, so the second largest has the index -2."""
    return 1 - torch.linalg.eigvalsh(A / A.sum(1, keepdim=True))[1]


def of_the_adjacency(A: Tensor) -> Tensor:
    """You took the eigenvalues of A. Divide it by the degree first."""
    return 1 - torch.linalg.eigvalsh(A)[-2]


def regular_cases(draw: Draw) -> Iterator[Case]:
    yield (ring_through(torch.arange(6)),)
    for n in range(6, 13):
        yield (sum(ring_through(draw.permutation(n)) for _ in range(1 + n % 3)),)


def simple_linear(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    N = len(v)
    above = N * v + q @ (k.T @ v)
    below = N + q @ k.sum(dim=0)
    return above / below[:, None]


def only_by_n(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """You divided by N alone. The sum of a row's scores belongs in the denominator too."""
    return v + q @ (k.T @ v) / len(v)


def own_value_once(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """A node's own value counts N times in the numerator, and not once."""
    return (v + q @ (k.T @ v)) / (len(v) + q @ k.sum(0))[:, None]


def simple_cases(draw: Draw) -> Iterator[Case]:
    for n in range(2, 9):
        yield draw.floats(n, 3) / 4, draw.floats(n, 3) / 4, draw.floats(n, 2)


EXERCISES = {
    "first_arrival": Exercise(
        "Distances from walks",
        first_arrival,
        walk_cases,
        (
            "The distance is the number of zeros that a pair's vector starts with.",
            "`walks.cumsum(dim=2)` stays 0 until the first arrival, and is never 0 afterwards.",
        ),
        (likeliest_step, zero_if_never, all_the_zeros),
    ),
    "pair_output": Exercise(
        "A node's output in GRIT",
        pair_output,
        pair_cases,
        (
            "The sum has two parts. The first is the usual `weights @ v`.",
            'For the second, `torch.einsum("ij,ijd->id", weights, u)`. Then multiply by W3.',
        ),
        (pairs_unweighted, pairs_swapped, map_transposed),
        without_loop=True,
    ),
    "ring_through": Exercise(
        "A ring through all the nodes",
        ring_through,
        order_cases,
        (
            "`order.roll(1)` holds each node's predecessor. The first node's is the last node.",
            "Set `A[order, order.roll(1)]` to 1, and add the other direction.",
        ),
        (one_way, other_way, left_open),
    ),
    "spectral_gap": Exercise(
        "The spectral gap",
        spectral_gap,
        regular_cases,
        (
            "Divide A by the degree. That is symmetric, since all the degrees are equal.",
            "`torch.linalg.eigvalsh` returns a symmetric matrix's eigenvalues, the smallest first.",
        ),
        (second_smallest, of_the_adjacency),
    ),
    "simple_linear": Exercise(
        "SGFormer's attention in linear time",
        simple_linear,
        simple_cases,
        (
            "In the numerator, use associativity as in lesson 4: `q @ (k.T @ v)`.",
            "In the denominator, the sum over j of q[i] · k[j] is q[i] · (the sum of all keys).",
        ),
        (only_by_n, own_value_once),
        objection=lambda answer: forms_all_pairs(answer, 3, 3, 2),
    ),
}

QUIZZES = {
    "pairs": Quiz(
        "At width 64, one tensor of GRIT's pair vectors takes 0.1 MB for a molecule of 20 atoms. "
        "What would it take for a graph of 10,000 nodes?",
        (
            (
                "About 50 MB.",
                "That is 500 times as much, for 500 times the nodes. But the number of pairs "
                "grows like N².",
            ),
            (
                "About 25 GB.",
                "There are 500² times the pairs. And training keeps several such tensors for each "
                "layer.",
            ),
            (
                "It depends on the number of edges.",
                "Every pair has a vector, whether or not an edge joins it.",
            ),
        ),
        right=1,
    ),
    "expander": Quiz(
        "What does an expander's edge tell the model about the two nodes that it joins?",
        (
            (
                "That they are far apart.",
                "In a large graph most are, but only by chance. It may also join two neighbours.",
            ),
            (
                "That they are alike.",
                "The rings are drawn before any feature is looked at.",
            ),
            (
                "Nothing.",
                "It is only a way for messages to travel. So this kind of edge has its own "
                "vector, and the model does not confuse it with a bond.",
            ),
        ),
        right=2,
    ),
    "ablation": Quiz(
        "A transformer beats a published GCN. With its attention taken out, and trained again, it "
        "scores the same. What have you learned?",
        (
            (
                "Attention is useless on graphs.",
                "One task cannot show that. On the lookup, only models with attention succeeded.",
            ),
            (
                "On this task, the lead comes from its other parts or from its training.",
                "So the model may well be good, but not because of its attention.",
            ),
            (
                "The attention has a bug.",
                "That is worth a check. But a correct attention can also have nothing to add.",
            ),
        ),
        right=1,
    ),
}
