"""The exercises and quizzes of lesson 15."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def most_nodes(batch_size: int, fan_out: int, layers: int) -> int:
    return batch_size * sum(fan_out**step for step in range(layers + 1))


def last_step_only(batch_size: int, fan_out: int, layers: int) -> int:
    """That is the last step alone. Add the batch itself, and each earlier step."""
    return batch_size * fan_out**layers


def one_step_short(batch_size: int, fan_out: int, layers: int) -> int:
    """You stopped one step early. With one layer, the batch's neighbours are needed too."""
    return most_nodes(batch_size, fan_out, layers - 1)


def budget_cases(draw: Draw) -> Iterator[Case]:
    yield 1, 2, 2
    yield 4, 1, 3
    for _ in range(12):
        yield draw.integer(1, 9), draw.integer(2, 6), draw.integer(1, 4)


def estimated_sum(values: Tensor, dst: Tensor, degree: Tensor) -> Tensor:
    kept = dst.bincount(minlength=len(degree))
    return torch.zeros(len(degree)).index_add(0, dst, values * (degree / kept)[dst])


def not_scaled(values: Tensor, dst: Tensor, degree: Tensor) -> Tensor:
    """That is the sample's own sum, which is too small. Each kept edge stands for several."""
    return torch.zeros(len(degree)).index_add(0, dst, values)


def times_degree(values: Tensor, dst: Tensor, degree: Tensor) -> Tensor:
    """You multiplied the sample's sum by the degree. Multiply its mean by the degree."""
    return not_scaled(values, dst, degree) * degree


def nothing_kept(values: Tensor, dst: Tensor, degree: Tensor) -> Tensor:
    """A node with no kept edge gets 0 / 0. Its estimate should be 0."""
    return times_degree(values, dst, degree) / dst.bincount(minlength=len(degree))


def sample_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([1.0, 3]), torch.tensor([0, 0]), torch.tensor([10.0])
    for _ in range(12):
        dst = draw.integers(4, 6)
        yield draw.floats(6), dst, (dst.bincount(minlength=4) * (1 + draw.integers(3, 4))).float()


def mean_of_samples(scores: Tensor, values: Tensor, fan_out: int) -> Tensor:
    kept = torch.combinations(torch.arange(len(scores)), fan_out)  # [samples, fan_out]
    return (scores[kept].softmax(dim=1) * values[kept]).sum(dim=1).mean()


def true_attention(scores: Tensor, values: Tensor, fan_out: int) -> Tensor:
    """That is the result with all neighbours. Each sample takes its own softmax."""
    return scores.softmax(0) @ values


def weights_from_all(scores: Tensor, values: Tensor, fan_out: int) -> Tensor:
    """You took the softmax over all neighbours. Take it over the sampled ones only."""
    return scores.softmax(0) @ values * fan_out / len(scores)


def bias_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([2.0, 0]), torch.tensor([4.0, 0]), 1
    for _ in range(12):
        yield draw.floats(5), draw.floats(5), draw.integer(2, 4)


def hop_tokens(M: Tensor, x: Tensor, hops: int) -> Tensor:
    tokens = [x]
    for _ in range(hops):
        tokens.append(M @ tokens[-1])
    return torch.stack(tokens, dim=1)


def entrywise_power(M: Tensor, x: Tensor, hops: int) -> Tensor:
    """`M ** k` raises each entry to a power. Multiply by M again and again."""
    return torch.stack([x, *(M**k @ x for k in range(1, hops + 1))], dim=1)


def always_one_step(M: Tensor, x: Tensor, hops: int) -> Tensor:
    """Each of your tokens is one step from x. Start each from the token before it."""
    return torch.stack([x, *[M @ x] * hops], dim=1)


def token_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[0.5, 0.5], [0, 1]]), torch.tensor([[4.0], [0]]), 2
    for _ in range(12):
        yield draw.floats(4, 4) / 2, draw.floats(4, 2), draw.integer(1, 3)


def induced(src: Tensor, dst: Tensor, keep: Tensor) -> Tensor:
    number = keep.cumsum(dim=0) - 1  # of each kept node, among the kept ones
    inside = keep[src] & keep[dst]
    return number[torch.stack([src[inside], dst[inside]])]


def old_numbers(src: Tensor, dst: Tensor, keep: Tensor) -> Tensor:
    """The edges are right, but their nodes have the old numbers. `cumsum` gives the new ones."""
    return torch.stack([src, dst])[:, keep[src] & keep[dst]]


def either_end(src: Tensor, dst: Tensor, keep: Tensor) -> Tensor:
    """You kept an edge if one of its ends is kept. Both must be."""
    return (keep.cumsum(0) - 1)[torch.stack([src, dst])[:, keep[src] | keep[dst]]]


def subgraph_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0, 2]), torch.tensor([1, 1]), torch.tensor([False, True, True])
    for src, dst, n in draw.graphs():
        yield src, dst, draw.permutation(n) > 0


EXERCISES = {
    "most_nodes": Exercise(
        "The size of a sample",
        most_nodes,
        budget_cases,
        ("Each step multiplies the number of new nodes by the fan-out, at most.",),
        (last_step_only, one_step_short),
    ),
    "estimated_sum": Exercise(
        "An unbiased sum",
        estimated_sum,
        sample_cases,
        (
            "`dst.bincount(minlength=...)` counts each node's kept edges.",
            "Multiply each value by degree / (number of kept edges), and use `index_add`.",
        ),
        (not_scaled, times_degree, nothing_kept),
        without_loop=True,
    ),
    "mean_of_samples": Exercise(
        "The mean of sampled attention",
        mean_of_samples,
        bias_cases,
        ("`torch.combinations(torch.arange(n), fan_out)` lists every sample.",),
        (true_attention, weights_from_all),
    ),
    "hop_tokens": Exercise(
        "Hop tokens",
        hop_tokens,
        token_cases,
        ("Keep a list that starts with x, and append M times its last entry.",),
        (entrywise_power, always_one_step),
    ),
    "induced": Exercise(
        "The graph without some nodes",
        induced,
        subgraph_cases,
        ("`keep[src] & keep[dst]` marks the edges that stay.", "`keep.cumsum(0) - 1` renumbers."),
        (old_numbers, either_end),
        without_loop=True,
    ),
}

QUIZZES = {
    "batch": Quiz(
        "You run a model of three layers on the whole graph, and take the loss on 32 of its nodes. "
        "What have you saved, compared with the loss on all nodes?",
        (
            ("Almost nothing.", "Every layer still computes every node, and that is the cost."),
            ("Most of the memory.", "The layers' results for all nodes are kept for the gradient."),
            ("Most of the time.", "Only the loss itself is cheaper, and it was cheap already."),
        ),
        right=0,
    ),
    "bias": Quiz(
        "One of a node's 100 neighbours should get nearly all of its attention. With a fan-out of "
        "10, what is the node's result?",
        (
            (
                "A mean in which that neighbour has a tenth of the weight.",
                "The weights sum to 1 over the sample. If drawn, that neighbour gets nearly 1.",
            ),
            (
                "That neighbour's value in one step out of ten, and otherwise a mean of others.",
                "So on average the other neighbours count far too much. That is the bias.",
            ),
            (
                "The right result on average, as with a mean.",
                "A softmax divides by a sum over the sample, and that makes it biased.",
            ),
        ),
        right=1,
    ),
    "tokens": Quiz(
        "What can attention along edges do that hop tokens cannot?",
        (
            ("Use nodes that are three steps away.", "The third hop token holds their average."),
            (
                "Weigh the first hop more than the second.",
                "That is what the attention over the tokens does.",
            ),
            (
                "Pick out one neighbour by its features.",
                "The neighbours are averaged before the model sees them.",
            ),
        ),
        right=2,
    ),
    "inductive": Quiz(
        "A fraud model will score accounts that open next month. Which test fits that use?",
        (
            (
                "Hide random accounts' labels, and train on the whole graph.",
                "That is transductive. The test accounts and their links were used in training.",
            ),
            (
                "Train on the graph as it was a month ago, and test on the newer accounts.",
                "That is inductive, and the test accounts have as few links as real new ones.",
            ),
            (
                "Test on the training accounts, with fresh samples of their neighbours.",
                "Their labels were trained on, so the score says nothing about new accounts.",
            ),
        ),
        right=1,
    ),
}
