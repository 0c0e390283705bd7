"""Positional encodings: a few numbers for each node that say where it sits in its graph."""

from collections.abc import Callable

import torch
from torch import Tensor

from gtutor.core.counts import as_count
from gtutor.core.segments import runs, sparse_matrix, sparse_product, starts
from gtutor.core.threads import run_all
from gtutor.graph import Graph
from gtutor.ops.checks import check_graph
from gtutor.ops.undirected import bare, count_pieces, stacks

__all__ = ["all_pairs", "laplacian_pe", "random_walk_pairs", "random_walk_pe", "ring_pe"]

MAX_NODES = 10_000  # in one graph: both encodings use its dense matrix, and cost nodes³
MAX_ENTRIES = 500_000_000  # about the pairs of one batch


def laplacian_pe(graph: Graph, k: int) -> Tensor:
    """[nodes, k]: the `k` smoothest eigenvectors of the normalised Laplacian of `graph`.

    Each graph of a batch has its own. The Laplacian is `I - Deg^-½ A Deg^-½`, with edge directions
    ignored. It has one zero eigenvalue for each connected piece; those are skipped, and missing
    columns are zeros. Each column has length 1 over its graph, and its first entry that is not zero
    is positive.

    >>> laplacian_pe(Graph.from_smiles("CCCC"), 1)[:, 0]  # it falls along a chain
    tensor([ 0.5774,  0.4082, -0.4082, -0.5774])
    """
    k = as_count("k", k, least=1)

    def encode(group: Graph, a: Tensor) -> Tensor:
        a = (a + a.mT) / 2  # [graphs, n, n]
        degree = a.sum(-1)
        root = torch.where(degree > 0, degree.rsqrt(), 0.0)
        laplacian = (degree > 0).to(a).diag_embed() - root[:, :, None] * a * root[:, None, :]
        columns = count_pieces(group)[:, None] + torch.arange(k)  # [graphs, k]
        values, vectors = torch.linalg.eigh(laplacian)
        vectors = _settle_ties(values, vectors, columns)
        vectors = torch.nn.functional.pad(vectors, (0, k))
        vectors = vectors.take_along_dim(columns[:, None, :], dim=2)  # [graphs, n, k]
        first = (vectors.abs() > 1e-6).byte().argmax(1, keepdim=True)
        return vectors * vectors.take_along_dim(first, dim=1).sign()

    return _graph_by_graph(graph, k, encode)


def random_walk_pe(graph: Graph, steps: int) -> Tensor:
    """[nodes, steps]: the chance that a random walk is back at its start after 1, 2, ... `steps`.

    That is the diagonal of `(Deg⁻¹ A)^t`. A walk follows the directions of the edges in `graph`,
    and ends at a node with no way out, so an isolated node gets zeros.

    >>> random_walk_pe(Graph.from_smiles("CCC"), 2)  # from the middle, it must come back
    tensor([[0.0000, 0.5000],
            [0.0000, 1.0000],
            [0.0000, 0.5000]])
    """
    steps = as_count("steps", steps, least=1)

    def encode(group: Graph, a: Tensor) -> Tensor:
        step = a / a.sum(-1, keepdim=True).clamp(min=1)  # [graphs, n, n]
        walk = step
        returns = a.new_empty(steps, *a.shape[:2])
        for t in range(steps):
            walk = walk @ step if t else step
            returns[t] = walk.diagonal(dim1=1, dim2=2)
        return returns.permute(1, 2, 0)

    return _graph_by_graph(graph, steps, encode)


def ring_pe(graph: Graph, longest: int) -> Tensor:
    """[nodes, longest - 2]: 1 if a walk of 3, 4, ... `longest` steps can return to its start.

    The walk is on `graph`, and may never step straight back. An atom's first 1 is at the size of
    its smallest ring, or for an atom outside all rings, at the length of the way to a ring, round
    it and back. Directions, repeats and self-loops are ignored.

    >>> ring_pe(Graph.from_smiles("CC1CC1"), 5)[:2]  # node 0 hangs on node 1 of a triangle
    tensor([[0., 0., 1.],
            [1., 0., 0.]])
    """
    longest = as_count("longest", longest, least=3)

    def encode(group: Graph, a: Tensor) -> Tensor:
        a = (a + a.mT).sign() * (1 - torch.eye(a.shape[1]))
        degree = a.sum(-1, keepdim=True)
        before = a
        walks = a @ a - degree[..., 0].diag_embed()
        returns = a.new_empty(longest - 2, *a.shape[:2])
        for t in range(longest - 2):  # one step more, less the walks that stepped back
            before, walks = walks, torch.baddbmm((1 - degree) * before, a, walks)
            returns[t] = walks.diagonal(dim1=1, dim2=2)
        return (returns > 0.5).permute(1, 2, 0)

    return _graph_by_graph(graph, longest - 2, encode)


def all_pairs(graph: Graph) -> Graph:
    """The nodes of `graph`, with an edge j -> i for every two of one graph, and for i = j.

    The result has no features. Its edges come query by query, so those of one graph are its n × n
    matrix, row by row.

    >>> pairs = all_pairs(Graph([], [], 2))
    >>> pairs.dst, pairs.src
    (tensor([0, 0, 1, 1]), tensor([0, 1, 0, 1]))
    """
    check_graph(graph)
    _refuse_entries(int(graph.sizes.square().sum()))
    keys = runs(graph.sizes, graph.graph_id)  # for each node in turn, all those of its graph
    queries = torch.repeat_interleave(graph.sizes[graph.graph_id])
    return Graph(keys, queries, graph.num_nodes, sizes=graph.sizes)


def random_walk_pairs(graph: Graph, steps: int) -> Tensor:
    """[pairs, steps]: the chance that a random walk from i is at j after 0, 1, 2, ... steps.

    There is a row for each edge j -> i that `all_pairs` gives for `graph`, and the last column is
    for `steps` - 1 steps. These are the entries of `(Deg⁻¹ A)^t`, which Ma et al. (2023) call RRWP.
    `random_walk_pe` is their diagonal, from one step on.

    >>> random_walk_pairs(Graph([0, 1], [1, 0], 2), 3)[:2]  # from node 0
    tensor([[1., 0., 1.],
            [0., 1., 0.]])
    """
    check_graph(graph)
    steps = as_count("steps", steps, least=1)
    nodes = graph.num_nodes
    largest = max(graph.sizes.tolist(), default=0)
    _refuse_entries(nodes * largest * steps)
    chances = 1 / graph.src.bincount(minlength=nodes)[graph.src]  # [edges]
    step = sparse_matrix(graph.src, graph.dst, chances, (nodes, nodes))
    # Column j stands for the j-th node of a row's own graph, so all the graphs walk at once.
    columns = torch.arange(largest, device=chances.device)
    own = torch.arange(nodes, device=chances.device) - starts(graph.sizes)[graph.graph_id]
    walks = [(own[:, None] == columns).to(chances)]  # [nodes, largest] each
    for _ in range(steps - 1):
        walks.append(sparse_product(step, walks[-1]))
    return torch.stack(walks, dim=2)[columns < graph.sizes[graph.graph_id, None]]


def _refuse_entries(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"That would hold {entries:,} entries about pairs, and the limit is {MAX_ENTRIES:,}. "
            f"Take fewer graphs at a time, with graph.select, or smaller ones."
        )


def _graph_by_graph(graph: Graph, width: int, encode: Callable[[Graph, Tensor], Tensor]) -> Tensor:
    """Call `encode` on stacks of graphs of equal size, far faster than one call for each."""
    check_graph(graph)
    device = graph.src.device
    graph = bare(graph)
    if (graph.sizes > MAX_NODES).any():
        raise ValueError(
            f"A graph of {int(graph.sizes.max()):,} nodes is too large for a dense encoding; the "
            f"limit is {MAX_NODES:,}. If it is many graphs in one, build it with batch([...])."
        )
    out = torch.zeros(graph.num_nodes, width)

    def fill(_: Tensor, group: Graph, nodes: Tensor) -> None:
        n = nodes.shape[1]
        counts = torch.bincount(group.src * n + group.dst % n, minlength=nodes.numel() * n)
        a = counts.view(-1, n, n).double()  # a[g, i, j] counts the edges i -> j of graph g
        out[nodes] = encode(group, a).float()

    # torch works through a stack's small matrices on one thread, so each thread takes a stack.
    jobs = list(stacks(graph))
    small = bool((graph.sizes <= 1_000).all())
    run_all(fill, jobs, min(len(jobs), torch.get_num_threads()) if small else 1)
    return out.to(device)


def _settle_ties(values: Tensor, vectors: Tensor, wanted: Tensor) -> Tensor:
    """Choose one basis inside each repeated eigenvalue, whatever basis the solver returned.

    Rounding decides the solver's choice, so without this a molecule's encoding could change with
    its batch mates or the machine. We take the basis that diagonalises a fixed diagonal matrix.
    """
    n = values.shape[-1]
    level = (values.diff(prepend=values[:, :1]) > 1e-9).cumsum(-1).to(values)  # equal when tied
    next_is_equal = torch.nn.functional.pad(level.diff() == 0, (0, 1))
    tied = next_is_equal.take_along_dim(wanted.clamp(max=n - 1), dim=1).any(1)
    v = vectors[tied]
    level = level[tied]
    fixed = torch.arange(1, n + 1).to(v).square().sin()  # irregular, and within (-1, 1)
    blocks = (v.mT * fixed) @ v * (level[:, :, None] == level[:, None, :])
    vectors[tied] = v @ torch.linalg.eigh(blocks + (2 * level).diag_embed()).eigenvectors
    return vectors
