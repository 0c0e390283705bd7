"""The exercises and quizzes of lesson 14."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def leaked(held_out: Tensor, kept: Tensor) -> Tensor:
    ordered = held_out.sort(dim=1).values[:, None]  # [held out, 1, 2]
    return (ordered == kept.sort(dim=1).values).all(dim=2).any(dim=1)


def same_way_only(held_out: Tensor, kept: Tensor) -> Tensor:
    """You found only the edges that are kept in the same direction. A reverse leaks too."""
    return (held_out[:, None] == kept).all(2).any(1)


def reverse_only(held_out: Tensor, kept: Tensor) -> Tensor:
    """You found only the reverses. An edge may also be listed twice in one direction."""
    return (held_out.flip(1)[:, None] == kept).all(2).any(1)


def both_nodes_known(held_out: Tensor, kept: Tensor) -> Tensor:
    """You asked whether both nodes occur somewhere. They must occur together, in one kept edge."""
    return torch.isin(held_out, kept).all(1)


def split_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[0, 1], [1, 2], [0, 2]]), torch.tensor([[1, 0], [1, 2]])
    for _ in range(12):
        yield draw.integers(5, 4, 2), draw.integers(5, 5, 2)


def resource_allocation(A: Tensor) -> Tensor:
    degree = A.sum(dim=1).clamp(min=1)
    return (A / degree) @ A


def only_counts(A: Tensor) -> Tensor:
    """That counts the common neighbours. Divide each one's share by its degree."""
    return A @ A


def own_degree(A: Tensor) -> Tensor:
    """You divided by the degree of a node of the pair. Use the common neighbour's degree."""
    return A @ A / A.sum(1, keepdim=True).clamp(min=1)


def lone_node(A: Tensor) -> Tensor:
    """A node with no link gives 0 / 0, which spoils every score. Clamp the degrees to 1 or more."""
    return (A / A.sum(1)) @ A


def network_cases(draw: Draw) -> Iterator[Case]:
    yield (torch.tensor([[0.0, 1, 0], [1, 0, 1], [0, 1, 0]]),)
    for i in range(12):
        A = draw.connected_graph(draw.integer(5, 7), 2).adjacency()
        yield (torch.nn.functional.pad(A, (0, i % 2, 0, i % 2)),)


def rank_of(scores: Tensor, target: int, candidates: Tensor) -> Tensor:
    others = scores[candidates]
    return 1 + (others > scores[target]).sum() + (others == scores[target]).sum() / 2


def wins_ties(scores: Tensor, target: int, candidates: Tensor) -> Tensor:
    """You let the target win every tie. Then a model that scores every node 0 would be perfect."""
    return 1 + (scores[candidates] > scores[target]).sum()


def every_node(scores: Tensor, target: int, candidates: Tensor) -> Tensor:
    """You also counted nodes that are not candidates, such as those that are linked already."""
    return (scores > scores[target]).sum() + (1 + (scores == scores[target]).sum()) / 2


def from_zero(scores: Tensor, target: int, candidates: Tensor) -> Tensor:
    """The best rank is 1, and not 0."""
    return rank_of(scores, target, candidates) - 1


def ranking_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([9.0, 5, 3, 3]), 3, torch.tensor([False, True, True, False])
    for _ in range(12):
        target = draw.integer(0, 7)
        candidates = (draw.permutation(8) < 6) & (torch.arange(8) != target)
        yield draw.integers(4, 8).float(), target, candidates


def walk_counts(A: Tensor, source: int, steps: int) -> Tensor:
    counts = [A[source]]
    for _ in range(steps - 1):
        counts.append(counts[-1] @ A)
    return torch.stack(counts, dim=1)


def from_no_step(A: Tensor, source: int, steps: int) -> Tensor:
    """Your first column is the walk of 0 steps. Start with 1 step."""
    return torch.stack([A.matrix_power(k)[source] for k in range(steps)], dim=1)


def only_whether(A: Tensor, source: int, steps: int) -> Tensor:
    """You found whether there is a walk. Count them."""
    return walk_counts(A, source, steps).sign()


def walk_cases(draw: Draw) -> Iterator[Case]:
    for (A,) in network_cases(draw):
        yield A, draw.integer(0, 2), draw.integer(2, 4)


def ranking_loss(scores: Tensor, targets: Tensor, allowed: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(scores.masked_fill(~allowed, -torch.inf), targets)


def no_mask(scores: Tensor, targets: Tensor, allowed: Tensor) -> Tensor:
    """You left every node in the softmax. That trains the model to score its known links low."""
    return torch.nn.functional.cross_entropy(scores, targets)


def zero_mask(scores: Tensor, targets: Tensor, allowed: Tensor) -> Tensor:
    """A score of 0 still gets weight, as in lesson 1. Set it to minus infinity."""
    return torch.nn.functional.cross_entropy(scores * allowed, targets)


def loss_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[5.0, 1, 1]]), torch.tensor([1]), torch.tensor([[False, True, True]])
    for _ in range(12):
        targets = draw.integers(5, 3)
        allowed = (draw.integers(2, 3, 5) > 0) | (torch.arange(5) == targets[:, None])
        yield draw.floats(3, 5), targets, allowed


EXERCISES = {
    "leaked": Exercise(
        "Finding a leak",
        leaked,
        split_cases,
        (
            "Sort the two ends of each edge, so that an edge and its reverse become equal.",
            "`held_out[:, None] == kept` compares every held-out edge with every kept one.",
        ),
        (same_way_only, reverse_only, both_nodes_known),
    ),
    "resource_allocation": Exercise(
        "Resource allocation",
        resource_allocation,
        network_cases,
        (
            "`A @ A` sums over the common neighbours w.",
            "Divide column w of the first A by w's degree.",
        ),
        (only_counts, own_degree, lone_node),
        without_loop=True,
    ),
    "rank_of": Exercise(
        "A rank with ties",
        rank_of,
        ranking_cases,
        ("Count the candidates that score higher, and add half of those that score the same.",),
        (wins_ties, every_node, from_zero),
    ),
    "walk_counts": Exercise(
        "Walks from one source",
        walk_counts,
        walk_cases,
        ("`A[source]` counts the walks of 1 step. Multiplying by A adds a step.",),
        (from_no_step, only_whether),
    ),
    "ranking_loss": Exercise(
        "A loss for ranking",
        ranking_loss,
        loss_cases,
        ("Use `masked_fill`, and then `F.cross_entropy`.",),
        (no_mask, zero_mask),
    ),
}

QUIZZES = {
    "leak": Quiz(
        "You hold out 10% of the links correctly. Then you compute each node's Laplacian encoding "
        "from the whole graph, and train on the other 90%. Is that a leak?",
        (
            (
                "No, because the held-out links are not in the loss.",
                "They affect the encodings, which are inputs. A held-out link makes its two "
                "ends' encodings more similar.",
            ),
            (
                "Yes. Everything that is computed from edges must use only the training links.",
                "That holds for encodings, degrees and smoothed features alike.",
            ),
            (
                "Only if the model has enough layers to reach the held-out link.",
                "The encodings carry the information to the first layer.",
            ),
        ),
        right=1,
    ),
    "auc": Quiz(
        "A model has a ROC-AUC of 0.99 against random pairs, in a network of 100,000 nodes. About "
        "how many wrong candidates does it rank above a true link, on average?",
        (
            ("About 1.", "That would need a ROC-AUC of 0.99999."),
            ("About 1,000.", "1% of the 100,000 wrong candidates score higher than a true link."),
            ("None, since 0.99 is nearly perfect.", "It is nearly perfect against one candidate."),
        ),
        right=1,
    ),
    "twins": Quiz(
        "Two nodes with no features are symmetric. What can give them different vectors?",
        (
            ("More layers.", "In every layer, both nodes get the same messages."),
            ("An MLP in place of the dot product.", "That changes the score, and not the vectors."),
            (
                "Marking one node of the pair before the messages are passed.",
                "Their walks to the marked node may differ. This costs a pass for each source.",
            ),
        ),
        right=2,
    ),
    "visible": Quiz(
        "Training loss falls to almost 0 within a few steps, but held-out links rank badly. What "
        "do you check first?",
        (
            (
                "Whether each training link is in the graph while the model predicts it.",
                "If it is, the model learns to look the link up, which fails on a missing one.",
            ),
            (
                "Whether the model has too many weights.",
                "Overfitting takes many steps, and this model has only about 1,500 weights.",
            ),
            ("Whether the learning rate is too high.", "That would keep the training loss high."),
        ),
        right=0,
    ),
}
