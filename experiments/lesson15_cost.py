"""The time and the memory of one training step, as a random graph grows.

A node has ten neighbours on average, and 32 features. Each model has a width of 64. A batch is 512
nodes, with a fan-out of 10. The memory is that of the step's own tensors.
"""

import time

import torch

from experiments.common import grid
from experiments.runner import Row
from gtutor import Graph
from gtutor.datasets import from_graphs
from gtutor.measure import megabytes, milliseconds
from gtutor.models import build_model
from gtutor.sampling import Sampler

ALONE = True  # it is timed
WAYS = {  # the model, its layers, and whether it gets batches
    "gt, whole graph": ("gt", 2, False),
    "linear attention": ("sgformer", 2, False),
    "gt, sampled": ("gt", 2, True),
    "hop tokens": ("nagphormer", 1, True),
}


def jobs(done: list[Row]) -> list[Row]:
    return grid(way=WAYS, nodes=[10_000, 40_000, 160_000])


def row(way: str, nodes: int) -> Row:
    torch.manual_seed(0)
    ends = torch.randint(nodes, (5 * nodes, 2))
    x = torch.randn(nodes, 32)
    graph = Graph(ends.flatten(), ends.flip(1).flatten(), nodes, node_features=x)
    name, layers, in_batches = WAYS[way]
    options = {"encoding": "none"} if name == "gt" else {}
    data = from_graphs(graph, torch.arange(nodes) % 4)
    model = build_model(name, data, seed=0, width=64, layers=layers, **options)
    start = time.perf_counter()
    prepared = model.prepare(graph)
    once = time.perf_counter() - start
    sampler = Sampler(prepared)

    def step() -> None:
        part = sampler.around(range(512), model.body.reach, 10) if in_batches else prepared
        model(part).square().mean().backward()

    step()
    return {"ms": milliseconds(step), "MB": megabytes(step), "prepare_ms": 1000 * once}
