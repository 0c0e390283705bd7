"""Sparse attention, forward and backward, on each back end and in PyG, with two threads.

"fused is" says how many times as fast the fused back end is as that row, in the same run.
"""

import importlib.util
from collections.abc import Callable
from functools import partial

import torch
from _timing import Row, interleaved, main
from torch import Tensor

from gtutor import Graph
from gtutor.attention import sparse_attention
from gtutor.compat.detect import find_dgl
from gtutor.datasets import load
from gtutor.models import build_model
from gtutor.models.parts.layers import SelfAttention


def as_in_pyg(graph: Graph, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """The steps of PyG's TransformerConv, without its linear layers."""
    from torch_geometric.utils import scatter, softmax

    scores = (q.index_select(0, graph.dst) * k.index_select(0, graph.src)).sum(-1)
    weights = softmax(scores / q.shape[-1] ** 0.5, graph.dst, num_nodes=graph.num_nodes)
    return scatter(weights[..., None] * v.index_select(0, graph.src), graph.dst, 0, graph.num_nodes)


def attention_step(graph: Graph, heads: int, dim: int, backend: str) -> Callable[[], object]:
    inputs = [torch.randn(graph.num_nodes, heads, dim, requires_grad=True) for _ in range(3)]
    d_out = torch.randn_like(inputs[0])
    attend = as_in_pyg if backend == "PyG" else partial(sparse_attention, backend=backend)
    return lambda: torch.autograd.grad(attend(graph, *inputs), inputs, d_out)


def training_step(backend: str) -> Callable[[], None]:
    """As in training, each step gets a new batch, whose edges have to be sorted."""
    bace = load("bace")
    model = build_model("gt", bace)
    graph, optimiser = model.prepare(bace.graph), torch.optim.AdamW(model.parameters())
    for module in model.modules():
        if isinstance(module, SelfAttention):
            module.backend = backend

    def step() -> None:
        optimiser.zero_grad()
        model(graph.select(torch.arange(128))).square().mean().backward()
        optimiser.step()

    return step


def measure(quick: bool) -> list[Row]:
    torch.set_num_threads(2)
    ours = ["fused", "torch"] + ["dgl.ops", "dgl.sparse"] * bool(find_dgl().module)
    every = ours + ["PyG"] * bool(importlib.util.find_spec("torch_geometric"))
    nodes = 1024 if quick else 16_384
    large = Graph(torch.randint(nodes, (16 * nodes,)), torch.arange(16 * nodes) // 16, nodes)
    molecules = load("bace").graph.select(torch.arange(256))
    works: list[tuple[str, Callable[[str], Callable[[], object]], list[str], int]] = [
        ("256 molecules, 8 heads of 10", partial(attention_step, molecules, 8, 10), every, 61),
        (
            f"{nodes:,} nodes of degree 16, 8 heads of 16",
            partial(attention_step, large, 8, 16),
            every,
            9,
        ),
        ("a training step of gt on 128 molecules", training_step, ours, 31),
    ]
    rows = []
    for work, make, backends, rounds in works:
        times = interleaved(
            {backend: make(backend) for backend in backends}, 2 if quick else rounds
        )
        for backend, timing in times.items():
            ratio = round(timing["ms"] / times["fused"]["ms"], 2)
            rows.append({"work": work, "backend": backend, **timing, "fused is": ratio})
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
