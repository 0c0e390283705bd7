"""`gps` and `gps-no-gnn`: message passing and linear attention, side by side."""

from torch import Tensor, nn

from gtutor.attention import linear_attention, random_features
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.gin import GIN, Neighbours, neighbours
from gtutor.models.parts.layers import QKV, NodeBatchNorm, feed_forward, head_dim
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.settings import SHALLOW
from gtutor.task import Features


class GPSLayer(nn.Module):
    features: Tensor

    def __init__(
        self, gnn: GIN | None, width: int, heads: int, num_features: int, dropout: float
    ) -> None:
        super().__init__()
        self.qkv = QKV(width, heads)
        self.out = nn.Linear(width, width)
        self.register_buffer("features", random_features(head_dim(width, heads), num_features))
        self.gnn = gnn
        self.local_norm = NodeBatchNorm(width) if gnn else None
        self.global_norm = NodeBatchNorm(width)
        self.norm = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, 0.0)
        self.dropout = QuickDropout(dropout)

    def forward(self, graph: Graph, h: Tensor, near: Neighbours | None) -> Tensor:
        q, k, v = self.qkv.split(h)
        far = self.out(linear_attention(q, k, v, self.features, graph=graph).flatten(1))
        both = self.global_norm(h + self.dropout(far))
        if self.gnn and self.local_norm:
            both = both + self.local_norm(h + self.dropout(self.gnn(h, near)))
        return self.norm(both + self.dropout(self.ffn(both)))


class GPS(nn.Module):
    """The model of Rampášek et al. (2022): message passing and attention, side by side.

    Each layer is::

        near = BatchNorm(h + GIN(graph, h))            along the edges
        far = BatchNorm(h + LinearAttention(h))        over all pairs in a graph
        h = BatchNorm(near + far + FeedForward(near + far))     [nodes, width]

    Without its `gnn`, only the positional encoding sees the edges. As in the authors' code, a
    random-walk encoding goes through a BatchNorm. `encoding_norm=False` is lesson 7's ablation. It
    is a `Body`, and its other arguments are as for `build_model`.

    >>> body = GPS(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    with_few_labels = SHALLOW

    def __init__(
        self,
        features: Features,
        *,
        gnn: bool = True,
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        num_features: int = 32,
        encoding: str = "random_walk",
        encoding_size: int = 16,
        pooling: tuple[str, ...] = ("mean",),
        encoding_norm: bool = True,
    ) -> None:
        super().__init__()
        self.reads_edges = gnn
        self.width = width
        self.features = features
        self.gnn = gnn
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, norm=encoding_norm)
        self.excused = self.position.excused
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            local = GIN(features, width) if gnn else None
            self.layers.append(GPSLayer(local, width, heads, num_features, dropout))

    def prepare(self, graph: Graph) -> Graph:
        return self.position.prepare(graph)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        near = neighbours(graph, self.features, h.dtype) if self.gnn else None
        h = h + self.position.embed(graph)
        for layer in self.layers:
            h = layer(graph, h, near)
        return h
