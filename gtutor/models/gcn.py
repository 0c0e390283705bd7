"""`gcn`: the plain baseline, with no attention at all."""

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_matrix
from gtutor.graph import Graph
from gtutor.models.network import Readout
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.task import Features


class GCN(nn.Module):
    """The graph convolutional network of Kipf and Welling (2017).

    Each layer averages over a node and its neighbours, with weights 1 / √(degree × degree). The
    first layer's matrix is the shared embedding. Whole graphs are learned far faster with
    `batch_norm`, which the paper does not have.
    """

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        layers: int = 2,
        dropout: float = 0.1,
        batch_norm: bool = True,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = as_count("width", width, least=1)
        self.readout = Readout(tuple(pooling), hidden=(width,), dropout=dropout)
        self.layers = nn.ModuleList([nn.Identity()])
        for _ in range(as_count("layers", layers, least=1) - 1):
            self.layers.append(
                nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, width))
            )
        self.norms = nn.ModuleList(
            NodeBatchNorm(width) if batch_norm else nn.Identity() for _ in self.layers
        )
        self.last = nn.ReLU() if batch_norm else nn.Identity()

    def prepare(self, graph: Graph) -> Graph:
        return graph.add_self_loops()

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        root = graph.dst.bincount(minlength=len(h)).to(h).rsqrt()
        weights = root[graph.dst] * root[graph.src]
        average = sparse_matrix(graph.dst, graph.src, weights, (len(h), len(h)))
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = norm(average @ layer(h))
        return self.last(h)
