"""`gt`: a small graph transformer for molecules that trains in a minute on a laptop."""

import math

from torch import Tensor, nn

from gtutor.attention.sparse import FEW_KINDS
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.embedding import (
    FeatureEmbedding,
    NumberEmbedding,
    edge_columns,
    edge_inputs,
)
from gtutor.models.parts.layers import GraphTransformerLayer, SelfAttention, feed_forward
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.settings import SHALLOW, Settings
from gtutor.ops import pool
from gtutor.task import Features


class GT(nn.Module):
    """Attention along the bonds and self-loops, with a bond's vector added to its key and value.

    In each `GraphTransformerLayer`, for the edges j -> i, with their vectors e::

        weight[i, j] = softmax over j of  q[i] · (k[j] + e) / √dim     [edges, heads]
        out[i] = Σ_j weight[i, j] (v[j] + e)                           [nodes, heads, dim]

    That attention is Shi et al.'s (2021), in the layer of Dwivedi and Bresson (2020). The
    positional `encoding`, and with `rings` the ring encoding, is added to h at the start. With
    `virtual_node`, each node hears a summary of its whole graph between two layers. It is a `Body`,
    and its other arguments are as for `build_model`.

    >>> body = GT(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    # experiments/lesson03_search.py chose these epochs, and the defaults below.
    with_many_graphs = Settings(recipe={"epochs": 30})
    with_few_labels = SHALLOW

    def __init__(
        self,
        features: Features,
        *,
        width: int = 64,
        heads: int = 4,
        layers: int = 3,
        dropout: float = 0.3,
        encoding: str = "random_walk",
        encoding_size: int = 16,
        pooling: tuple[str, ...] = ("mean",),
        rings: bool = True,
        virtual_node: bool = False,
    ) -> None:
        super().__init__()
        self.width = width
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, rings=rings, norm=False)
        self.features = features
        self.excused = self.position.excused
        self.bond: nn.Module
        if features.real_edge_columns:
            self.bond = NumberEmbedding(edge_columns(features), width)
        else:
            self.bond = FeatureEmbedding([size + 1 for size in features.edge_sizes], width)
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, heads, dropout=dropout)
            for _ in range(as_count("layers", layers, least=1))
        )
        self.summaries = nn.ModuleList(
            feed_forward(width, width, dropout) for _ in range(layers - 1 if virtual_node else 0)
        )

    @property
    def reach(self) -> int | None:
        return None if self.summaries else len(self.layers)

    def prepare(self, graph: Graph) -> Graph:
        """Add the positions, and then a self-loop at each node, whose features are all 0."""
        graph = self.position.prepare(graph)
        if self.features.real_edge_columns:  # a column of 1s sets the real edges apart
            graph = graph.replace(edge_features=edge_inputs(graph.edge_features, self.features))
        elif graph.edge_features is not None:  # free category 0 for the self-loops
            graph = graph.replace(edge_features=graph.edge_features + 1)
        return graph.add_self_loops()

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)  # [nodes, width]
        bonds = self._bonds(graph)
        for i, layer in enumerate(self.layers):
            h = layer(graph, h, **bonds)
            if i < len(self.summaries):
                summary = self.summaries[i](pool(graph, h, "mean"))  # [graphs, width]
                h = h + summary.index_select(0, graph.graph_id)
        return h

    def _bonds(self, graph: Graph) -> dict[str, Tensor]:
        """e [edges, width]. But where bonds are of few kinds, one vector for each kind will do."""
        few = math.prod(size + 1 for size in self.features.edge_sizes) <= FEW_KINDS
        ours = all(type(layer.attention) is SelfAttention for layer in self.layers)
        if few and ours and isinstance(self.bond, FeatureEmbedding):
            e, kinds = self.bond.by_kind(graph.edge_features)
            return {"e": e, "kinds": kinds}
        return {"e": self.bond(graph.edge_features)}


class LargeGT(GT):
    """A `GT` with room for what pre-training teaches. It is the body of `gt-pretrained`.

    Many of those targets are counts, so the head gets the nodes' sum as well as their mean::

        h = GT(graph, h)                           [nodes, width]
        z = ReLU(Linear(mean(h), sum(h)))          [graphs, hidden]

    Unless you give the number of `heads`, each has 32 entries. `hidden` is the width of z. It is a
    `Body`, and its other arguments are as for `build_model`.

    >>> body = LargeGT(Features("plain", (1,), (1,)))
    >>> body.width, body.readout.hidden
    (192, (512,))
    """

    def __init__(
        self,
        features: Features,
        *,
        width: int = 192,
        heads: int | None = None,
        layers: int = 3,
        dropout: float = 0.0,
        hidden: int = 512,
    ) -> None:
        if heads is None:
            heads = max(1, as_count("width", width) // 32)
        super().__init__(features, width=width, heads=heads, layers=layers, dropout=dropout)
        self.readout = Readout(("mean", "sum"), (as_count("hidden", hidden, least=1),), dropout)
