"""The exercises and quizzes of lesson 12."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def scaled_mean(src: Tensor, dst: Tensor, v: Tensor) -> Tensor:
    degree = dst.bincount(minlength=len(v))[:, None]
    total = torch.zeros_like(v).index_add(0, dst, v[src])
    return total / degree.clamp(min=1) * degree.log1p()


def plain_mean(src: Tensor, dst: Tensor, v: Tensor) -> Tensor:
    """That is the plain mean, which cannot count. Multiply it by log(1 + degree)."""
    degree = dst.bincount(minlength=len(v))[:, None]
    return torch.zeros_like(v).index_add(0, dst, v[src]) / degree.clamp(min=1)


def divides_by_zero(src: Tensor, dst: Tensor, v: Tensor) -> Tensor:
    """A node with no incoming edge gets 0 / 0, which is NaN. Divide by at least 1."""
    degree = dst.bincount(minlength=len(v))[:, None]
    return scaled_mean(src, dst, v) * degree / degree


def scaled_sum(src: Tensor, dst: Tensor, v: Tensor) -> Tensor:
    """You scaled the sum. Divide it by the degree first, to make it a mean."""
    return scaled_mean(src, dst, v) * dst.bincount(minlength=len(v))[:, None]


def value_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 2)


def centred(scores: Tensor, graph_id: Tensor) -> Tensor:
    counts = graph_id.bincount()
    totals = torch.zeros(len(counts)).index_add(0, graph_id, scores)
    return scores - (totals / counts)[graph_id]


def over_the_batch(scores: Tensor, graph_id: Tensor) -> Tensor:
    """This takes one mean over the whole batch, so a graph's result depends on the other graphs.
    Take a mean for each graph."""
    return scores - scores.mean()


def keeps_one_edge(scores: Tensor, graph_id: Tensor) -> Tensor:
    """`totals[graph_id] += scores` keeps only one score of each graph. Use `index_add`."""
    counts = graph_id.bincount()
    totals = torch.zeros(len(counts))
    totals[graph_id] += scores
    return scores - (totals / counts)[graph_id]


def score_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([1.0, 3.0, 10.0]), torch.tensor([0, 0, 1])
    yield torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2])  # graph 1 has no edge
    for n in range(4, 12):
        yield draw.floats(n), draw.integers(3, n)


def layer_size(width: int, hidden: int) -> int:
    attention = 4 * (width * width + width)  # q, k, v, and the projection after them
    feed_forward = (width * hidden + hidden) + (hidden * width + width)
    norms = 2 * (2 * width)
    return attention + feed_forward + norms


def no_biases(width: int, hidden: int) -> int:
    """You left out the biases. A linear map has one for each of its outputs."""
    return layer_size(width, hidden) - 5 * width - hidden


def no_projection(width: int, hidden: int) -> int:
    """One map from width to width is missing. Besides q, k and v, one joins the heads' results."""
    return layer_size(width, hidden) - width * width - width


def no_norms(width: int, hidden: int) -> int:
    """You left out the two norms. Each learns a scale and a shift for every column."""
    return layer_size(width, hidden) - 4 * width


def size_cases(draw: Draw) -> Iterator[Case]:
    for width in (1, 2, 3, 4, 8, 12):
        yield width, width + draw.integer(1, 9)


def honest_error(valid: Tensor, test: Tensor) -> Tensor:
    chosen = valid.mean(dim=1).argmin()
    return test[chosen].mean()


def chooses_on_test(valid: Tensor, test: Tensor) -> Tensor:
    """You chose by the test error, so the reported error is too low. Choose on `valid`."""
    return test.mean(dim=1).min()


def reports_validation(valid: Tensor, test: Tensor) -> Tensor:
    """That validation error is too low, since you chose the lowest one. Report `test`."""
    return valid.mean(dim=1).min()


def luckiest_run(valid: Tensor, test: Tensor) -> Tensor:
    """You chose the setting that has the one luckiest run. Compare the means over the seeds."""
    return test[valid.amin(dim=1).argmin()].mean()


def search_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 9.0], [3.0, 4.0]]), torch.tensor([[2.0, 3.0], [5.0, 6.0]])
    for n in range(2, 10):
        distinct = 1 + 2.0 ** -draw.permutation(n)[:, None] / 20  # so that no two means tie
        yield draw.floats(n, 2).abs() + distinct, draw.floats(n, 2).abs()


def lead_noise(mine: Tensor, theirs: Tensor) -> Tensor:
    gaps = theirs - mine  # [seeds, molecules]
    seeds, molecules = gaps.shape
    from_seeds = gaps.mean(dim=1).var() / seeds
    from_molecules = gaps.mean(dim=0).var() / molecules
    return (from_seeds + from_molecules).sqrt()


def only_seeds(mine: Tensor, theirs: Tensor) -> Tensor:
    """That is the seeds' part alone. Another test set would give another lead too."""
    return (theirs - mine).mean(dim=1).std() / len(mine) ** 0.5


def all_independent(mine: Tensor, theirs: Tensor) -> Tensor:
    """You took every entry as an independent measurement. But a hard molecule is hard for all the
    seeds. Take the variance of the rows' means, and of the columns' means."""
    return (theirs - mine).std() / mine.numel() ** 0.5


def adds_errors(mine: Tensor, theirs: Tensor) -> Tensor:
    """You added the two standard errors. Add their squares, and take the root of that."""
    return only_seeds(mine, theirs) + only_seeds(mine.T, theirs.T)


def error_cases(draw: Draw) -> Iterator[Case]:
    for seeds, molecules in [(2, 3), (3, 2), (3, 5), (4, 7), (5, 9)]:
        yield draw.floats(seeds, molecules).abs(), draw.floats(seeds, molecules).abs()


EXERCISES = {
    "scaled_mean": Exercise(
        "A mean that can count",
        scaled_mean,
        value_cases,
        (
            "`dst.bincount(minlength=len(v))` is each node's degree.",
            "Sum `v[src]` with `index_add`. Divide by the degree, or by 1 if that is 0.",
        ),
        (plain_mean, divides_by_zero, scaled_sum),
        without_loop=True,
    ),
    "centred": Exercise(
        "Fix the centring",
        centred,
        score_cases,
        (
            "You need one mean for each graph: its sum of scores, over its number of edges.",
            "`index_add` gives the sums and `bincount` the numbers. `means[graph_id]` hands each "
            "edge the mean of its own graph.",
        ),
        (over_the_batch, keeps_one_edge),
        given_wrong=True,
    ),
    "layer_size": Exercise(
        "Count the parameters",
        layer_size,
        size_cases,
        (
            "`nn.Linear(a, b)` has a × b weights and b biases.",
            "There are four maps from width to width, one to hidden and one back. Each of the two "
            "norms has 2 × width.",
        ),
        (no_biases, no_projection, no_norms),
    ),
    "honest_error": Exercise(
        "The number to report",
        honest_error,
        search_cases,
        (
            "`valid.mean(dim=1)` has one number for each setting.",
            "`argmin` gives the row of the best. Take the mean of that same row of `test`.",
        ),
        (chooses_on_test, reports_validation, luckiest_run),
    ),
    "lead_noise": Exercise(
        "Both kinds of noise at once",
        lead_noise,
        error_cases,
        (
            "Start from `theirs - mine`. Its rows' means are the lead with each seed.",
            "The square of a mean's standard error is the variance divided by the count. Compute "
            "it for the rows' means and for the columns' means, add the two, and take the root.",
        ),
        (only_seeds, all_independent, adds_errors),
    ),
}

QUIZZES = {
    "checks": Quiz(
        "Your model passes every check of `check_model`. What do you now know?",
        (
            (
                "It computes the formula that I meant.",
                "The checks do not know your formula. A wrong sign passes them all. For that, "
                "compare it with a loop.",
            ),
            (
                "It is free of some mistakes that any graph model must avoid.",
                "For example, it ignores the numbering and the batch. Other bugs may remain.",
            ),
            (
                "It will learn.",
                "Every weight gets a gradient, but that may be too small, or of no use. Try to "
                "fit a few examples.",
            ),
        ),
        right=1,
    ),
    "ablation": Quiz(
        "Your gated model beats a plain GCN by a wide margin. What shows that gates cause this?",
        (
            (
                "Nothing more is needed, since GCN has no gates.",
                "It also has no bond types, residual connections or feed-forward blocks. Any of "
                "those could be the cause.",
            ),
            (
                "More seeds for both.",
                "That would show more surely that it is better, and still not why.",
            ),
            (
                "The same model with a softmax in place of the gates.",
                "Only a comparison that changes one thing can show that thing's effect.",
            ),
        ),
        right=1,
    ),
    "peek": Quiz(
        "The test error disappoints you. You widen the model, and the test error falls. What now?",
        (
            (
                "Report the new error, as the model was never trained on the test set.",
                "The weights were not trained on it, but you used it to choose the width.",
            ),
            (
                "Choose the width on validation, for all the arms, and say that the test set was "
                "scored twice.",
                "The rivals get the same chance, and the reader knows of the second test.",
            ),
            (
                "Keep the first model, since nothing may be changed after a test.",
                "You may go on improving it. What you may not do is hide that you looked.",
            ),
        ),
        right=1,
    ),
}
