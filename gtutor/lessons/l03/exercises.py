"""The exercises and quizzes of lesson 3."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz
from gtutor.graph import Graph


def pairwise_auc(labels: Tensor, scores: Tensor) -> Tensor:
    active, inactive = scores[labels == 1][:, None], scores[labels == 0][None, :]
    return ((active > inactive) + 0.5 * (active == inactive)).mean()


def ties_lose(labels: Tensor, scores: Tensor) -> Tensor:
    """You counted a tie as a loss. It is worth one half."""
    return (scores[labels == 1][:, None] > scores[labels == 0]).float().mean()


def ties_win(labels: Tensor, scores: Tensor) -> Tensor:
    """You counted a tie as a win, so a model that gives every molecule the same score would get 1.
    A tie is worth one half."""
    return (scores[labels == 1][:, None] >= scores[labels == 0]).float().mean()


def upside_down(labels: Tensor, scores: Tensor) -> Tensor:
    """That is 1 − AUC. A pair is won when the active molecule has the higher score."""
    return pairwise_auc(labels, -scores)


def auc_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0.0, 1.0]), torch.tensor([0.2, 0.7])
    yield torch.tensor([0.0, 1.0]), torch.tensor([0.5, 0.5])
    for _ in range(14):
        labels = torch.cat([torch.tensor([1.0, 0.0]), draw.integers(2, draw.integer(2, 10))])
        yield labels, draw.integers(6, len(labels)) / 5


def safe_laplacian(adjacency: Tensor) -> Tensor:
    degree = adjacency.sum(dim=1)
    root = torch.where(degree > 0, degree**-0.5, 0.0)
    return torch.diag((degree > 0).float()) - root[:, None] * adjacency * root[None, :]


def divides_by_zero(adjacency: Tensor) -> Tensor:
    """A lone atom has degree 0, and 0 ** -0.5 is infinite. Use 0 there instead."""
    root = adjacency.sum(1) ** -0.5
    return torch.eye(len(root)) - root[:, None] * adjacency * root


def one_for_lone_atoms(adjacency: Tensor) -> Tensor:
    """Nearly: a lone atom's diagonal entry should be 0, not 1. That atom is a piece of its own, and
    every piece must have one zero eigenvalue."""
    return safe_laplacian(adjacency).fill_diagonal_(1)


def not_normalised(adjacency: Tensor) -> Tensor:
    """That is Deg − A, the plain Laplacian. Scale its rows and columns by degree ** -0.5."""
    return adjacency.sum(1).diag() - adjacency


def _molecules(draw: Draw) -> Iterator[Tensor]:
    """Symmetric adjacency matrices, many of them in several pieces."""
    for src, dst, n in draw.graphs():
        keep = slice(None) if n < 5 else slice(draw.integer(3, n))
        a = Graph(src[keep], dst[keep], n).adjacency()
        yield (a + a.T).clamp(max=1).fill_diagonal_(0)


def laplacian_cases(draw: Draw) -> Iterator[Case]:
    return ((adjacency,) for adjacency in _molecules(draw))


def useful_eigenvalues(laplacian: Tensor, k: int) -> Tensor:
    values = torch.linalg.eigvalsh(laplacian)  # in ascending order
    values = values[values > 1e-4][:k]  # a zero comes out as about ±1e-7
    return torch.cat([values, torch.zeros(k - len(values))])


def _padded(values: Tensor, k: int) -> Tensor:
    return torch.cat([values, torch.zeros(k)])[:k]


def skips_only_one(laplacian: Tensor, k: int) -> Tensor:
    """You skipped one zero eigenvalue. A graph has one for each of its pieces."""
    return _padded(torch.linalg.eigvalsh(laplacian)[1:], k)


def trusts_exact_zero(laplacian: Tensor, k: int) -> Tensor:
    """Rounding turns a zero eigenvalue into about ±1e-7, which can pass `> 0`. Compare with a small
    number such as 1e-4."""
    values = torch.linalg.eigvalsh(laplacian)
    return _padded(values[values > 0], k)


def threshold_too_fine(laplacian: Tensor, k: int) -> Tensor:
    """Your threshold is smaller than the error of 32-bit rounding, which turns a zero eigenvalue
    into about ±1e-7. Compare with a larger number, such as 1e-4."""
    values = torch.linalg.eigvalsh(laplacian)
    return _padded(values[values > 1e-8], k)


def no_padding(laplacian: Tensor, k: int) -> Tensor:
    """A small graph has fewer than k such eigenvalues. Fill up with zeros, so that all graphs give
    the same length."""
    values = torch.linalg.eigvalsh(laplacian)
    return values[values > 1e-4][:k]


def eigenvalue_cases(draw: Draw) -> Iterator[Case]:
    for adjacency in _molecules(draw):
        yield safe_laplacian(adjacency), 3
    chain = Graph(range(19), range(1, 20), 20).adjacency()
    yield safe_laplacian(chain + chain.T), 3  # its smallest true eigenvalue is only 0.014
    # Zeros that rounding has left above 0 on any machine.
    yield torch.tensor([[1.0, -1.0], [-1.0, 1.0]]) + 5e-7 * torch.eye(2), 3
    yield torch.tensor([[1e-20]]), 3


def mean_pool(h: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    total = torch.zeros(num_graphs, h.shape[1]).index_add(0, graph_id, h)
    return total / torch.bincount(graph_id, minlength=num_graphs)[:, None]


def sums(h: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """That is the sum. Divide each graph's row by its number of nodes."""
    return torch.zeros(num_graphs, h.shape[1]).index_add(0, graph_id, h)


def divides_by_all(h: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """You divided by the nodes in the whole batch, so a molecule's result would depend on its batch
    mates. Divide by each graph's own count."""
    return sums(h, graph_id, num_graphs) / len(h)


def divides_columns(h: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """The counts were broadcast along the wrong axis. Give them an axis, `[:, None]`, so that each
    divides its own graph's row."""
    return sums(h, graph_id, num_graphs) / graph_id.bincount()


def pool_cases(draw: Draw) -> Iterator[Case]:
    for sizes in [[2, 1], [1], *((1 + draw.integers(4, 2 + i // 9)).tolist() for i in range(12))]:
        yield draw.floats(sum(sizes), 2), torch.repeat_interleave(torch.tensor(sizes)), len(sizes)


def true_probability(p: Tensor, share: float) -> Tensor:
    return p * share / (p * share + (1 - p))  # odds × share, with no division by 1 − p


def scales_probability(p: Tensor, share: float) -> Tensor:
    """You multiplied the probability by the share. Multiply the odds, p / (1 − p), instead."""
    return p * share


def wrong_way(p: Tensor, share: float) -> Tensor:
    """Your correction raises the probabilities. The model saw too few inactives, so its
    probabilities are already too high."""
    return true_probability(p, 1 / share)


def returns_odds(p: Tensor, share: float) -> Tensor:
    """Those are the corrected odds. Turn them back into a probability: odds / (1 + odds)."""
    return p / (1 - p) * share


def probability_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0.5]), 0.25
    yield torch.tensor([0.0, 0.8]), 1.0
    for _ in range(12):
        yield (1 + draw.integers(99, 4)) / 100, draw.integer(1, 19) / 20


def flip_signs(positions: Tensor, graph_id: Tensor, coins: Tensor) -> Tensor:
    signs = 1 - 2 * coins  # [graphs, k]: a coin of 1 becomes −1, and 0 becomes +1
    return positions * signs[graph_id]


def one_flip_for_all(positions: Tensor, graph_id: Tensor, coins: Tensor) -> Tensor:
    """You used the first graph's coins for every graph. Each node needs its own graph's row."""
    return positions * (1 - 2 * coins[0])


def multiplies_by_coins(positions: Tensor, graph_id: Tensor, coins: Tensor) -> Tensor:
    """A coin of 0 set its column to zero. Turn the coins 0 and 1 into the signs +1 and −1 first."""
    return positions * coins[graph_id]


def flips_the_others(positions: Tensor, graph_id: Tensor, coins: Tensor) -> Tensor:
    """You flipped where the coin is 0. That would train just as well, but the task says 1."""
    return -flip_signs(positions, graph_id, coins)


def flip_cases(draw: Draw) -> Iterator[Case]:
    yield draw.floats(3, 2), torch.tensor([0, 0, 1]), torch.tensor([[1, 0], [0, 1]])
    for positions, graph_id, graphs in pool_cases(draw):
        yield positions, graph_id, draw.integers(2, graphs, 2)


EXERCISES = {
    "pairwise_auc": Exercise(
        "ROC-AUC from its meaning",
        pairwise_auc,
        auc_cases,
        (
            "`scores[labels == 1]` are the actives' scores. Compare each with each inactive's.",
            "`active[:, None] > inactive[None, :]` is the table of wins. Add half "
            "the table of ties, "
            "and take the mean.",
        ),
        (ties_lose, ties_win, upside_down),
    ),
    "safe_laplacian": Exercise(
        "A Laplacian for salts",
        safe_laplacian,
        laplacian_cases,
        (
            "`torch.where(degree > 0, degree ** -0.5, 0.0)` avoids the infinity.",
            "In place of the identity, use a diagonal matrix with a 1 only where the "
            "degree is not 0.",
        ),
        (divides_by_zero, one_for_lone_atoms, not_normalised),
    ),
    "useful_eigenvalues": Exercise(
        "Which eigenvalues to keep",
        useful_eigenvalues,
        eigenvalue_cases,
        (
            "`torch.linalg.eigvalsh` returns the eigenvalues in ascending order.",
            "Keep those above 1e-4, take the first k, and `torch.cat` enough zeros to make k.",
        ),
        (skips_only_one, trusts_exact_zero, threshold_too_fine, no_padding),
    ),
    "flip_signs": Exercise(
        "Flip signs, graph by graph",
        flip_signs,
        flip_cases,
        ("`1 - 2 * coins` makes signs.", "Indexing by `graph_id` gives each node its graph's row."),
        (one_flip_for_all, multiplies_by_coins, flips_the_others),
    ),
    "mean_pool": Exercise(
        "Mean pooling",
        mean_pool,
        pool_cases,
        (
            "It is `index_add` once more, with `graph_id` in the place of `dst`.",
            "`torch.bincount(graph_id)` counts each graph's nodes.",
        ),
        (sums, divides_by_all, divides_columns),
    ),
    "true_probability": Exercise(
        "Undo the resampling",
        true_probability,
        probability_cases,
        (
            "Of the training molecules that get the prediction p, a share p is active and 1 − "
            "p inactive. How many inactives were there before we kept only a share of them?",
            "Multiply the odds p / (1 − p) by `share`, then turn odds into a probability again.",
        ),
        (scales_probability, wrong_way, returns_odds),
    ),
}

QUIZZES = {
    "auc": Quiz(
        "You divide all of a model's predicted probabilities by 10. What happens to its ROC-AUC?",
        (
            (
                "It falls, because fewer molecules now pass 0.5.",
                "That would change accuracy. ROC-AUC uses every threshold at once.",
            ),
            (
                "Nothing.",
                "The order of the molecules is unchanged, and ROC-AUC depends only on the order. "
                "So a good ROC-AUC does not tell you that the probabilities are right.",
            ),
            (
                "It rises, because most molecules are inactive.",
                "The share of inactives does not matter: each pair has one active and one "
                "inactive.",
            ),
        ),
        right=1,
    ),
    "twins": Quiz(
        "Which change lets attention over bonds tell decalin from bicyclopentyl?",
        (
            (
                "Twenty layers in place of eight.",
                "Matching atoms have matching neighbours after every layer, so the "
                "argument holds at "
                "any depth.",
            ),
            (
                "Sum pooling in place of mean pooling.",
                "Both have the same ten vectors, so any pooling gives the same result.",
            ),
            (
                "Giving each atom the chance that a random walk returns in 5 steps.",
                "A walk can return in 5 steps only round a ring of odd length. The atoms now "
                "differ from the start, so their final vectors can differ too.",
            ),
        ),
        right=2,
    ),
    "selection": Quiz(
        "You train ten seeds, and report the best of their test scores. What is wrong with that?",
        (
            (
                "The test set was used to choose, so the score is too high.",
                "The best of ten noisy scores is high partly by chance, so the score on new "
                "molecules will be lower. Report the mean and spread, or choose by the validation "
                "set.",
            ),
            (
                "Nothing, since no gradient came from the test set.",
                "Choosing is a kind of fitting too. It uses less information from the test set "
                "than training would, but it uses some.",
            ),
            (
                "Ten seeds are too few. With a hundred it would be sound.",
                "More seeds make it worse: noise raises the best of a hundred scores more than "
                "the best of ten.",
            ),
        ),
        right=0,
    ),
}
