"""The exercises and quizzes of lesson 10."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, forms_all_pairs


def colours_after(A: Tensor, colours: Tensor) -> int:
    own = torch.nn.functional.one_hot(colours).float()  # [N, colours]
    around = A @ own  # how many neighbours have each colour
    return len(torch.cat([own, around], dim=1).unique(dim=0))


def forgets_own(A: Tensor, colours: Tensor) -> int:
    """You looked only at the neighbours. Two nodes of different colours must stay different."""
    return len((A @ torch.nn.functional.one_hot(colours).float()).unique(dim=0))


def as_a_set(A: Tensor, colours: Tensor) -> int:
    """You noted which colours are around a node, but not how often each is there."""
    own = torch.nn.functional.one_hot(colours).float()
    return len(torch.cat([own, (A @ own).sign()], dim=1).unique(dim=0))


def adds_colours(A: Tensor, colours: Tensor) -> int:
    """You added the colours' numbers, so neighbours 0 and 2 look like 1 and 1. Count them."""
    return len(torch.stack([colours.float(), A @ colours.float()], dim=1).unique(dim=0))


def _adjacency(draw: Draw, nodes: int) -> Tensor:
    return draw.connected_graph(nodes, draw.integer(0, 1)).adjacency()


def colour_cases(draw: Draw) -> Iterator[Case]:
    path = torch.ones(4).diag(1) + torch.ones(4).diag(-1)
    for colours in ([0, 0, 0, 0, 0], [0, 1, 0, 2, 0], [1, 2, 1, 1, 1], [0, 1, 1, 0, 0]):
        yield path, torch.tensor(colours)
    for n in range(5, 15):
        yield _adjacency(draw, n), draw.integers(2 + n % 2, n)


def distance_counts(spd: Tensor, longest: int) -> Tensor:
    wanted = torch.arange(longest + 1)
    return (spd[:, :, None] == wanted).sum(dim=1)


def within(spd: Tensor, longest: int) -> Tensor:
    """You counted the nodes within each distance. Count those at exactly that distance."""
    return distance_counts(spd, longest).cumsum(1)


def stops_short(spd: Tensor, longest: int) -> Tensor:
    """One column is missing. The distances run from 0 up to and including `longest`."""
    return distance_counts(spd, longest)[:, :-1]


def spd_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[0, 1, torch.inf], [1, 0, torch.inf], [torch.inf, torch.inf, 0]]), 2
    for n in range(3, 9):
        places = draw.integers(5, n).float()  # along a line
        yield (places[:, None] - places).abs(), draw.integer(2, 4)


def share_heard(A: Tensor, layers: int) -> Tensor:
    A = A + torch.eye(len(A))
    mean = A / A.sum(dim=1, keepdim=True)
    return mean.matrix_power(layers)


def without_itself(A: Tensor, layers: int) -> Tensor:
    """A node must take part in its own mean. Add the identity first."""
    return (A / A.sum(1, keepdim=True)).matrix_power(layers)


def entry_by_entry(A: Tensor, layers: int) -> Tensor:
    """`**` raises each entry to the power. Repeated layers are repeated matrix products."""
    return share_heard(A, 1) ** layers


def by_columns(A: Tensor, layers: int) -> Tensor:
    """Your columns sum to 1. Row i holds node i's weights, so divide each row by its sum."""
    return share_heard(A, layers).T


def layer_cases(draw: Draw) -> Iterator[Case]:
    for n in range(4, 10):
        yield _adjacency(draw, n), 1 + n % 3


def look_up(keys: Tensor, values: Tensor, asked: Tensor) -> Tensor:
    summary = keys.T @ values  # [kinds of key, dim]
    holders = keys.sum(dim=0)  # [kinds of key]
    return (asked @ summary) / (asked @ holders)[:, None]


def not_divided(keys: Tensor, values: Tensor, asked: Tensor) -> Tensor:
    """You returned the sum of the values with that key. Divide by how many nodes hold it."""
    return asked @ (keys.T @ values)


def divided_by_all(keys: Tensor, values: Tensor, asked: Tensor) -> Tensor:
    """You divided by the number of all the nodes. Divide by the number that hold the key."""
    return asked @ (keys.T @ values) / len(keys)


def lookup_cases(draw: Draw) -> Iterator[Case]:
    for n in range(4, 11):
        held = torch.arange(n)[draw.permutation(n)] % 3
        yield torch.eye(3)[held], draw.floats(n, 2), torch.eye(3)[draw.integers(3, n)]


def precision_at(labels: Tensor, scores: Tensor, k: int) -> Tensor:
    best = scores.argsort(descending=True)[:k]
    return labels[best].mean()


def lowest_first(labels: Tensor, scores: Tensor, k: int) -> Tensor:
    """You took the k lowest scores. Sort with `descending=True`."""
    return precision_at(labels, -scores, k)


def recall(labels: Tensor, scores: Tensor, k: int) -> Tensor:
    """You divided by the number of all positives, which gives the recall. Divide by k."""
    return precision_at(labels, scores, k) * k / labels.sum()


def ranking_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([1.0, 0, 0, 1, 1]), torch.tensor([0.9, 0.8, 0.1, 0.7, 0.2]), 2
    for n in range(6, 14):
        yield (draw.permutation(n) < 3).float(), draw.permutation(n) / 10, draw.integer(2, 5)


EXERCISES = {
    "colours_after": Exercise(
        "One round of refinement",
        colours_after,
        colour_cases,
        (
            "With `own = torch.nn.functional.one_hot(colours).float()`, row i of `A @ own` counts "
            "the colours around node i.",
            "Put `own` and those counts side by side. `unique(dim=0)` keeps the different rows.",
        ),
        (forgets_own, as_a_set, adds_colours),
    ),
    "distance_counts": Exercise(
        "How many nodes at each distance?",
        distance_counts,
        spd_cases,
        (
            "`spd[:, :, None] == torch.arange(longest + 1)` has an entry for each i, j and d.",
            "Sum that over j.",
        ),
        (within, stops_short),
        without_loop=True,
    ),
    "share_heard": Exercise(
        "Each node's share of the result",
        share_heard,
        layer_cases,
        (
            "One layer is a matrix: add the identity, and divide each row by its sum.",
            "Several layers are that matrix times itself. See `Tensor.matrix_power`.",
        ),
        (without_itself, entry_by_entry, by_columns),
    ),
    "look_up": Exercise(
        "A lookup in linear time",
        look_up,
        lookup_cases,
        (
            "`keys.T @ values` has a row for each kind of key: the sum of that key's values.",
            "Multiply `asked` by that matrix. `asked @ keys.sum(dim=0)` counts each key's holders.",
        ),
        (not_divided, divided_by_all),
        objection=lambda answer: forms_all_pairs(answer, 3, 2, 3),
    ),
    "precision_at": Exercise(
        "Precision at k",
        precision_at,
        ranking_cases,
        (
            "`scores.argsort(descending=True)` lists the best first.",
            "Average their first k labels.",
        ),
        (lowest_first, recall),
    ),
}

QUIZZES = {
    "deeper": Quiz(
        "Colour refinement cannot tell two graphs apart. Which change lets message passing do so?",
        (
            (
                "Far more layers, and wider ones.",
                "Each layer is at best one more round, and no number of rounds helps.",
            ),
            (
                "A virtual node.",
                "It receives the bag of colours, which is the same in both graphs at every round.",
            ),
            (
                "The random-walk encoding as an input.",
                "It can give the nodes different colours from the start, even where no round of "
                "refinement would.",
            ),
        ),
        right=2,
    ),
    "hub": Quiz(
        "A virtual node puts every two nodes within two steps. Why can a lookup still be hard?",
        (
            (
                "All the keys and values must share its one vector.",
                "The paths are short, but they all go through one node, as in `lookup-narrow`. "
                "With a path for each holder, message passing learned the lookup.",
            ),
            (
                "Two steps are still too far.",
                "Six layers are more than enough to reach a holder and return to the asker.",
            ),
            (
                "Message passing cannot learn to compare two keys.",
                "It can: GINE learned `lookup-wide`, which needs the same comparison.",
            ),
        ),
        right=0,
    ),
    "long": Quiz(
        "On graphs that are 60 edges across, a transformer beats a plain GCN. What follows?",
        (
            (
                "The label depends on nodes that are far apart.",
                "It may. But pooling collects local information from the whole graph, so the "
                "label may depend only on small fragments.",
            ),
            (
                "Attention is needed.",
                "The transformer also has residual connections, norms, an encoding and "
                "feed-forward blocks, which the GCN lacks.",
            ),
            (
                "Little, until message passing has had the same parts and tuning.",
                "On the peptides, that closed most of the published gap.",
            ),
        ),
        right=2,
    ),
}
