"""The exercises and quizzes of lesson 4."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, forms_all_pairs


def summaries(phi_y: Tensor, v: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    outer = phi_y[:, :, None] * v[:, None, :]  # [N, r, D]: fine for small graphs
    return torch.zeros(num_graphs, *outer.shape[1:]).index_add(0, graph_id, outer)


def mixes_graphs(phi_y: Tensor, v: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """Every graph got the summary of the whole batch, so nodes would attend to the nodes of other
    graphs."""
    return (phi_y.T @ v).expand(num_graphs, -1, -1)


def sums_first(phi_y: Tensor, v: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """You summed the features and the values separately, then multiplied. Multiply each key's
    features by its own value before the sum."""
    f, w = (torch.zeros(num_graphs, x.shape[1]).index_add(0, graph_id, x) for x in (phi_y, v))
    return f[:, :, None] * w[:, None, :]


def overwrites(phi_y: Tensor, v: Tensor, graph_id: Tensor, num_graphs: int) -> Tensor:
    """Only one key of each graph was added. `out[graph_id] += ...` does not accumulate."""
    out = torch.zeros(num_graphs, phi_y.shape[1], v.shape[1])
    out[graph_id] += phi_y[:, :, None] * v[:, None, :]
    return out


def summary_cases(draw: Draw) -> Iterator[Case]:
    for sizes in [[1, 1], [2], [2, 0, 1], *((1 + draw.integers(4, 3)).tolist() for _ in range(12))]:
        graph_id = torch.repeat_interleave(torch.tensor(sizes))
        yield (
            0.1 + draw.floats(len(graph_id), 3).abs(),
            draw.floats(len(graph_id), 2),
            graph_id,
            len(sizes),
        )


def safe_attention(log_x: Tensor, log_y: Tensor, v: Tensor) -> Tensor:
    top = log_y.amax(dim=0)  # [r]: each feature's largest over the keys
    phi_y = (log_y - top).exp()
    log_x = log_x + top  # what was taken from the keys goes to the queries
    phi_x = (log_x - log_x.amax(dim=1, keepdim=True)).exp()
    return phi_x @ (phi_y.T @ v) / (phi_x @ phi_y.sum(dim=0))[:, None]


def _attend(phi_x: Tensor, phi_y: Tensor, v: Tensor) -> Tensor:
    return phi_x @ (phi_y.T @ v) / (phi_x @ phi_y.sum(0))[:, None]


def no_shift(log_x: Tensor, log_y: Tensor, v: Tensor) -> Tensor:
    """Right for small numbers, but here every exp underflows to 0. Shift before you take the exp.
    If you already do, first add the keys' shifts to `log_x`, and only then take each query's
    maximum."""
    return _attend(log_x.exp(), log_y.exp(), v)


def shift_not_returned(log_x: Tensor, log_y: Tensor, v: Tensor) -> Tensor:
    """You shifted each feature of the keys by its own amount, which changes the kernel. Add the
    same amounts to the queries' features, so that the kernel stays the same."""
    return _attend(log_x.softmax(1), (log_y - log_y.amax(0)).exp(), v)


def shifts_each_key(log_x: Tensor, log_y: Tensor, v: Tensor) -> Tensor:
    """You shifted each key by its own largest feature. A factor on a query cancels, but a factor on
    one key changes its weight."""
    return _attend(log_x.softmax(1), (log_y - log_y.amax(1, keepdim=True)).exp(), v)


def one_shift_for_keys(log_x: Tensor, log_y: Tensor, v: Tensor) -> Tensor:
    """One shift for all of the keys' features is exact, but not safe. A query may be large only in
    a feature where all the keys are tiny. Shift each feature on its own."""
    return _attend(log_x.softmax(1), (log_y - log_y.max()).exp(), v)


def safe_cases(draw: Draw) -> Iterator[Case]:
    v = torch.tensor([[1.0], [3.0]])
    yield torch.tensor([[-2000.0]]), torch.tensor([[-2000.0], [-2001.0]]), v
    yield (
        torch.tensor([[-5000.0, -2000.0]]),
        torch.tensor([[-2000.0, -4999.0], [-2001.0, -5000.0]]),
        v,
    )
    yield torch.tensor([[0.0]]), torch.tensor([[-5000.0], [-1.0]]), v  # keys far apart
    yield torch.tensor([[-5000.0, 0.0]]), torch.tensor([[0.0, 0.0], [0.0, -1.0]]), v  # features too
    for _ in range(14):
        n, r = draw.integer(3, 5), draw.integer(2, 4)
        yield draw.floats(n, r), draw.floats(n, r), draw.floats(n, 2)


def features_needed(q: Tensor, k: Tensor, c: float) -> Tensor:
    x, y = q / len(q) ** 0.25, k / len(k) ** 0.25
    return (((x + y) ** 2).sum().exp() - 1) / c**2


def unscaled(q: Tensor, k: Tensor, c: float) -> Tensor:
    """The formula is about x and y. First divide q and k by the fourth root of D."""
    return features_needed(q * len(q) ** 0.25, k * len(k) ** 0.25, c)


def scaled_twice(q: Tensor, k: Tensor, c: float) -> Tensor:
    """You divided both q and k by √D, and so the score by D. Each gets the fourth root."""
    return features_needed(q / len(q) ** 0.25, k / len(k) ** 0.25, c)


def c_not_squared(q: Tensor, k: Tensor, c: float) -> Tensor:
    """The formula for c has a square root, so r depends on c²: half the error takes four times the
    features."""
    return features_needed(q, k, c) * c


def drops_the_one(q: Tensor, k: Tensor, c: float) -> Tensor:
    """The − 1 after the exp is missing."""
    return features_needed(q, k, c) + 1 / c**2


def needed_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([1.0, 0, 0, 0]), torch.tensor([1.0, 0, 0, 0]), 0.5
    for _ in range(14):
        dim = draw.integer(5, 8)
        yield draw.floats(dim) / 2, draw.floats(dim) / 2, draw.integer(1, 9) / 10


def centring_bias(x: Tensor, y: Tensor) -> Tensor:
    return (y - y.mean(dim=0)) @ x.mean(dim=0)


def keys_not_centred(x: Tensor, y: Tensor) -> Tensor:
    """That differs from the answer by one constant, so the weights would be right. Subtract the
    mean key first, and your result has mean 0, as asked."""
    return y @ x.mean(0)


def bias_on_queries(x: Tensor, y: Tensor) -> Tensor:
    """That is the term with the mean key, which is the same along a row and cancels. Keep the term
    with the mean query."""
    return centring_bias(y, x)


def returns_the_factor(x: Tensor, y: Tensor) -> Tensor:
    """That is the factor. A bias is added before the exp, so return its logarithm."""
    return centring_bias(x, y).exp()


def centring_cases(draw: Draw) -> Iterator[Case]:
    yield torch.tensor([[1.0], [3.0]]), torch.tensor([[0.0], [4.0]])
    for _ in range(14):
        n = draw.integer(3, 5)
        yield 1 + draw.floats(n, 3), 1 + draw.floats(n, 3)


def grid_factors(rows: Tensor, cols: Tensor, side: int) -> Tensor:
    line = torch.arange(side)
    return torch.cat([(rows[:, None] - line).abs(), (cols[:, None] - line).abs()], dim=1)


def signed_differences(rows: Tensor, cols: Tensor, side: int) -> Tensor:
    """A distance is never negative. Take absolute values."""
    line = torch.arange(side)
    return torch.cat([rows[:, None] - line, cols[:, None] - line], dim=1)


def columns_first(rows: Tensor, cols: Tensor, side: int) -> Tensor:
    """Your two halves are swapped. The first `side` entries of Bk are about the row."""
    return grid_factors(cols, rows, side)


def negated(rows: Tensor, cols: Tensor, side: int) -> Tensor:
    """That factors the bias, which is minus the distance. Here we ask for the distance itself."""
    return -grid_factors(rows, cols, side)


def grid_cases(draw: Draw) -> Iterator[Case]:
    for side in (2, 3, 4, 5):
        place = torch.arange(side**2) if side == 2 else draw.permutation(side**2)
        yield place // side, place % side, side


EXERCISES = {
    "summaries": Exercise(
        "A summary for each graph",
        summaries,
        summary_cases,
        (
            "Key j adds the outer product of `phi_y[j]` and `v[j]` to its own graph's summary.",
            "`phi_y[:, :, None] * v[:, None, :]` is all the outer products. Then `index_add`.",
        ),
        (mixes_graphs, sums_first, overwrites),
        without_loop=True,
    ),
    "safe_attention": Exercise(
        "Linear attention in logarithms",
        safe_attention,
        safe_cases,
        (
            "Subtracting a number from one feature of all keys, and adding it to "
            "that feature of all "
            "queries, changes no product. Choose it so that each feature's largest key is exp(0).",
            "After that, subtract from each query its own largest feature. That "
            "cancels in the ratio.",
        ),
        (no_shift, shift_not_returned, shifts_each_key, one_shift_for_keys),
        objection=lambda answer: forms_all_pairs(answer, 2, 2, 1),
    ),
    "features_needed": Exercise(
        "How many features?",
        features_needed,
        needed_cases,
        ("Square both sides of the formula for c, and solve for r.", "x is `q / D ** 0.25`."),
        (unscaled, scaled_twice, c_not_squared, drops_the_one),
    ),
    "centring_bias": Exercise(
        "The bias from centring",
        centring_bias,
        centring_cases,
        (
            "Write x[i] as the mean of x plus a centred vector, and y[j] likewise. Their dot "
            "product has four terms. Which of them depend on j?",
            "Take the dot product of the mean of x with the centred y[j].",
        ),
        (keys_not_centred, bias_on_queries, returns_the_factor),
    ),
    "grid_factors": Exercise(
        "Factor a grid's distances",
        grid_factors,
        grid_cases,
        (
            "A dot product with Bk[j] picks two entries of Bq[i] and adds them. "
            "What should they be?",
            "Entry a of the first half is how far node i's row is from row a.",
        ),
        (signed_differences, columns_first, negated),
    ),
}

QUIZZES = {
    "brackets": Quiz(
        "Why can we not simply compute softmax(QKᵀ)V as Q(KᵀV)?",
        (
            (
                "Matrix products are not associative.",
                "They are: (AB)C = A(BC). Only the order of the matrices must not change.",
            ),
            (
                "The exp acts on each entry of QKᵀ, so that matrix has to exist first.",
                "Associativity holds only for products. Random features turn the exp of a dot "
                "product into a dot product, so that associativity applies.",
            ),
            (
                "Because of the division by each row's total.",
                "That part is easy: the totals are one more product, with a column of ones for V.",
            ),
        ),
        right=1,
    ),
    "more_features": Quiz(
        "With small q and k, 64 features give an error of 0.2. About how many give 0.02?",
        (
            (
                "128, since the error falls exponentially.",
                "It is an average of draws, and falls as 1/√r.",
            ),
            ("640.", "Ten times the features divides the error by √10, to about 0.06."),
            (
                "6,400.",
                "A tenth of the error takes a hundred times the features. On a graph "
                "with fewer nodes "
                "than that, exact attention would be cheaper.",
            ),
        ),
        right=2,
    ),
    "addition": Quiz(
        "The bias is B[i, j] = b[i] + b[j]. You add 5 to b[3]. What changes?",
        (
            (
                "Every query gives node 3 more weight.",
                "As a key, node 3 gets the factor exp(5). As a query, its whole row rises by 5, "
                "which the softmax cancels. This will matter in lesson 5.",
            ),
            (
                "Node 3 gives more weight to every key.",
                "A row's weights add up to 1, so they cannot all rise.",
            ),
            (
                "Nothing, since the softmax cancels a constant.",
                "It cancels what is constant along a row. The b[j] part differs from key to key.",
            ),
        ),
        right=0,
    ),
}
