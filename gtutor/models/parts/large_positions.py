"""The two positional encodings for one graph that is too large for a dense matrix."""

import numpy as np
import torch
from scipy.sparse import csr_matrix, diags
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from torch import Tensor

from gtutor.graph import Graph

PROBES = 256
AT_ONCE = 16


def probed_random_walk_pe(graph: Graph, steps: int) -> Tensor:
    """An unbiased estimate of `random_walk_pe`, in linear time.

    The nodes are dealt into 256 groups, and each group's walks run as one, each with a random
    sign. What a node finds of its own group is its own walk, and other walks that mostly cancel.
    """
    a = _adjacency(graph)
    n = graph.num_nodes
    generator = np.random.default_rng(0)
    step = (diags(1 / np.maximum(a @ np.ones(n), 1)) @ a).astype(np.float32)
    group = generator.permutation(n) % PROBES
    sign = generator.choice([-1.0, 1.0], n)
    out = np.zeros((n, steps), np.float32)
    for first in range(0, PROBES, AT_ONCE):
        nodes = np.flatnonzero((first <= group) & (group < first + AT_ONCE))
        walks = np.zeros((n, AT_ONCE), np.float32)
        walks[nodes, group[nodes] - first] = sign[nodes]
        for t in range(steps):
            walks = step @ walks
            out[nodes, t] = walks[nodes, group[nodes] - first] * sign[nodes]
    return torch.from_numpy(out)


def sparse_laplacian_pe(graph: Graph, k: int) -> Tensor:
    """`laplacian_pe` by Lanczos iteration. Inside a repeated eigenvalue, the basis is arbitrary."""
    a = _adjacency(graph)
    n = graph.num_nodes
    a = (a + a.T) / 2
    degree = a @ np.ones(n)
    weight = np.where(degree > 0, degree, 1)
    pieces, piece = connected_components(a)
    normalised = diags(weight**-0.5) @ a @ diags(weight**-0.5) + diags((degree == 0) * 1.0)
    # Each piece has an eigenvector of 0 that must be skipped, and we know them all.
    null = csr_matrix((np.sqrt(weight / np.bincount(piece, weight)[piece]), (piece, np.arange(n))))
    generator = np.random.default_rng(0)
    out = np.zeros((n, k), np.float32)

    def smoothest(count: int, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def times(x: np.ndarray) -> np.ndarray:
            return normalised @ x - 3 * (null.T @ (null @ x) + known @ (known.T @ x))

        options = {"v0": generator.normal(size=n), "tol": 1e-7, "ncv": min(n, 8 * k + 20)}
        return eigsh(LinearOperator((n, n), times), count, which="LA", **options)

    if found := min(k, n - pieces):
        values, vectors = smoothest(found, np.zeros((n, 0)))  # the roughest of them first
        # Lanczos can miss the copies of a repeated eigenvalue, so look again without those found.
        while (missed := smoothest(1, vectors))[0][0] > values[0] + 1e-9:
            values[:1], vectors[:, :1] = missed
            values, vectors = np.sort(values), vectors[:, values.argsort()]
        first = (np.abs(vectors) > 1e-4).argmax(0)
        out[:, :found] = (vectors * np.sign(vectors[first, np.arange(found)]))[:, ::-1]
    return torch.from_numpy(out)


def _adjacency(graph: Graph) -> csr_matrix:
    ends = graph.src.numpy(), graph.dst.numpy()
    return csr_matrix((np.ones(graph.num_edges), ends), shape=(graph.num_nodes,) * 2)
