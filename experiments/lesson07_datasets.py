"""Each data set's size and, for a node task, how often an edge joins two nodes of one class."""

import torch

from experiments.common import grid, load
from experiments.lesson07_fair import CELLS
from experiments.runner import Row


def jobs(done: list[Row]) -> list[Row]:
    return grid(dataset=CELLS)


def row(dataset: str) -> Row:
    data = load(dataset)
    graph = data.graph
    facts: Row = {"level": data.task.level, "metric": data.task.metric}
    facts |= {"graphs": graph.num_graphs, "nodes": graph.num_nodes, "edges": graph.num_edges}
    facts |= {part: len(ids) for part, ids in data.split.items()}
    if data.task.level == "node":
        ends = data.labels[torch.stack([graph.src, graph.dst]), 0]
        ends = ends[:, ~ends.isnan().any(0)].long()
        shares = ends[0].bincount() / ends.shape[1]
        facts["homophily"] = (ends[0] == ends[1]).float().mean().item()
        facts["by_chance"] = shares.square().sum().item()
    return facts
