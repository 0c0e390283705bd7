"""The exercises and quizzes of lesson 8."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def conflicting(molecule: Tensor, labels: Tensor) -> Tensor:
    copies = molecule[:, None] == molecule  # [n, n]
    differ = (labels[:, None] - labels).abs() > 0  # False wherever one is NaN
    in_conflict = (copies & differ).any(dim=1)
    return (copies & in_conflict).any(dim=1)  # a copy with a gap is marked too


def every_duplicate(molecule: Tensor, labels: Tensor) -> Tensor:
    """You marked every molecule that is listed twice. Copies that agree are no conflict."""
    return (molecule[:, None] == molecule).sum(1) > 1


def gaps_conflict(molecule: Tensor, labels: Tensor) -> Tensor:
    """You counted NaN as a label. With `!=`, NaN differs from everything, even from itself."""
    return ((molecule[:, None] == molecule) & (labels[:, None] != labels)).any(1)


def conflict_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0, 0]), torch.tensor([1.0, 1.0])
    yield torch.tensor([0, 0]), torch.tensor([1.0, torch.nan])
    yield torch.tensor([0, 1, 0]), torch.tensor([1.0, 1.0, 0.0])
    for _ in range(14):
        n = draw.integer(4, 8)
        yield draw.integers(4, n), torch.tensor([0, 1, 0, 1, torch.nan])[draw.integers(5, n)]


def tanimoto(a: Tensor, b: Tensor) -> Tensor:
    both = a @ b.T
    either = a.sum(dim=1)[:, None] + b.sum(dim=1) - both
    return both / either.clamp(min=1)


def shared_counted_twice(a: Tensor, b: Tensor) -> Tensor:
    """The sum of the two counts has each shared fragment twice. Subtract the shared ones once."""
    return a @ b.T / (a.sum(1)[:, None] + b.sum(1)).clamp(min=1)


def share_of_equal_bits(a: Tensor, b: Tensor) -> Tensor:
    """You also counted the fragments that both lack. Most fragments are absent, so any two
    molecules would look alike."""
    return (a[:, None] == b).float().mean(2)


def zero_over_zero(a: Tensor, b: Tensor) -> Tensor:
    """Two empty fingerprints give 0 / 0. Their similarity should be 0."""
    return a @ b.T / (a.sum(1)[:, None] + b.sum(1) - a @ b.T)


def tanimoto_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 1, 0, 0]]), torch.tensor([[0.0, 1, 1, 0]])
    yield torch.zeros(1, 4), torch.zeros(1, 4)
    yield torch.eye(2, 4), torch.eye(2, 4)  # a single fragment
    for _ in range(14):
        yield draw.integers(2, 2, 6).float(), draw.integers(2, 3, 6).float()


def leaked(family: Tensor, is_train: Tensor) -> Tensor:
    return torch.isin(family[~is_train], family[is_train]).sum()


def counts_families(family: Tensor, is_train: Tensor) -> Tensor:
    """That is the number of families in both parts. Count the held-out molecules in them."""
    return torch.isin(family[~is_train].unique(), family[is_train]).sum()


def counts_training_rows(family: Tensor, is_train: Tensor) -> Tensor:
    """You counted the training molecules in the shared families. Count the held-out ones."""
    return leaked(family, ~is_train)


def leak_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0, 0, 0, 1]), torch.tensor([True, False, False, False])
    yield torch.tensor([0, 0, 0, 0, 0]), torch.tensor([True, True, True, False, False])
    for _ in range(14):
        n = draw.integer(6, 10)
        yield draw.integers(4, n), draw.permutation(n) < 4


def calibration_error(labels: Tensor, p: Tensor, bins: int) -> Tensor:
    place = (p * bins).long().clamp(max=bins - 1)
    return torch.zeros(bins).index_add(0, place, labels - p).abs().sum() / len(p)


def one_by_one(labels: Tensor, p: Tensor, bins: int) -> Tensor:
    """You took each molecule's own error. A forecast of 70% is never right for one molecule, so
    average within a bin before you take the absolute value."""
    return (labels - p).abs().mean()


def bins_cancel(labels: Tensor, p: Tensor, bins: int) -> Tensor:
    """A bin that is too high has cancelled one that is too low. Take each bin's absolute value."""
    return (labels - p).mean().abs()


def calibration_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([0.0, 1]), torch.tensor([0.4, 0.4]), 2
    yield torch.tensor([1.0, 0]), torch.tensor([0.0, 1.0]), 2
    for _ in range(14):
        n = draw.integer(5, 9)
        yield draw.integers(2, n).float(), (draw.integers(20, n) + 0.5) / 20, draw.integer(4, 5)


def integrate(h: Tensor, gradients: Tensor) -> Tensor:
    return (h * gradients.mean(dim=0)).sum(dim=1)


def last_gradient(h: Tensor, gradients: Tensor) -> Tensor:
    """That uses only the gradient at the end of the path, where it may be almost 0."""
    return (h * gradients[-1]).sum(1)


def summed_steps(h: Tensor, gradients: Tensor) -> Tensor:
    """Your result grows with the number of steps. Take the mean over the steps, not the sum."""
    return (h * gradients.sum(0)).sum(1)


def no_input(h: Tensor, gradients: Tensor) -> Tensor:
    """A gradient is a change per unit. Multiply it by the embedding's whole change, h."""
    return gradients.mean(0).sum(1)


def integrate_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[2.0]]), torch.tensor([[[3.0]], [[1.0]]])
    for _ in range(14):
        n = draw.integer(2, 4)
        yield draw.floats(n, 2), draw.floats(3, n, 2)


EXERCISES = {
    "conflicting": Exercise(
        "Conflicting labels",
        conflicting,
        conflict_cases,
        (
            "A loop over the molecules will do. Collect each one's labels, without the NaNs.",
            "If that leaves more than one value, mark all the molecule's rows, even with NaN.",
        ),
        (every_duplicate, gaps_conflict),
    ),
    "tanimoto": Exercise(
        "Tanimoto similarity",
        tanimoto,
        tanimoto_cases,
        ("With 0s and 1s, a dot product counts what both have.", "either = in a + in b − both."),
        (shared_counted_twice, share_of_equal_bits, zero_over_zero),
        without_loop=True,
    ),
    "leaked": Exercise(
        "An audit of a split",
        leaked,
        leak_cases,
        ("`torch.isin(x, y)` says which entries of x are somewhere in y.",),
        (counts_families, counts_training_rows),
    ),
    "calibration_error": Exercise(
        "The calibration error",
        calibration_error,
        calibration_cases,
        (
            "`(p * bins).long()` is the bin, except for p = 1.",
            "A bin's gap times its share is |the sum of labels − p in that bin| / n.",
        ),
        (one_by_one, bins_cancel),
    ),
    "integrate": Exercise(
        "Integrated gradients",
        integrate,
        integrate_cases,
        ("Average the gradients over the steps, multiply by h, and add up each atom's row.",),
        (last_gradient, summed_steps, no_input),
    ),
}

QUIZZES = {
    "gaps": Quiz(
        "A table has a column for each of twelve laboratory tests. Most molecules have had only "
        "a few of them. What should an empty cell become?",
        (
            (
                "0, since most molecules are inactive.",
                "That invents results. The model also learns which molecules were tested.",
            ),
            (
                "Nothing: drop each row that has an empty cell.",
                "Few rows would be left, and those would be the unusual, much-tested molecules.",
            ),
            (
                "A missing value, which the loss and the score leave out.",
                "Each row is then used only for the tests that it has had. gtutor uses NaN.",
            ),
        ),
        right=2,
    ),
    "split": Quiz(
        "A model scores 0.90 on a random split and 0.80 by scaffold. Which do you report?",
        (
            (
                "0.90, since the scaffold split is unfair to the model.",
                "It is harder. Whether it is unfair depends on how the model will be used.",
            ),
            (
                "The one whose test molecules resemble those that the model will be used on.",
                "The random split tests variants of known scaffolds, and the scaffold split "
                "tests new scaffolds. Say which split a score is from.",
            ),
            (
                "0.85, their mean.",
                "They are not two measurements of one thing, but answers to two questions.",
            ),
        ),
        right=1,
    ),
    "attention": Quiz(
        "One atom receives far more attention than any other. What follows?",
        (
            (
                "It raises the prediction.",
                "Weights have no sign. The model with the opposite predictions had the same ones.",
            ),
            (
                "It matters to the prediction, and either raises or lowers it.",
                "Not if its value is near zero, or if the later layers ignore that value.",
            ),
            (
                "Only that its value has a large weight in its neighbours' averages.",
                "The effect on the output depends on the values and on the later layers.",
            ),
        ),
        right=2,
    ),
}
