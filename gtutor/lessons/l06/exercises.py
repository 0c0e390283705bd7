"""The exercises and quizzes of lesson 6."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, forms_all_pairs


def _adjacencies(draw: Draw) -> Iterator[Tensor]:
    """Symmetric, with no self-loops: a path, a triangle with a tail, then random graphs."""
    fixed = [[(0, 1), (1, 2)], [(0, 1), (1, 2), (0, 2), (2, 3)]]
    for pairs in fixed + [draw.integers(7, 9, 2).tolist() for _ in range(12)]:
        ends = torch.tensor(pairs).T
        a = torch.zeros(int(ends.max()) + 1, int(ends.max()) + 1)
        a[ends[0], ends[1]] = a[ends[1], ends[0]] = 1
        yield a.fill_diagonal_(0)


def tree_size(A: Tensor, k: int) -> Tensor:
    size = torch.ones(len(A))
    for _ in range(k):
        size = 1 + A @ size  # the root, and the smaller tree of each neighbour
    return size


def only_leaves(A: Tensor, k: int) -> Tensor:
    """That counts the walks of exactly k edges, which are the leaves. Add the levels above."""
    return A.matrix_power(k).sum(1)


def distinct_nodes(A: Tensor, k: int) -> Tensor:
    """That is the number of different nodes within k edges. The tree repeats a node for each walk
    that ends there, even for a walk that goes straight back."""
    return _balls(A, k).sum(1)


def forgets_the_root(A: Tensor, k: int) -> Tensor:
    """Each count is too small by one. Count the root too."""
    return tree_size(A, k) - 1


def _balls(A: Tensor, k: int) -> Tensor:
    return (A + torch.eye(len(A))).matrix_power(k).sign()


def graph_cases(draw: Draw) -> Iterator[Case]:
    for i, a in enumerate(_adjacencies(draw)):
        yield a, 1 + i % 2


def subgraph_edges(A: Tensor, k: int) -> Tensor:
    ball = (A + torch.eye(len(A))).matrix_power(k).sign()  # row i: 1 for the nodes within k edges
    return ((ball @ A) * ball).sum(dim=1) / 2


def both_directions(A: Tensor, k: int) -> Tensor:
    """Your counts are twice the right ones. A is symmetric, so it lists each edge in both
    directions."""
    return 2 * subgraph_edges(A, k)


def one_end_inside(A: Tensor, k: int) -> Tensor:
    """You also counted edges that leave the ball. Both ends must be inside."""
    return _balls(A, k) @ A.sum(1) / 2


def as_a_tree(A: Tensor, k: int) -> Tensor:
    """That is one edge for each node but the root, as in a tree. A ring has one more."""
    return _balls(A, k).sum(1) - 1


def joined(q: Tensor, sq: Tensor) -> Tensor:
    return torch.cat([q, sq], dim=-1) / q.shape[-1] ** 0.25


def scales_by_new_width(q: Tensor, sq: Tensor) -> Tensor:
    """You scaled by the width after joining, 2D. That would change the scores. Use D."""
    return torch.cat([q, sq], -1) / (2 * q.shape[-1]) ** 0.25


def whole_scale(q: Tensor, sq: Tensor) -> Tensor:
    """The keys go through this function too, so a score would be divided by √D twice. Divide by the
    fourth root of D instead."""
    return torch.cat([q, sq], -1) / q.shape[-1] ** 0.5


def adds_them(q: Tensor, sq: Tensor) -> Tensor:
    """(q + sq)·(k + sk) has two terms too many, q·sk and sq·k. Concatenate the vectors instead."""
    return (q + sq) / q.shape[-1] ** 0.25


def join_cases(draw: Draw) -> Iterator[Case]:
    for nodes in range(1, 9):
        yield tuple(draw.floats(2, nodes, 2 + nodes // 2))


def longest(c: float, r: int) -> float:
    return torch.tensor(1 + r * c**2).log().sqrt().item() / 2


def forgets_the_sum(c: float, r: int) -> float:
    """That is the longest that x + y may be. Each of x and y may be half as long."""
    return 2 * longest(c, r)


def right_angles(c: float, r: int) -> float:
    """You took |x + y|² = 2τ², which is for a right angle. In the worst case x = y, and it is
    4τ²."""
    return math.sqrt(2) * longest(c, r)


def squared(c: float, r: int) -> float:
    """That is τ². Take its root."""
    return longest(c, r) ** 2


def length_cases(draw: Draw) -> Iterator[Case]:
    yield 0.3, 32
    for _ in range(8):
        yield draw.integer(1, 9) / 10, 2 ** draw.integer(3, 10)


def lsat_head(q: Tensor, k: Tensor, sq: Tensor, sk: Tensor, v: Tensor, W: Tensor) -> Tensor:
    x = torch.cat([q, sq], dim=1) / q.shape[1] ** 0.25
    y = torch.cat([k, sk], dim=1) / q.shape[1] ** 0.25
    phi_x = torch.exp(x @ W.T - (x**2).sum(dim=1, keepdim=True) / 2)
    phi_y = torch.exp(y @ W.T - (y**2).sum(dim=1, keepdim=True) / 2)
    return phi_x @ (phi_y.T @ v) / (phi_x @ phi_y.sum(dim=0))[:, None]


def no_norm_term(q: Tensor, k: Tensor, sq: Tensor, sk: Tensor, v: Tensor, W: Tensor) -> Tensor:
    """Your features lack the term -|y|²/2. A query's own term cancels, but a key's does not."""
    weights = (joined(q, sq) @ W.T).exp() @ (joined(k, sk) @ W.T).exp().T
    return weights @ v / weights.sum(1, keepdim=True)


def rescales(q: Tensor, k: Tensor, sq: Tensor, sk: Tensor, v: Tensor, W: Tensor) -> Tensor:
    """You scaled by the width after joining, 2D. Use D, as in exercise 3."""
    return lsat_head(q / 2**0.25, k / 2**0.25, sq / 2**0.25, sk / 2**0.25, v, W)


def exact(q: Tensor, k: Tensor, sq: Tensor, sk: Tensor, v: Tensor, W: Tensor) -> Tensor:
    """That is exact attention, which is SAT. LSAT estimates it with the features that W gives."""
    return (joined(q, sq) @ joined(k, sk).T).softmax(1) @ v


def lsat_cases(draw: Draw) -> Iterator[Case]:
    for nodes in range(2, 12):
        dim = 2 + nodes // 5
        yield *draw.floats(4, nodes, dim) / 2, draw.floats(nodes, 2), draw.floats(5, 2 * dim)


def _quadratic(answer: Callable[..., Tensor]) -> str:
    return forms_all_pairs(lambda *args: answer(*args, torch.zeros(3, 4)), 2, 2, 2, 2, 2)


EXERCISES = {
    "tree_size": Exercise(
        "The size of a subtree",
        tree_size,
        graph_cases,
        (
            "A tree of depth k is a root with a tree of depth k - 1 under it for each neighbour.",
            "Start from ones, and repeat `size = 1 + A @ size`.",
        ),
        (only_leaves, distinct_nodes, forgets_the_root),
    ),
    "subgraph_edges": Exercise(
        "The edges of a subgraph",
        subgraph_edges,
        graph_cases,
        (
            "The lesson's `balls(A, k)` says which nodes are inside.",
            "For a row b of zeros and ones, `b @ A @ b` counts each edge inside it twice.",
        ),
        (both_directions, one_end_inside, as_a_tree),
    ),
    "joined": Exercise(
        "Content and structure in one vector",
        joined,
        join_cases,
        (
            "The dot product of two concatenations is the sum of the parts' dot products.",
            "Queries and keys share the factor 1/√D equally, so each is divided by D to the ¼.",
        ),
        (scales_by_new_width, whole_scale, adds_them),
    ),
    "longest": Exercise(
        "How long may a query be?",
        longest,
        length_cases,
        (
            "If x and y both have length τ, how long can x + y be?",
            "Solve c² = (exp(4τ²) - 1) / r for τ.",
        ),
        (forgets_the_sum, right_angles, squared),
    ),
    "lsat_head": Exercise(
        "LSAT's attention from memory",
        lsat_head,
        lsat_cases,
        (
            "Join and scale as in exercise 3. The rest is lesson 4's linear attention.",
            "φ(x) = exp(x @ W.T - |x|²/2). Then `phi_x @ (phi_y.T @ v)`, divided row by row by "
            "`phi_x @ phi_y.sum(dim=0)`.",
        ),
        (no_norm_term, rescales, exact),
        objection=_quadratic,
    ),
}

QUIZZES = {
    "rings": Quiz(
        "One carbon is in a ring of 6, and another in a ring of 7. There are no other atoms. "
        "Which extractor can tell them apart?",
        (
            (
                "The subtree extractor, once k is 4 or more.",
                "Every node in either ring has two neighbours, so the trees are the same at any "
                "depth. The tree does not show that a walk has come back to its start.",
            ),
            (
                "The subgraph extractor, for any k.",
                "For k = 1 or 2, both subgraphs are plain chains, of 3 or 5 nodes.",
            ),
            (
                "The subgraph extractor, once k is 3 or more.",
                "At k = 3 the ball holds the whole ring, so one subgraph has 6 nodes and the "
                "other has 7.",
            ),
        ),
        right=2,
    ),
    "distance": Quiz(
        "A long molecule is symmetric, and its two ends a and b are far apart. Atom i is next to "
        "a. With no positional encoding, which end gets more of i's attention in SAT?",
        (
            (
                "a, because it is nearer.",
                "That would be so with lesson 5's bias. SAT's bias does not use distances.",
            ),
            (
                "They get the same.",
                "By symmetry, a and b have the same h and the same S. The bias compares the "
                "surroundings of two atoms, not their positions.",
            ),
            (
                "It depends on the learned weights.",
                "Whatever the weights are, equal inputs give equal keys.",
            ),
        ),
        right=1,
    ),
    "large_c": Quiz(
        "A trained LSAT has a c_max of a million, and yet it predicts well. What follows?",
        (
            (
                "c_max must have been computed wrongly.",
                "c_max grows exponentially with |x + y|², so a squared length of about 31 is "
                "enough.",
            ),
            (
                "Its attention is close to SAT's after all.",
                "A good score does not show that. The model was trained with its own features, "
                "and nothing in its loss makes it agree with SAT.",
            ),
            (
                "It has learned to use its own kernel, and the lemma says nothing about it.",
                "Any positive features make a valid attention. They need not resemble the softmax "
                "to be useful.",
            ),
        ),
        right=2,
    ),
}
