"""Sparse attention on each back end, as a ratio to plain torch in the same run."""

from collections.abc import Callable
from functools import partial

import torch
from _timing import Row, interleaved, main

from gtutor import Graph
from gtutor.attention import sparse_attention
from gtutor.compat._detect import find_dgl
from gtutor.datasets import load
from gtutor.models import build_model
from gtutor.models._layers import SelfAttention


def attention_step(graph: Graph, heads: int, dim: int, backend: str) -> Callable[[], None]:
    q, k, v = (torch.randn(graph.num_nodes, heads, dim, requires_grad=True) for _ in range(3))
    return lambda: sparse_attention(graph, q, k, v, backend=backend).sum().backward()


def model_step(backend: str) -> Callable[[], None]:
    """As in training, each step gets a new batch, which DGL has to convert."""
    bace = load("bace")
    model = build_model("gt", bace)
    graph = model.prepare(bace.graph)
    for module in model.modules():
        if isinstance(module, SelfAttention):
            module.backend = backend
    return lambda: model(graph.select(torch.arange(128))).sum().backward()


def measure(quick: bool) -> list[Row]:
    backends = ["torch", "dgl.ops", "dgl.sparse"] if find_dgl().module else ["torch"]
    nodes = 1024 if quick else 16_384
    large = Graph(torch.randint(nodes, (16 * nodes,)), torch.arange(16 * nodes) // 16, nodes)
    molecules = load("bace").graph.select(torch.arange(256))
    works: dict[str, Callable[[str], Callable[[], None]]] = {
        "256 molecules, 8 heads of 10": partial(attention_step, molecules, 8, 10),
        f"{nodes:,} nodes of degree 16, 8 heads of 16": partial(attention_step, large, 8, 16),
        "gt on 128 molecules": model_step,
    }
    rows = []
    for work, make in works.items():
        times = interleaved({backend: make(backend) for backend in backends}, 2 if quick else 15)
        for backend, timing in times.items():
            speed = round(times["torch"]["ms"] / timing["ms"], 2)
            rows.append({"work": work, "backend": backend, **timing, "speed against torch": speed})
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
