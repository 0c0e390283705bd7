"""A training step of `gt` against the same model on PyG, and of `sapdgt` against `graphormer`.

Each side has two threads, and gets a new batch for each step. "ratio" is a side's time over the
time of the first side of its work. `gt` has two peers with its own weights. "on PyG" is the whole
model as a user of PyG writes it. "with PyG's layers" keeps gtutor's batches and embeddings.
"""

import importlib.util
from collections.abc import Callable
from itertools import cycle, product
from typing import TYPE_CHECKING

import torch
from _timing import Row, interleaved, main, warm_allocator
from torch import Tensor, nn

from gtutor import Graph
from gtutor.datasets import Dataset, load
from gtutor.models import GT, FeatureEmbedding, GraphTransformerLayer, Network, build_model
from gtutor.models.parts.layers import SelfAttention

if TYPE_CHECKING:
    from torch_geometric.data import Batch

NODES = 20


class PyGLayer(nn.Module):
    """One of `gt`'s layers, with its weights, written with PyG and torch's own dropout."""

    def __init__(self, ours: GraphTransformerLayer) -> None:
        from torch_geometric.nn import TransformerConv

        super().__init__()
        attention = ours.attention
        assert isinstance(attention, SelfAttention)
        heads, dim = attention.heads, attention.dim
        self.attention = TransformerConv(
            heads * dim, dim, heads, edge_dim=heads * dim, root_weight=False
        )
        self.attention.lin_query = attention.q
        self.attention.lin_key = attention.k
        self.attention.lin_value = attention.v
        self.attention.lin_edge = nn.Identity()  # `gt` has no such product, so PyG is spared it too
        self.out = attention.out
        self.dropout = nn.Dropout(ours.dropout.p)
        self.norm1 = ours.norm1
        self.ffn = ours.ffn
        self.norm2 = ours.norm2

    def forward(self, edges: Graph | Tensor, h: Tensor, e: Tensor) -> Tensor:
        edge_index = torch.stack([edges.src, edges.dst]) if isinstance(edges, Graph) else edges
        update = self.out(self.attention(h, edge_index, e))
        h = self.norm1(h + self.dropout(update))
        return self.norm2(h + self.dropout(self.ffn(h)))


class Encoder(nn.Module):
    """As ogb's AtomEncoder and BondEncoder: an `nn.Embedding` for each column."""

    def __init__(self, ours: FeatureEmbedding) -> None:
        super().__init__()
        tables = ours.weight.detach().split(ours.sizes.tolist())
        self.tables = nn.ModuleList(nn.Embedding.from_pretrained(x, freeze=False) for x in tables)

    def forward(self, features: Tensor) -> Tensor:
        first, *others = (table(features[:, i]) for i, table in enumerate(self.tables))
        return sum(others, first)


class PyGModel(nn.Module):
    def __init__(self, ours: Network) -> None:
        super().__init__()
        assert isinstance(ours.body, GT) and isinstance(ours.body.bond, FeatureEmbedding)
        assert isinstance(ours.embedding, FeatureEmbedding)
        self.atom = Encoder(ours.embedding)
        self.bond = Encoder(ours.body.bond)
        self.position = ours.body.position
        self.layers = nn.ModuleList(map(PyGLayer, ours.body.layers))
        self.head = ours.head

    def forward(self, batch: "Batch") -> Tensor:
        from torch_geometric.nn import global_mean_pool

        h = self.atom(batch.x) + self.position(batch.positions)
        e = self.bond(batch.edge_attr)
        for layer in self.layers:
            h = layer(batch.edge_index, h, e)
        return self.head(global_mean_pool(h, batch.batch))


def training_step(
    model: nn.Module, pick: Callable[[Tensor], object], graphs: int, batch_size: int
) -> Callable[[], None]:
    """`pick` makes the batch of the graphs with these numbers."""
    optimiser = torch.optim.AdamW(model.parameters(), foreach=True)
    orders = torch.rand(16, graphs, generator=torch.Generator().manual_seed(0)).argsort()
    batches = cycle(orders[:, :batch_size])

    def step() -> None:
        optimiser.zero_grad()
        model(pick(next(batches))).square().mean().backward()
        optimiser.step()

    return step


def own_step(model: Network, graphs: Graph, batch_size: int) -> Callable[[], None]:
    return training_step(model, model.prepare(graphs).select, graphs.num_graphs, batch_size)


def pyg_steps(data: Dataset) -> dict[str, Callable[[], None]]:
    """The two peers, once each has been seen to compute what `gt` does."""
    from torch_geometric.data import Batch

    ours, mixed, whole = (build_model("gt", data) for _ in range(3))
    assert isinstance(mixed.body, GT)
    mixed.body.layers = nn.ModuleList(map(PyGLayer, mixed.body.layers))
    theirs = PyGModel(whole)
    prepared = ours.prepare(data.graph)
    assert prepared.positions is not None
    molecules = prepared.to_pyg().to_data_list()
    for molecule, rows in zip(
        molecules, prepared.positions.split(prepared.sizes.tolist()), strict=True
    ):
        molecule.positions = rows

    def pick(ids: Tensor) -> Batch:  # as PyG's DataLoader does
        return Batch.from_data_list([molecules[i] for i in ids.tolist()])

    few = torch.arange(8)
    wanted = ours.eval()(prepared.select(few))
    torch.testing.assert_close(mixed.eval()(prepared.select(few)), wanted)
    torch.testing.assert_close(theirs.eval()(pick(few)), wanted)
    return {
        "gt on PyG": training_step(theirs.train(), pick, len(data), 128),
        "gt with PyG's layers": training_step(mixed.train(), prepared.select, len(data), 128),
    }


def measure(quick: bool) -> list[Row]:
    torch.set_num_threads(2)
    bace = load("bace")
    works = {"128 molecules": {"gt": own_step(build_model("gt", bace), bace.graph, 128)}}
    if importlib.util.find_spec("torch_geometric"):
        works["128 molecules"] |= pyg_steps(bace)
    small = bace.graph.select(((bace.graph.sizes - NODES).abs() <= 4).nonzero()[:, 0])
    works[f"32 molecules of {NODES - 4} to {NODES + 4} atoms"] = {
        name: own_step(build_model(name, bace), small, 32)
        for name in ("graphormer", "sapdgt", "sapdgt-softmin")
    }
    rows = []
    for allocator, (work, sides) in product(("default", "warm"), works.items()):
        if allocator == "warm":  # it cannot be undone, so it comes second
            warm_allocator()
        times = interleaved(sides, 2 if quick else 41)
        first = next(iter(times.values()))["ms"]
        for side, timing in times.items():
            ratio = round(timing["ms"] / first, 2)
            rows.append(
                {"work": work, "allocator": allocator, "side": side, **timing, "ratio": ratio}
            )
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
