"""The exercises and quizzes of lesson 9."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def least_time(operations: Tensor, traffic: Tensor, peak: float, bandwidth: float) -> Tensor:
    return torch.maximum(operations / peak, traffic / bandwidth).sum()


def adds_both(operations: Tensor, traffic: Tensor, peak: float, bandwidth: float) -> Tensor:
    """Fetching and computing go on at the same time, so only the slower of the two counts."""
    return (operations / peak + traffic / bandwidth).sum()


def one_roof_for_all(operations: Tensor, traffic: Tensor, peak: float, bandwidth: float) -> Tensor:
    """You added up the steps first. They run one after another, so find each one's time first."""
    return torch.maximum(operations.sum() / peak, traffic.sum() / bandwidth)


def takes_the_shorter(operations: Tensor, traffic: Tensor, peak: float, bandwidth: float) -> Tensor:
    """The roofline takes the smaller of two speeds, and that is the longer of the two times."""
    return torch.minimum(operations / peak, traffic / bandwidth).sum()


def time_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([8.0, 1.0]), torch.tensor([1.0, 4.0]), 2.0, 1.0
    for _ in range(14):
        yield 1.0 + draw.integers(40, 3), 1.0 + draw.integers(9, 3), draw.integer(5, 9), 2


def merge(a: Tensor, b: Tensor) -> Tensor:
    top = torch.maximum(a[0], b[0])
    rest = (a[0] - top).exp() * a[1:] + (b[0] - top).exp() * b[1:]
    return torch.cat([top[None], rest])


def not_rescaled(a: Tensor, b: Tensor) -> Tensor:
    """The two states have different values of `top`. Rescale both to the larger one first."""
    return torch.cat([torch.maximum(a[:1], b[:1]), a[1:] + b[1:]])


def only_totals_rescaled(a: Tensor, b: Tensor) -> Tensor:
    """The total is right, but `mixed` needs the same factors."""
    return torch.cat([merge(a, b)[:2], a[2:] + b[2:]])


def through_plain_exp(a: Tensor, b: Tensor) -> Tensor:
    """exp(top) overflows. Subtract the tops from each other before you take the exp."""
    top = torch.maximum(a[:1], b[:1])
    return torch.cat([top, (a[0].exp() * a[1:] + b[0].exp() * b[1:]) / top.exp()])


def only_a_rescaled(a: Tensor, b: Tensor) -> Tensor:
    """Either state can have the lower top, so `b` needs a factor too."""
    top = torch.maximum(a[:1], b[:1])
    return torch.cat([top, (a[0] - top).exp() * a[1:] + b[1:]])


def merge_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0.0, 1, 2]), torch.tensor([1.0, 1, 4])
    yield torch.tensor([1000.0, 1, 2]), torch.tensor([999.0, 1, 4])
    for _ in range(14):
        yield 2.1 + draw.floats(4), 2.1 + draw.floats(4)


def starts(dst: Tensor, num_nodes: int) -> Tensor:
    counts = dst.bincount(minlength=num_nodes)
    return torch.cat([counts.new_zeros(1), counts.cumsum(dim=0)])


def no_leading_zero(dst: Tensor, num_nodes: int) -> Tensor:
    """Those are where the nodes' edges end. Put a 0 in front, for the first node's start."""
    return starts(dst, num_nodes)[1:]


def last_nodes_missing(dst: Tensor, num_nodes: int) -> Tensor:
    """The last nodes have no incoming edge, and your list lacks them. Use `minlength`."""
    return starts(dst, 0)


def shifted(dst: Tensor, num_nodes: int) -> Tensor:
    """A node's edges start after those of the nodes before it, so the list begins with 0."""
    return dst.bincount(minlength=num_nodes + 1).cumsum(dim=0)


def start_cases(draw: Draw) -> Iterator[Case]:
    return ((dst, n) for _, dst, n in draw.graphs())


def d_values(src: Tensor, dst: Tensor, weights: Tensor, d_out: Tensor) -> Tensor:
    return torch.zeros_like(d_out).index_add(0, src, weights[:, None] * d_out[dst])


def along_the_edges(src: Tensor, dst: Tensor, weights: Tensor, d_out: Tensor) -> Tensor:
    """That is the forward pass again. A gradient flows from the destination to the source."""
    return d_values(dst, src, weights, d_out)


def loses_updates(src: Tensor, dst: Tensor, weights: Tensor, d_out: Tensor) -> Tensor:
    """`d_v[src] += ...` reads all the old rows first and then writes, so a node with several
    outgoing edges keeps only one of them. That is just what a race between threads does."""
    d_v = torch.zeros_like(d_out)
    d_v[src] += weights[:, None] * d_out[dst]
    return d_v


def unweighted(src: Tensor, dst: Tensor, weights: Tensor, d_out: Tensor) -> Tensor:
    """The forward pass multiplies a value by its edge's weight. Its gradient has that factor."""
    return d_values(src, dst, torch.ones_like(weights), d_out)


def value_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, (1 + draw.integers(9, len(dst))) / 10, draw.floats(n, 2)


def attention_share(kernel_gain: float, step_gain: float) -> float:
    return (1 - 1 / step_gain) / (1 - 1 / kernel_gain)


def time_saved(kernel_gain: float, step_gain: float) -> float:
    """That is the share of the time that was saved. Faster attention still takes some time."""
    return 1 - 1 / step_gain


def ratio_of_gains(kernel_gain: float, step_gain: float) -> float:
    """Gains do not add up or divide like that, but times do. Write the law for the new time."""
    return step_gain / kernel_gain


def share_of_the_new_step(kernel_gain: float, step_gain: float) -> float:
    """That is attention's share of the new, faster step. Its share of the old one was larger."""
    return (step_gain - 1) / (kernel_gain - 1)


def in_per_cent(kernel_gain: float, step_gain: float) -> float:
    """That is the share in per cent. Return it as a number between 0 and 1."""
    return 100 * attention_share(kernel_gain, step_gain)


def share_cases(draw: Draw) -> Iterator[Case]:
    yield 4.0, 1.6
    for _ in range(14):
        yield float(draw.integer(3, 12)), draw.integer(11, 28) / 10


EXERCISES = {
    "least_time": Exercise(
        "The least time",
        least_time,
        time_cases,
        ("Each step needs the longer of its two times. `torch.maximum` works entry by entry.",),
        (adds_both, one_roof_for_all, takes_the_shorter),
    ),
    "merge": Exercise(
        "Merging two states",
        merge,
        merge_cases,
        (
            "One edge is a state too: its top is its score, its total 1, and its mixed its value.",
            "Multiply each state's total and mixed by exp(its top − the new top), and add.",
        ),
        (not_rescaled, only_totals_rescaled, through_plain_exp, only_a_rescaled),
    ),
    "starts": Exercise(
        "Where each node's edges start",
        starts,
        start_cases,
        ("Node i's edges start after those of all the nodes before it. Count, and add up.",),
        (no_leading_zero, last_nodes_missing, shifted),
    ),
    "d_values": Exercise(
        "The gradient of the values",
        d_values,
        value_cases,
        ("Each edge from j to i added its weight times v[j] to the output of node i.",),
        (along_the_edges, loses_updates, unweighted),
        without_loop=True,
    ),
    "attention_share": Exercise(
        "Amdahl's law, backwards",
        attention_share,
        share_cases,
        ("1 / step_gain = 1 − p + p / kernel_gain. Solve for p.",),
        (time_saved, ratio_of_gains, share_of_the_new_step, in_per_cent),
    ),
}

QUIZZES = {
    "upgrade": Quiz(
        "The three-step form is too slow. Which upgrade would help it most?",
        (
            (
                "A processor that does twice the arithmetic.",
                "That raises the flat part of the roofline, but this code is memory-bound.",
            ),
            (
                "Memory that is twice as fast.",
                "The bandwidth is what limits this code. Moving half the bytes, as "
                "with 16-bit numbers, would do the same.",
            ),
            (
                "A faster Python.",
                "Python only starts about ten operations, in microseconds. PyTorch does the work.",
            ),
        ),
        right=1,
    ),
    "online": Quiz(
        "How does the online softmax compare with the ordinary one?",
        (
            (
                "It is an approximation.",
                "Nothing is estimated or left out. Each rescaling is exact.",
            ),
            (
                "It is exact only if the largest score comes first.",
                "That order needs no rescaling, but the rescaling makes every other order right.",
            ),
            (
                "It is the same, except for rounding errors.",
                "The order changes the last bits, as in any sum.",
            ),
        ),
        right=2,
    ),
    "amdahl": Quiz(
        "Attention took half of a step. You have made it 5 times as fast. How much more time "
        "would you save by making it infinitely fast?",
        (
            (
                "A sixth of the time that is left.",
                "The step now takes 0.5 + 0.1 of its old time, and only the 0.1 can be saved.",
            ),
            (
                "Half of the time that is left.",
                "Attention took half before your change. Profile again after each change.",
            ),
            (
                "Nearly all of it.",
                "The other half of the old step has not become any faster.",
            ),
        ),
        right=0,
    ),
}
