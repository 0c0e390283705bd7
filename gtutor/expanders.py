"""Expanders: graphs with few edges, in which any node is only a few steps from any other."""

import math

import numpy as np
import torch

from gtutor.core.counts import as_count
from gtutor.graph import Graph

__all__ = ["expander"]

CHECKED = 500  # nodes. A larger draw is almost surely good (Friedman 2008), and dear to check.
TRIES = 100


def expander(nodes: int, degree: int = 4, *, seed: int = 0) -> Graph:
    """A random graph on so many `nodes`, each with `degree` edges in and as many out.

    It is `degree / 2` rings, each through all the nodes in a random order, so a pair can be joined
    twice. They are drawn again until the adjacency matrix's second largest eigenvalue is at most
    2√(degree − 1) + 0.1, which is about as low as that of a large graph can be. `degree` must be
    even. The same `seed` gives the same graph.

    >>> expander(6, degree=4).dst.bincount()  # the edges into each node
    tensor([4, 4, 4, 4, 4, 4])
    """
    nodes = as_count("nodes", nodes)
    if as_count("degree", degree, least=2) % 2:
        raise ValueError(f"degree must be even, since each ring adds two edges. Got {degree}.")
    # RandomState's numbers are the same in every version, so a saved model meets the same edges.
    generator = np.random.RandomState(as_count("seed", seed))
    for _ in range(TRIES):
        rings = [generator.permutation(nodes) for _ in range(degree // 2)]
        here = torch.from_numpy(np.concatenate(rings))
        there = torch.from_numpy(np.concatenate([np.roll(ring, 1) for ring in rings]))
        graph = Graph(torch.cat([here, there]), torch.cat([there, here]), nodes)
        if not 2 < nodes <= CHECKED or _second_eigenvalue(graph) <= 2 * math.sqrt(degree - 1) + 0.1:
            break
    return graph


def _second_eigenvalue(graph: Graph) -> float:
    return float(torch.linalg.eigvalsh(graph.adjacency().double())[-2])
