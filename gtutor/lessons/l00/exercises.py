"""The exercises and the quiz of lesson 0."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def count_incoming(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    return torch.bincount(dst, minlength=num_nodes)


def counts_outgoing(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """You counted the edges that leave each node. An edge arrives at its `dst`."""
    return torch.bincount(src, minlength=num_nodes)


def stops_early(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """Your result stops at the last node that receives an edge. The nodes after it need a 0 too."""
    return torch.bincount(dst)


def pick_rows(x: Tensor, index: Tensor) -> Tensor:
    return x[index]


def picks_columns(x: Tensor, index: Tensor) -> Tensor:
    """You picked columns. The first axis holds the rows."""
    return x[:, index]


def picks_each_once(x: Tensor, index: Tensor) -> Tensor:
    """You picked each row once, in order. `index` may repeat a row and may come in any order."""
    return x[index.unique()]


def pick_cases(draw: Draw) -> Iterator[Case]:
    for src, _, n in draw.graphs():
        yield draw.floats(n, n), src


def add_rows(rows: Tensor, index: Tensor, n: int) -> Tensor:
    return torch.zeros(n, rows.shape[1]).index_add(0, index, rows)


def keeps_one_row(rows: Tensor, index: Tensor, n: int) -> Tensor:
    """Where several rows share an index, only one of them arrived. `out[index] += rows` reads all
    the old values before it writes any, so it does not accumulate. `index_add` does."""
    out = torch.zeros(n, rows.shape[1])
    out[index] += rows
    return out


def drops_the_result(rows: Tensor, index: Tensor, n: int) -> Tensor:
    """Your result is all zeros. `index_add` returns a new tensor, while `index_add_` changes its
    tensor in place."""
    return torch.zeros(n, rows.shape[1])


def add_cases(draw: Draw) -> Iterator[Case]:
    for _, dst, n in draw.graphs():
        yield draw.floats(len(dst), 2), dst, n


def all_dots(a: Tensor, b: Tensor) -> Tensor:
    return torch.einsum("id,jd->ij", a, b)


def transposed(a: Tensor, b: Tensor) -> Tensor:
    """Your result is transposed. Row i belongs to `a[i]`, and column j to `b[j]`."""
    return b @ a.T


def forgets_to_sum(a: Tensor, b: Tensor) -> Tensor:
    """You kept the last axis. A letter that is left out after the arrow is summed over."""
    return a[:, None] * b


def dot_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 2.0], [0.0, 1.0]]), torch.tensor([[3.0, 0.0], [1.0, -1.0]])
    for _ in range(15):
        dim = draw.integer(2, 4)
        yield draw.floats(draw.integer(2, 5), dim), draw.floats(draw.integer(3, 5), dim)


def neighbour_mean(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    total = torch.zeros_like(h).index_add(0, dst, h[src])
    count = torch.bincount(dst, minlength=len(h))
    return total / count.clamp(min=1)[:, None]


def sums(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """That is the sum. Divide each row by the number of edges that arrive at its node."""
    return add_rows(h[src], dst, len(h))


def divides_by_zero(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """A node with no incoming edge got 0 / 0. Divide by at least 1: `count.clamp(min=1)`."""
    return sums(src, dst, h) / count_incoming(src, dst, len(h))[:, None]


def sends_backwards(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """Your messages travel backwards. Read at `src`, and add at `dst`."""
    return neighbour_mean(dst, src, h)


def divides_by_outgoing(src: Tensor, dst: Tensor, h: Tensor) -> Tensor:
    """You divided by the number of edges that leave a node. Count those that arrive."""
    return sums(src, dst, h) / counts_outgoing(src, dst, len(h)).clamp(min=1)[:, None]


def mean_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 2)


EXERCISES = {
    "count_incoming": Exercise(
        "Count incoming edges",
        count_incoming,
        Draw.graphs,
        ("Edge e arrives at node `dst[e]`.", "Change one word: count `dst` in place of `src`."),
        (counts_outgoing, stops_early),
        given_wrong=True,
    ),
    "pick_rows": Exercise(
        "Pick rows",
        pick_rows,
        pick_cases,
        ("You can index with a tensor of whole numbers, as you do with a single number.",),
        (picks_columns, picks_each_once),
        without_loop=True,
    ),
    "add_rows": Exercise(
        "Add rows into place",
        add_rows,
        add_cases,
        (
            "Start from `torch.zeros(n, rows.shape[1])`.",
            "`out.index_add(0, index, rows)` returns `out` with `rows[e]` added to row `index[e]`.",
        ),
        (keeps_one_row, drops_the_result),
        without_loop=True,
    ),
    "all_dots": Exercise(
        "All dot products",
        all_dots,
        dot_cases,
        (
            "Give each axis a letter: `a` is `id` and `b` is `jd`.",
            "After the arrow, name the axes to keep, in order. The one you leave out is summed.",
        ),
        (transposed, forgets_to_sum),
        without_loop=True,
    ),
    "neighbour_mean": Exercise(
        "Average the neighbours",
        neighbour_mean,
        mean_cases,
        (
            "Take the sum as the lesson did, then divide by what `count_incoming` gives.",
            "The counts are `[nodes]` and the sums `[nodes, width]`, so add an axis: `[:, None]`. "
            "Never divide by less than 1.",
        ),
        (sums, divides_by_zero, sends_backwards, divides_by_outgoing),
    ),
}

QUIZZES = {
    "batch": Quiz(
        "You batch a molecule of 5 atoms with one of 20, and pass messages for 100 rounds. "
        "How much does the small molecule learn about the large one?",
        (
            (
                "A little, after enough rounds.",
                "A message needs an edge, and no edge joins the two, however many rounds you run.",
            ),
            (
                "Nothing.",
                "Batching only renumbers the nodes. Each molecule gets the result it "
                "would get alone.",
            ),
            (
                "Nothing, if we mask the 15 padding atoms.",
                "There is no padding. The batch has 25 nodes, not 2 × 20.",
            ),
        ),
        right=1,
    ),
}
