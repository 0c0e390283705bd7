"""The exercises and quizzes of lesson 1."""

from collections.abc import Iterator

import torch
from torch import Tensor

from gtutor.exercises.exercise import Case, Draw, Exercise, Quiz, any_dgl
from gtutor.graph import Graph

dgl = any_dgl()


def masked_softmax(scores: Tensor, allowed: Tensor) -> Tensor:
    weights = scores.masked_fill(~allowed, -torch.inf).softmax(dim=1)
    return weights.nan_to_num(0.0)  # a row with nothing allowed is 0 / 0


def multiplies_before(scores: Tensor, allowed: Tensor) -> Tensor:
    """You set the forbidden scores to 0, and exp(0) is 1. Set them to minus infinity."""
    return (scores * allowed).softmax(1)


def multiplies_after(scores: Tensor, allowed: Tensor) -> Tensor:
    """You masked after the softmax, so the rows no longer add up to 1. Mask before it."""
    return scores.softmax(1) * allowed


def leaves_nan(scores: Tensor, allowed: Tensor) -> Tensor:
    """Nearly: a row with nothing allowed came out as 0 / 0, which is NaN. It should be zeros."""
    return scores.masked_fill(~allowed, -torch.inf).softmax(1)


def merely_very_negative(scores: Tensor, allowed: Tensor) -> Tensor:
    """With a large negative number in place of minus infinity, a row with nothing allowed attends
    to everything equally. It should be zeros."""
    return scores.masked_fill(~allowed, -1e9).softmax(1)


def normalises_columns(scores: Tensor, allowed: Tensor) -> Tensor:
    """Your columns add up to 1. A query is a row, so take the softmax along `dim=1`."""
    return masked_softmax(scores.T, allowed.T).T


def mask_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield draw.floats(n, n), Graph(src, dst, n).adjacency() > 0


def sddmm(src: Tensor, dst: Tensor, q: Tensor, k: Tensor) -> Tensor:
    return (q[dst] * k[src]).sum(dim=1) / q.shape[1] ** 0.5


def swaps_ends(src: Tensor, dst: Tensor, q: Tensor, k: Tensor) -> Tensor:
    """You took the query from the source. The destination supplies the query, and the source
    supplies the key."""
    return sddmm(dst, src, q, k)


def forgets_scale(src: Tensor, dst: Tensor, q: Tensor, k: Tensor) -> Tensor:
    """The dot products are right. Now divide them by √D."""
    return (q[dst] * k[src]).sum(1)


def scales_by_dim(src: Tensor, dst: Tensor, q: Tensor, k: Tensor) -> Tensor:
    """You divided by D. Divide by its square root."""
    return (q[dst] * k[src]).mean(1)


def pairs_all_edges(src: Tensor, dst: Tensor, q: Tensor, k: Tensor) -> Tensor:
    """A matrix product pairs every edge's query with every edge's key. You want only matching rows:
    multiply with `*`, then sum."""
    return q[dst] @ k[src].T / q.shape[1] ** 0.5


def sddmm_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        dim = 4 if n < 5 else draw.integer(2, 5)
        yield src, dst, draw.floats(n, dim), draw.floats(n, dim)


def spmm(src: Tensor, dst: Tensor, weights: Tensor, v: Tensor) -> Tensor:
    return torch.zeros_like(v).index_add(0, dst, weights[:, None] * v[src])


def overwrites(src: Tensor, dst: Tensor, weights: Tensor, v: Tensor) -> Tensor:
    """Only one message reached each node. `out[dst] += ...` does not accumulate;
    `index_add` does."""
    out = torch.zeros_like(v)
    out[dst] += weights[:, None] * v[src]
    return out


def sends_backwards(src: Tensor, dst: Tensor, weights: Tensor, v: Tensor) -> Tensor:
    """Your messages travel backwards. Read the value at `src`, and add it at `dst`."""
    return spmm(dst, src, weights, v)


def reads_own_value(src: Tensor, dst: Tensor, weights: Tensor, v: Tensor) -> Tensor:
    """Each node received its own value. The value comes from the edge's source."""
    return spmm(dst, dst, weights, v)


def spmm_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(len(src)).abs() / 2, draw.floats(n, 2)


def edge_softmax(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    largest = torch.full((num_nodes,), -torch.inf).scatter_reduce(0, dst, scores, "amax")
    exp = (scores - largest[dst]).exp()
    total = torch.zeros(num_nodes).index_add(0, dst, exp)
    return exp / total[dst]


def over_outgoing(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """You normalised over each node's outgoing edges. Group the edges by `dst`."""
    return edge_softmax(dst, src, scores, num_nodes)


def over_all_edges(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """You took one softmax over all the edges. Each destination needs its own total."""
    return scores.softmax(0)


def no_shift(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """Right for small scores, but `exp` overflows on large ones. First subtract from each score the
    largest score at its destination."""
    return scores.exp() / torch.zeros(num_nodes).index_add(0, dst, scores.exp())[dst]


def one_shift(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """You subtracted one maximum from all the scores. At a node whose scores are all far below it,
    every `exp` is 0, and 0 / 0 is NaN. Each destination needs its own maximum."""
    return no_shift(src, dst, scores - scores.max(), num_nodes)


def shift_from_zero(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """Your maximum starts from 0, so a node whose scores are all very negative is not shifted.
    Start from minus infinity."""
    largest = torch.zeros(num_nodes).scatter_reduce(0, dst, scores, "amax")
    return no_shift(src, dst, scores - largest[dst], num_nodes)


def over_outgoing_no_shift(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """You normalised over each node's outgoing edges; group them by `dst`. After that, handle large
    scores, which overflow in `exp`."""
    return no_shift(dst, src, scores, num_nodes)


def shift_by_mean(src: Tensor, dst: Tensor, scores: Tensor, num_nodes: int) -> Tensor:
    """When one node's scores lie far apart, `exp` still overflows. Only subtracting the largest
    makes sure that no exponent is above 0."""
    mean = torch.zeros(num_nodes).scatter_reduce(0, dst, scores, "mean", include_self=False)
    return no_shift(src, dst, scores - mean[dst], num_nodes)


def softmax_cases(draw: Draw) -> Iterator[Case]:
    src, dst = torch.tensor([0, 1, 0, 2]), torch.tensor([2, 2, 1, 1])
    yield src, dst, torch.tensor([10000.0, 9999.0, -10000.0, -10001.0]), 3
    yield src, dst, torch.tensor([300.0, 0.0, 1.0, 2.0]), 3
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(len(src)), n


def many_heads(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    nodes, _, dim = q.shape
    A = dgl.sparse.spmatrix(torch.stack([dst, src]), shape=(nodes, nodes))
    scores = dgl.sparse.bsddmm(A, q.permute(0, 2, 1) / dim**0.5, k.permute(2, 0, 1))
    return dgl.sparse.bspmm(scores.softmax(), v.permute(0, 2, 1)).permute(0, 2, 1)


def source_as_row(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """You built the matrix from (src, dst). The row is the query, so it is (dst, src). On a
    molecule you would never have noticed."""
    return many_heads(dst, src, q, k, v)


def leaves_heads_last(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Your result is still in DGL's layout, [nodes, dim, heads]. Permute it to [nodes, heads,
    dim]."""
    return many_heads(src, dst, q, k, v).permute(0, 2, 1)


def never_scales(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The scores were not divided by √D."""
    return many_heads(src, dst, q * q.shape[2] ** 0.5, k, v)


def scales_by_heads(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """You divided by the root of the number of heads. Check which axis is D after your permute."""
    return never_scales(src, dst, q / q.shape[1] ** 0.5, k, v)


def head_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, *(draw.floats(n, 2, 3) for _ in "qkv")


def edges_as_bias(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    counts = torch.zeros(num_nodes, num_nodes)
    counts.index_put_((dst, src), torch.ones(len(src)), accumulate=True)
    return counts.log()  # exp(score + log c) = c · exp(score), and log 0 is minus infinity


def ignores_repeats(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """That is the plain mask, in which a repeated edge counts once. What must you add to a score to
    double its exp?"""
    return edges_as_bias(src, dst, num_nodes).clamp(max=0)


def returns_counts(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """Those are the counts. They should multiply exp(score), but a bias is added before the exp."""
    return edges_as_bias(src, dst, num_nodes).exp()


def adds_the_count(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """The minus infinities are right. But a bias is added before the exp. For an edge that is
    listed c times, adding c − 1 multiplies by exp(c − 1), not by c."""
    counts = returns_counts(src, dst, num_nodes)
    return torch.where(counts > 0, counts - 1, -torch.inf)


def transposed(src: Tensor, dst: Tensor, num_nodes: int) -> Tensor:
    """Your matrix is transposed. The row is the query, which is the edge's destination."""
    return edges_as_bias(dst, src, num_nodes)


def gat_scores(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return torch.nn.functional.leaky_relu((q @ a)[dst] + (k @ b)[src], 0.2)


def gat_backwards(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """You took the source as the query. The query is the destination."""
    return gat_scores(dst, src, q, k, a, b)


def gat_other_slope(src: Tensor, dst: Tensor, q: Tensor, k: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """torch's `leaky_relu` multiplies by 0.01, unless you give it 0.2."""
    return torch.nn.functional.leaky_relu((q @ a)[dst] + (k @ b)[src])


def gat_cases(draw: Draw) -> Iterator[Case]:
    for src, dst, n in draw.graphs():
        yield src, dst, draw.floats(n, 2), draw.floats(n, 2), draw.floats(2), draw.floats(2)


EXERCISES = {
    "masked_softmax": Exercise(
        "A masked softmax",
        masked_softmax,
        mask_cases,
        (
            "`scores.masked_fill(~allowed, -torch.inf)` does the masking.",
            "A row that is all minus infinity comes out of the softmax as NaN. `nan_to_num` helps.",
        ),
        (multiplies_before, multiplies_after, leaves_nan, merely_very_negative, normalises_columns),
    ),
    "sddmm": Exercise(
        "SDDMM without a loop",
        sddmm,
        sddmm_cases,
        (
            "`q[dst]` is `[edges, D]`: each edge's query. What is each edge's key?",
            "Multiply the two entry by entry, sum over the last axis, and divide by `D ** 0.5`.",
        ),
        (swaps_ends, forgets_scale, scales_by_dim, pairs_all_edges),
        without_loop=True,
    ),
    "spmm": Exercise(
        "SpMM without a loop",
        spmm,
        spmm_cases,
        (
            "This is lesson 0's message passing, with each message multiplied by its weight.",
            "The messages are `weights[:, None] * v[src]`. Add them up at `dst` with `index_add`.",
        ),
        (overwrites, sends_backwards, reads_own_value),
        without_loop=True,
    ),
    "edge_softmax": Exercise(
        "A safe sparse softmax",
        edge_softmax,
        softmax_cases,
        (
            "Add up the exps at each destination with `index_add`. Then `total[dst]` brings each "
            "total back to its edges.",
            "For each node's largest score: `torch.full((num_nodes,), "
            "-torch.inf).scatter_reduce(0, "
            'dst, scores, "amax")`. Subtract it from the scores before the exp.',
        ),
        (
            over_outgoing,
            over_all_edges,
            no_shift,
            one_shift,
            shift_from_zero,
            over_outgoing_no_shift,
            shift_by_mean,
        ),
        without_loop=True,
    ),
    "many_heads": Exercise(
        "Many heads on any graph",
        many_heads,
        head_cases,
        (
            "Build the matrix from `torch.stack([dst, src])`, and give it its `shape`.",
            "`bsddmm` wants [N, D, H] and [D, N, H]. `bspmm` takes and returns [N, D, H].",
        ),
        (source_as_row, leaves_heads_last, never_scales, scales_by_heads),
    ),
    "gat_scores": Exercise(
        "GAT's scores",
        gat_scores,
        gat_cases,
        (
            "`q @ a` and `k @ b` have one number for each node. Index them with `dst` and "
            "`src`, to get one number for each edge.",
        ),
        (gat_backwards, gat_other_slope),
        without_loop=True,
    ),
    "edges_as_bias": Exercise(
        "Any edge list as a bias",
        edges_as_bias,
        Draw.graphs,
        (
            "If j -> i is listed c times, then exp(score) should be counted c times. What b gives "
            "exp(score + b) = c · exp(score)? Does it also work for c = 0?",
            "Count the edges into a matrix, with a loop or `index_put_(..., accumulate=True)`, and "
            "take the logarithm.",
        ),
        (ignores_repeats, returns_counts, adds_the_count, transposed),
    ),
}

QUIZZES = {
    "one_neighbour": Quiz(
        "An atom has exactly one neighbour and no self-loop. Training changes its query. "
        "What happens to its output?",
        (
            (
                "It moves towards the neighbour's value if the score rises.",
                "A score matters only relative to the other scores in its row, and this row has "
                "no other.",
            ),
            (
                "It becomes zero if the score is very negative.",
                "The softmax divides by the total, so even a score of −1,000 "
                "becomes a weight of 1.",
            ),
            (
                "Nothing: it is the neighbour's value, whatever the query.",
                "A softmax over one score is always 1. That is one reason to add self-loops: such "
                "an atom then has two edges to weigh.",
            ),
        ),
        right=2,
    ),
    "symmetry": Quiz(
        "In a molecule every edge has its reverse. Is the weight of j → i equal to that of i → j?",
        (
            (
                "No, and in general not even the scores are equal.",
                "One score is q[i]·k[j] and the other q[j]·k[i]. Each is then normalised over a "
                "different set of edges. Only the adjacency matrix is symmetric.",
            ),
            (
                "Yes, because a dot product is symmetric.",
                "A dot product is symmetric, but the two directions use different vectors: "
                "q[i]·k[j] against q[j]·k[i].",
            ),
            (
                "Only if the queries equal the keys.",
                "Then the scores would be equal, but the two atoms still divide by "
                "different totals.",
            ),
        ),
        right=0,
    ),
    "cost": Quiz(
        "You double the number of molecules in a batch, all of about one size. How does the "
        "number of scores change, with padded dense attention and with sparse attention?",
        (
            (
                "Padded: four times. Sparse: twice.",
                "That is true of one mask over the whole batch. Padding gives each molecule a "
                "matrix of its own, and never scores a pair from two molecules.",
            ),
            (
                "It doubles for both.",
                "With twice as many molecules, there are twice as many small matrices and edges. "
                "Padding is quadratic in the size of one molecule, not in the size of the batch.",
            ),
            (
                "Four times for both, but sparse attention has a smaller constant.",
                "Neither method scores a pair from two molecules, so a new molecule adds only its "
                "own scores.",
            ),
        ),
        right=1,
    ),
}
