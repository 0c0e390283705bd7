"""`gine`: message passing with everything that a transformer has, except attention."""

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.gin import GIN, Neighbours, neighbours
from gtutor.models.parts.layers import NodeBatchNorm, feed_forward
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.ops import pool
from gtutor.task import Features


class GINELayer(nn.Module):
    def __init__(self, features: Features, width: int, dropout: float) -> None:
        super().__init__()
        self.gnn = GIN(features, width)
        self.norm1 = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, 0.0)
        self.norm2 = NodeBatchNorm(width)
        self.dropout = QuickDropout(dropout)

    def forward(self, h: Tensor, near: Neighbours) -> Tensor:
        h = self.norm1(h + self.dropout(self.gnn(h, near)))
        return self.norm2(h + self.dropout(self.ffn(h)))


class GINE(nn.Module):
    """The messages of Hu et al. (2020), in the recipe that makes them a transformer's equal.

    That recipe (Luo et al. 2025, arXiv 2502.09263) is a positional encoding, residual sums,
    norms, dropout and a feed-forward block. For the edges j -> i, with their vectors e::

        heard[i] = h[i] + Σ_j ReLU(h[j] + e)
        h = BatchNorm(h + ReLU(BatchNorm(W heard)))     [nodes, width]
        h = BatchNorm(h + FeedForward(h))

    With `virtual_node`, each node hears a summary of its whole graph between two layers. It is a
    `Body`, and its other arguments are as for `build_model`.

    >>> body = GINE(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    def __init__(
        self,
        features: Features,
        *,
        width: int = 64,
        layers: int = 4,
        dropout: float = 0.1,
        encoding: str = "random_walk",
        encoding_size: int = 16,
        rings: bool = False,
        virtual_node: bool = False,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = as_count("width", width, least=1)
        self.features = features
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, rings=rings)
        self.excused = self.position.excused
        self.layers = nn.ModuleList(
            GINELayer(features, width, dropout) for _ in range(as_count("layers", layers, least=1))
        )
        self.summaries = nn.ModuleList(
            feed_forward(width, width, dropout) for _ in range(layers - 1 if virtual_node else 0)
        )

    @property
    def reach(self) -> int | None:
        return None if self.summaries else len(self.layers)

    def prepare(self, graph: Graph) -> Graph:
        return self.position.prepare(graph)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        near = neighbours(graph, self.features, h.dtype)
        h = h + self.position.embed(graph)
        for i, layer in enumerate(self.layers):
            h = layer(h, near)
            if i < len(self.summaries):
                summary = self.summaries[i](pool(graph, h, "mean"))  # [graphs, width]
                h = h + summary.index_select(0, graph.graph_id)
        return h
