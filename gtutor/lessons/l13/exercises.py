"""The exercises and quizzes of lesson 13."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz


def standardised(x: Tensor) -> Tensor:
    centred = x - x.mean(dim=0)
    spread = centred.square().mean(dim=0).sqrt()
    return (centred / spread).nan_to_num()  # a constant column gives 0 / 0


def one_scale(x: Tensor) -> Tensor:
    """You used one mean and one standard deviation for all columns. Each needs its own."""
    return ((x - x.mean()) / x.std(correction=0)).nan_to_num()


def sample_spread(x: Tensor) -> Tensor:
    """torch's `std` divides by n − 1. Pass `correction=0` to divide by n."""
    return ((x - x.mean(0)) / x.std(0)).nan_to_num()


def constant_column(x: Tensor) -> Tensor:
    """A constant column gives 0 / 0, and one NaN would spoil the whole loss. Make it 0."""
    return (x - x.mean(0)) / x.std(0, correction=0)


def table_cases(draw: Draw) -> Iterator[Case]:
    yield (torch.tensor([[100.0, 1], [300, 3]]),)
    yield (torch.tensor([[2.0, 1], [2, 4], [2, 1]]),)
    for _ in range(12):
        yield (draw.integers(9, 4, 3).float(),)


def known_error(outputs: Tensor, targets: Tensor) -> Tensor:
    known = ~targets.isnan()
    return (outputs[known] - targets[known]).square().mean()


def gaps_as_zeros(outputs: Tensor, targets: Tensor) -> Tensor:
    """You made each NaN a target of 0. Leave those entries out."""
    return (outputs - targets.nan_to_num()).square().mean()


def over_all_entries(outputs: Tensor, targets: Tensor) -> Tensor:
    """You divided by the number of all entries. Divide by the number of known ones."""
    return (outputs - targets).nan_to_num().square().mean()


def gap_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 5]]), torch.tensor([[3.0, torch.nan]])
    for _ in range(12):
        targets = draw.floats(3, 3)
        targets[draw.integers(3, 2), draw.integers(3, 2)] = torch.nan
        yield draw.floats(3, 3), targets


def nan_gradient(answer: Callable[..., Tensor]) -> str:
    outputs = torch.ones(1, 2, requires_grad=True)
    loss = answer(outputs, torch.tensor([[3.0, torch.nan]]))
    if not isinstance(loss, Tensor) or not loss.requires_grad:
        return "But it has no gradient. Compute it from `outputs` with torch's own operations."
    if torch.autograd.grad(loss, outputs)[0].isnan().any():
        return "But its gradient has a NaN. Pick the known entries before you subtract and square."
    return ""


def masked_loss(logits: Tensor, elements: Tensor, hidden: Tensor) -> Tensor:
    return torch.nn.functional.cross_entropy(logits[hidden], elements[hidden])


def every_atom(logits: Tensor, elements: Tensor, hidden: Tensor) -> Tensor:
    """You scored every atom. The model can copy a visible atom's element, and learn nothing."""
    return torch.nn.functional.cross_entropy(logits, elements)


def diluted(logits: Tensor, elements: Tensor, hidden: Tensor) -> Tensor:
    """You divided by the number of all atoms. Divide by the number of hidden ones."""
    return (torch.nn.functional.cross_entropy(logits, elements, reduction="none") * hidden).mean()


def masking_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[0.0, 0], [2, 0]]), torch.tensor([1, 0]), torch.tensor([True, False])
    for _ in range(12):
        yield draw.floats(5, 3), draw.integers(3, 5), draw.permutation(5) < draw.integer(1, 3)


def ridge_by_pairs(z: Tensor, y: Tensor, new: Tensor, penalty: float) -> Tensor:
    pairs = z @ z.T + penalty * torch.eye(len(z))  # [n, n]
    return new @ z.T @ torch.linalg.solve(pairs, y)


def penalty_everywhere(z: Tensor, y: Tensor, new: Tensor, penalty: float) -> Tensor:
    """You added the penalty to every entry. It goes only on the diagonal."""
    return new @ z.T @ torch.linalg.pinv(z @ z.T + penalty) @ y


def no_solve(z: Tensor, y: Tensor, new: Tensor, penalty: float) -> Tensor:
    """You multiplied the similarities by y itself. First solve (K + λI) weights = y."""
    return new @ z.T @ y


def ridge_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0, 0], [0, 1]]), torch.tensor([2.0, -2]), torch.tensor([[1.0, 0]]), 1.0
    for _ in range(12):
        yield draw.floats(3, 4), draw.floats(3), draw.floats(2, 4), float(draw.integer(1, 4))


def min_max(a: Tensor, b: Tensor) -> Tensor:
    shared = torch.minimum(a[:, None], b).sum(dim=2)  # [n, m]
    return shared / torch.maximum(a[:, None], b).sum(dim=2)


def only_presence(a: Tensor, b: Tensor) -> Tensor:
    """That is lesson 8's similarity, which ignores the counts. Counts of 2 and 3 give 2 / 3."""
    return min_max(a.sign(), b.sign())


def mean_of_ratios(a: Tensor, b: Tensor) -> Tensor:
    """You divided fragment by fragment. Add up the minima and the maxima first, and then divide."""
    return (torch.minimum(a[:, None], b) / torch.maximum(a[:, None], b)).nanmean(2)


def count_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[2.0, 1, 0]]), torch.tensor([[3.0, 0, 0]])
    for _ in range(12):
        a, b = draw.integers(4, 2, 4).float(), draw.integers(4, 3, 4).float()
        a[:, 0] += 1  # every molecule has some fragment
        yield a, b


EXERCISES = {
    "standardised": Exercise(
        "Standardised targets",
        standardised,
        table_cases,
        (
            "Subtract each column's mean, and divide by its standard deviation.",
            "`nan_to_num` turns the 0 / 0 of a constant column into 0.",
        ),
        (one_scale, sample_spread, constant_column),
    ),
    "known_error": Exercise(
        "An objective with missing targets",
        known_error,
        gap_cases,
        ("`~targets.isnan()` marks the known entries.", "Index both tensors with that mask."),
        (gaps_as_zeros, over_all_entries),
        objection=nan_gradient,
    ),
    "masked_loss": Exercise(
        "The loss of masked atoms",
        masked_loss,
        masking_cases,
        ("Pick the hidden rows of both tensors, and call `F.cross_entropy`.",),
        (every_atom, diluted),
    ),
    "ridge_by_pairs": Exercise(
        "Ridge regression by pairs",
        ridge_by_pairs,
        ridge_cases,
        (
            "`z @ z.T` has a dot product for each pair of training molecules.",
            "`torch.linalg.solve(matrix, y)` gives a weight for each training molecule.",
        ),
        (penalty_everywhere, no_solve),
    ),
    "min_max": Exercise(
        "A similarity of counts",
        min_max,
        count_cases,
        ("`a[:, None]` and `b` broadcast to [n, m, fragments].", "Use `torch.minimum`."),
        (only_presence, mean_of_ratios),
        without_loop=True,
    ),
}

QUIZZES = {
    "targets": Quiz(
        "RDKit computes a descriptor exactly. Why train a network to approximate it?",
        (
            (
                "Because the network will compute it faster.",
                "Speed is not the aim. We throw the layer that predicts the descriptors away.",
            ),
            (
                "Because what its layers learn is also useful for other targets.",
                "To predict them it must detect groups and rings, and count them. A measured "
                "property often depends on the same things.",
            ),
            (
                "Because the network will correct RDKit's mistakes.",
                "It sees only RDKit's numbers, so it learns their mistakes too.",
            ),
        ),
        right=1,
    ),
    "probe": Quiz(
        "A linear probe on a model's embeddings predicts a label badly. What follows?",
        (
            (
                "The embeddings hold no information on the label.",
                "They may hold it in a form that no linear map can read.",
            ),
            (
                "Fine-tuning that model will also do badly.",
                "Fine-tuning changes the embeddings, and usually does better than the probe.",
            ),
            (
                "We found no weighted sum of the embedding's entries that predicts it well.",
                "That is all that a probe measures. A larger model on top may do better.",
            ),
        ),
        right=2,
    ),
    "control": Quiz(
        "A large pre-trained model beats a small one that was trained from scratch. Which run "
        "shows how much of that is due to pre-training?",
        (
            (
                "The large model, trained from scratch.",
                "It differs from the winner in pre-training alone.",
            ),
            (
                "The small model, trained for longer.",
                "That tests the budget. Size and pre-training would still change together.",
            ),
            (
                "The large pre-trained model, with more seeds.",
                "That shows whether the gain is real, but not where it comes from.",
            ),
        ),
        right=0,
    ),
    "overlap": Quiz(
        "Some test molecules were in the corpus, without their labels. Is that a leak?",
        (
            (
                "Yes. The model has seen their answers.",
                "It has seen their computed descriptors. No measured label was in the corpus.",
            ),
            (
                "No, so it need not be mentioned.",
                "The model may represent those molecules better than new ones, which a reader "
                "should be able to judge.",
            ),
            (
                "No label has leaked, but the number of such molecules should be reported.",
                "If the corpus had measured labels, we would have to remove those molecules.",
            ),
        ),
        right=2,
    ),
}
