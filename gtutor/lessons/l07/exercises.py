"""The exercises and quizzes of lesson 7."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def by_chance(src: Tensor, labels: Tensor) -> Tensor:
    shares = labels[src].bincount() / len(src)  # of the edges' ends
    return (shares**2).sum()


def equal_classes(src: Tensor, labels: Tensor) -> Tensor:
    """1 / classes is right only if all classes are equally common. Use their shares."""
    return torch.tensor(1 / len(labels.unique()))


def shares_of_nodes(src: Tensor, labels: Tensor) -> Tensor:
    """You took the classes' shares among the nodes. A node with many edges is at the end of more
    of them, so take the shares among `labels[src]`."""
    return by_chance(torch.arange(len(labels)), labels)


def largest_class(src: Tensor, labels: Tensor) -> Tensor:
    """That is the largest class's share. Two ends agree if both are of class 0, or both of class
    1, and so on."""
    return labels[src].bincount().max() / len(src)


def label_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0, 0, 0, 1, 2, 3]), torch.tensor([0, 1, 1, 2])
    for n in range(4, 14):
        yield draw.integers(n, 2 * n), draw.integers(3, n)


def gcn_matrix(A: Tensor) -> Tensor:
    A = A + torch.eye(len(A))
    root = A.sum(dim=1).sqrt()
    return A / root[:, None] / root[None, :]


def no_self_loops(A: Tensor) -> Tensor:
    """Your diagonal is 0, so a node loses its own vector. Add the identity first."""
    root = A.sum(1).rsqrt()
    return root[:, None] * A * root


def plain_mean(A: Tensor) -> Tensor:
    """That is the plain mean, which divides by the receiver's degree alone. GCN divides by the
    root of each end's degree."""
    return (A + torch.eye(len(A))) / (A.sum(1, keepdim=True) + 1)


def degrees_without_loops(A: Tensor) -> Tensor:
    """You counted the degrees before adding the self-loops. Count them afterwards."""
    root = A.sum(1).rsqrt()
    return root[:, None] * (A + torch.eye(len(A))) * root


def _tree(draw: Draw, n: int) -> Tensor:
    a = torch.zeros(n, n)
    for i in range(1, n):
        a[i, draw.integer(0, i - 1)] = 1
    return a + a.T


def tree_cases(draw: Draw) -> Iterator[Case]:
    for n in (3, 4, 4, 5, 5, 6, 7):
        yield (_tree(draw, n),)


def times_mask(P: Tensor, z: Tensor) -> Tensor:
    z = z + P.T @ (z + P.T @ z)  # F.T @ z
    return z + P @ (z + P @ z)  # F @ that


def only_visits(P: Tensor, z: Tensor) -> Tensor:
    """That is F @ z. The mask is F @ F.T, so apply F.T first."""
    return z + P @ (z + P @ z)


def no_transpose(P: Tensor, z: Tensor) -> Tensor:
    """That is F @ F @ z. P is not symmetric, so the first product with z needs `P.T`."""
    return only_visits(P, only_visits(P, z))


def wrong_order(P: Tensor, z: Tensor) -> Tensor:
    """That is F.T @ F @ z. The matrix nearest to z acts first."""
    return times_mask(P.T, z)


def walk_cases(draw: Draw) -> Iterator[Case]:
    for (a,) in tree_cases(draw):
        yield a / a.sum(1, keepdim=True), draw.floats(len(a), 2)


def examples_needed(accuracy: float, margin: float) -> float:
    return 4 * accuracy * (1 - accuracy) / margin**2


def one_standard_error(accuracy: float, margin: float) -> float:
    """With that many, the margin is one standard error. It should be two."""
    return examples_needed(accuracy, margin) / 4


def forgets_to_square_two(accuracy: float, margin: float) -> float:
    """That is half of what is needed. When you square the equation, the 2 is squared too."""
    return examples_needed(accuracy, margin) / 2


def margin_cases(draw: Draw) -> Iterator[Case]:
    yield 0.5, 0.1
    for _ in range(8):
        yield draw.integer(6, 9) / 10, draw.integer(1, 10) / 100


def paired_noise(a: Tensor, b: Tensor) -> Tensor:
    difference = a - b  # 0 wherever both are right, or both wrong
    return difference.std() / len(difference) ** 0.5


def unpaired(a: Tensor, b: Tensor) -> Tensor:
    """That would be right for two different test sets. These models share their examples, so
    subtract first, example by example."""
    return ((a.var() + b.var()) / len(a)).sqrt()


def spread_of_one(a: Tensor, b: Tensor) -> Tensor:
    """That is the standard deviation of one example's difference. For the mean of n examples,
    divide it by √n."""
    return (a - b).std()


def divides_by_n(a: Tensor, b: Tensor) -> Tensor:
    """Nearly. Use the sample's deviation, which divides by n - 1, as `Tensor.std` does."""
    return (a - b).std(correction=0) / len(a) ** 0.5


def answer_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([1.0, 1, 0, 0]), torch.tensor([1.0, 0, 0, 0])
    for n in range(6, 16):
        yield tuple(draw.integers(2, 2, n).float())


EXERCISES = {
    "by_chance": Exercise(
        "Homophily by chance",
        by_chance,
        label_cases,
        (
            "`labels[src].bincount()` counts the edges' ends in each class.",
            "If a class has the share p, both ends are in it with probability p². Add those up.",
        ),
        (equal_classes, shares_of_nodes, largest_class),
    ),
    "gcn_matrix": Exercise(
        "GCN's weights",
        gcn_matrix,
        tree_cases,
        (
            "Add `torch.eye(len(A))`, and then sum the rows to get the degrees.",
            "Divide by the roots of the degrees twice: as a column, and as a row.",
        ),
        (no_self_loops, plain_mean, degrees_without_loops),
    ),
    "times_mask": Exercise(
        "GKAT's mask, never formed",
        times_mask,
        walk_cases,
        (
            "Move the brackets: F @ (F.T @ z).",
            "F @ z is `z + P @ (z + P @ z)`, and F.T @ z is the same with `P.T`.",
        ),
        (only_visits, no_transpose, wrong_order),
    ),
    "examples_needed": Exercise(
        "How large a test set?",
        examples_needed,
        margin_cases,
        ("Set margin = 2 √(p (1 - p) / n).", "Square both sides, and solve for n."),
        (one_standard_error, forgets_to_square_two),
    ),
    "paired_noise": Exercise(
        "The noise of a paired comparison",
        paired_noise,
        answer_cases,
        (
            "The difference of the two accuracies is the mean of `a - b`.",
            "The standard error of a mean is the standard deviation over √n.",
        ),
        (unpaired, spread_of_one, divides_by_n),
    ),
}

QUIZZES = {
    "budget": Quiz(
        "Every model gets the same number of steps, and model A beats model B. What is shown?",
        (
            (
                "A is the better model.",
                "B might learn more slowly and end higher, or need another learning rate.",
            ),
            (
                "A is better at this size, with these settings and so many steps.",
                "That is a limited conclusion, but it is what was measured.",
            ),
            (
                "A gives more accuracy for each second of computing.",
                "Equal steps are not equal time. One step of A may cost ten of B.",
            ),
        ),
        right=1,
    ),
    "seeds": Quiz(
        "On MUTAG's 28 test graphs, a model scores 0.857 with each of three seeds. How well do "
        "we know its accuracy on new molecules?",
        (
            (
                "Almost exactly, since the deviation is 0.",
                "All three seeds were tested on the same 28 graphs. Their agreement says nothing "
                "about how typical those graphs are.",
            ),
            (
                "To about ± 0.13, and more seeds would not help.",
                "That is two standard errors for 28 examples. Only more test graphs narrow it.",
            ),
            (
                "To about ± 0.13 now, but a hundred seeds would make it ± 0.02.",
                "More seeds reduce the noise of training, but not that of the test set.",
            ),
        ),
        right=1,
    ),
    "unclear": Quiz(
        "A paper says that A beats B. Our measured lead is -0.01, with a margin of ± 0.08. What "
        "is the verdict?",
        (
            ("The claim is false, since A is behind.", "A lead of 0.07 fits our result too."),
            (
                "A and B are equally good.",
                "We found no clear difference, but there may be one. To show that they are "
                "equal, we would need a narrow margin around 0.",
            ),
            (
                "It cannot be told from this experiment.",
                "Within this margin, A could be well ahead of B, or well behind.",
            ),
        ),
        right=2,
    ),
}
