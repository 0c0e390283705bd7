"""Small made-up graphs that fit a data set's features, to try a model on."""

import random

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.task import Features


def example_graph(features: Features, nodes: int, bonds: int, seed: int) -> Graph:
    """An undirected graph: a tree as far as the `bonds` reach, and then rings.

    It draws only on `random.random`, whose numbers are the same in every version of Python.
    """
    draw = random.Random(seed).random
    tree = [(int(draw() * i), i) for i in range(1, nodes)]
    others = [(i, j) for j in range(nodes) for i in range(j) if (i, j) not in tree]
    pairs = (tree + sorted(others, key=lambda _: draw()))[:bonds]
    ends = torch.tensor(pairs, dtype=torch.long).view(-1, 2)

    def uniform(rows: int, columns: int) -> Tensor:
        numbers = [draw() for _ in range(rows * columns)]
        return torch.tensor(numbers, dtype=torch.double).view(rows, columns)

    def numbers(rows: int, columns: int, mean: tuple[float, ...], std: tuple[float, ...]) -> Tensor:
        values = 2 * uniform(rows, columns) - 1
        return values * values.new_tensor(std or 1.0) + values.new_tensor(mean or 0.0)

    def categories(rows: int, sizes: tuple[int, ...]) -> Tensor:
        return (uniform(rows, len(sizes)) * torch.tensor(sizes)).long()

    if features.real_columns:
        x = numbers(nodes, features.real_columns, features.node_mean, features.node_std)
    else:
        x = categories(nodes, features.node_sizes)
    if features.real_edge_columns:
        e = numbers(len(ends), features.real_edge_columns, features.edge_mean, features.edge_std)
        e = e if features.edge_mean else e.float()
        e = e.abs() if features.weighted else e
    else:
        e = categories(len(ends), features.edge_sizes)
    return Graph(
        ends.flatten(),
        ends.flip(1).flatten(),
        nodes,
        node_features=x,
        edge_features=e.repeat_interleave(2, dim=0),
    )
