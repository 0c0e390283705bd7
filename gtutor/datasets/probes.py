"""Probes: made-up tasks, each of which tests one ability of a model. Lesson 10 explains them."""

import random
from collections.abc import Callable
from typing import NamedTuple

import torch

from gtutor.core.counts import as_count
from gtutor.datasets.dataset import Dataset, in_order
from gtutor.graph import Graph
from gtutor.task import Features, Task

KEYS = 8  # in a lookup, and as many values


class Example(NamedTuple):
    bonds: list[tuple[int, int]]
    features: list[list[int]]  # a row for each node
    label: int


def _tree(draw: random.Random, nodes: int) -> list[tuple[int, int]]:
    """Each node hangs on the one before it, or now and then on the one before that."""
    return [(max(0, i - draw.choice((1, 1, 1, 2))), i) for i in range(1, nodes)]


def neighbours(draw: random.Random) -> Example:
    """Six of a tree's 12 nodes are marked. How many edges join two marked ones?"""
    bonds = _tree(draw, 12)
    marked = draw.sample(range(12), 6)
    count = sum(u in marked and v in marked for u, v in bonds)
    return Example(bonds, [[int(i in marked)] for i in range(12)], count)


def twins(draw: random.Random) -> Example:
    """Two copies of a ring with side chains are joined by an edge. Were the rings then fused?

    To fuse them, one edge of each ring goes to the other copy instead. No node's surroundings
    change by that, as in decalin and bicyclopentyl.
    """
    ring = draw.randint(3, 6)
    n = 8  # in each copy
    half = [(i - 1, i) for i in range(1, ring)] + [(draw.randrange(i), i) for i in range(ring, n)]
    fused = draw.randrange(2)
    closing = [(ring - 1, n), (n + ring - 1, 0)] if fused else [(ring - 1, 0), (n + ring - 1, n)]
    bonds = [*half, *((u + n, v + n) for u, v in half), (0, n), *closing]
    return Example(bonds, [[draw.randrange(2)] for _ in range(n)] * 2, fused)


def distance(draw: random.Random) -> Example:
    """Two of a ring's 48 nodes are marked. How many edges apart are they, by the shorter way?

    A ring looks the same from every node, so it has no end or branch from which to measure. After
    L rounds of colour refinement, all rings whose marks are over 2 L apart have the same colours.
    """
    n = 48
    u, v = sorted(draw.sample(range(n), 2))
    bonds = [(i, (i + 1) % n) for i in range(n)]
    return Example(bonds, [[int(i in (u, v))] for i in range(n)], min(v - u, n - (v - u)))


def lookup(draw: random.Random) -> Example:
    """Eight of a tree's 12 nodes hold a key and a value. Another asks for a key. Which value?

    A node's features are its key and its value, each from 1 on, or 0 for none.
    """
    values = draw.sample(range(KEYS), KEYS)  # each is there once, so counting them tells nothing
    asked = draw.randrange(KEYS)
    features = [[key + 1, value + 1] for key, value in enumerate(values)]
    features += [[asked + 1, 0], [0, 0], [0, 0], [0, 0]]
    draw.shuffle(features)
    return Example(_tree(draw, 12), features, values[asked])


def _relayed_lookup(draw: random.Random, relays: list[int]) -> Example:
    """Node 0 asks, and is joined to nodes 1 to 8. The holders, 9 to 16, hang on their `relays`."""
    values = draw.sample(range(KEYS), KEYS)
    asked = draw.randrange(KEYS)
    holders = [[key + 1, value + 1] for key, value in enumerate(values)]
    draw.shuffle(holders)
    bonds = [(0, i) for i in range(1, KEYS + 1)]
    bonds += [(relay, KEYS + 1 + i) for i, relay in enumerate(relays)]
    return Example(bonds, [[asked + 1, 0], *[[0, 0]] * KEYS, *holders], values[asked])


def lookup_wide(draw: random.Random) -> Example:
    """A lookup in which each holder is two edges from the asker, by a path of its own."""
    return _relayed_lookup(draw, list(range(1, KEYS + 1)))


def lookup_narrow(draw: random.Random) -> Example:
    """The same nodes at the same distances from the asker, but all the paths share one node."""
    return _relayed_lookup(draw, [1] * KEYS)


LOOKUP = ((KEYS + 1, KEYS + 1), Task("graph", "multiclass", ("value",), "accuracy", KEYS))
# For each probe: how to make an example, the categories in each column of features, and the task.
PROBES: dict[str, tuple[Callable[[random.Random], Example], tuple[int, ...], Task]] = {
    "neighbours": (neighbours, (2,), Task("graph", "regression", ("edges",), "mae")),
    "twins": (twins, (2,), Task("graph", "binary", ("fused",), "accuracy")),
    "distance": (distance, (2,), Task("graph", "regression", ("distance",), "mae")),
    "lookup": (lookup, *LOOKUP),
    "lookup-wide": (lookup_wide, *LOOKUP),
    "lookup-narrow": (lookup_narrow, *LOOKUP),
}


def probe(name: str, graphs: int = 10_000, *, seed: int = 0) -> Dataset:
    """Make a synthetic data set that tests one ability of a model.

    `name` chooses the question that is asked about each graph:

    - "neighbours": how many edges join two marked nodes of a tree?
    - "twins": are two rings fused? Colour refinement cannot tell.
    - "distance": how many edges apart are the two marked nodes of a ring of 48?
    - "lookup": one node of a tree asks for a key. Which value does another node hold with that key?
    - "lookup-wide" and "lookup-narrow": that lookup on two fixed trees, without and with a
      bottleneck. With the same seed, these two differ only in their edges.

    `graphs` is the number of examples, at least 10. `seed` decides the random draws, so the same
    arguments always give the same data.

    The result is a `Dataset` with one label for each graph. Its first 80% are for training, the
    next 10% for validation, and the last 10% for testing. "neighbours" and "distance" are scored
    by the mean absolute error, and the others by accuracy.

    >>> probe("distance", 100)
    Dataset('distance', graphs=100, train=80, valid=10, test=10)
    """
    if name not in PROBES:
        raise ValueError(f"There is no probe {name!r}. Choose {', '.join(PROBES)}.")
    make, categories, task = PROBES[name]
    draw = random.Random(as_count("seed", seed))
    examples = [make(draw) for _ in range(as_count("graphs", graphs, least=10))]
    features = torch.tensor([example.features for example in examples])  # [graphs, n, columns]
    n = features.shape[1]
    ends = torch.tensor([example.bonds for example in examples])  # [graphs, bonds, 2]
    ends += n * torch.arange(graphs)[:, None, None]
    graph = Graph(
        ends.flatten(),
        ends.flip(2).flatten(),
        graphs * n,
        node_features=features.flatten(0, 1),
        sizes=[n] * graphs,
    )
    labels = torch.tensor([[example.label] for example in examples])
    tenth = graphs // 10
    split = in_order({"train": graphs - 2 * tenth, "valid": tenth, "test": tenth})
    return Dataset(name, graph, labels, split, Features(f"probe {name}", categories, (1,)), task)
