"""`gcn`: the plain baseline, with no attention at all."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_product
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.models.parts.smoothing import gcn_matrix
from gtutor.sampling import left_out
from gtutor.task import Features


class GCN(nn.Module):
    """The graph convolutional network of Kipf and Welling (2017), which has no attention.

    Each layer takes a weighted sum over a node i and its neighbours j::

        h[i] = Σ_j W ReLU(h[j]) / √(degree[i] × degree[j])     [nodes, width]

    The first layer's W is the shared embedding, with no ReLU. Whole graphs are learned far faster
    with `batch_norm`, which the paper does not have. If the edges have weights, each term is
    multiplied by its edge's, and a degree is a sum of weights. It is a `Body`, and its other
    arguments are as for `build_model`.

    >>> body = GCN(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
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
        self.reads_edges = "as weights" if features.weighted else False
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.layers = nn.ModuleList([nn.Identity()])
        for _ in range(as_count("layers", layers, least=1) - 1):
            self.layers.append(
                nn.Sequential(nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, width))
            )
        self.norms = nn.ModuleList(
            NodeBatchNorm(width) if batch_norm else nn.Identity() for _ in self.layers
        )
        self.last = nn.ReLU() if batch_norm else nn.Identity()

    @property
    def reach(self) -> int:
        return len(self.layers)

    def prepare(self, graph: Graph) -> Graph:
        if not self.reads_edges:
            return graph.add_self_loops()
        if graph.edge_features is None or (graph.edge_features < 0).any():
            raise ValueError(
                "This gcn needs a weight from 0 up on each edge, as its edge_features."
            )
        weights = torch.cat([graph.edge_features, graph.edge_features.new_ones(graph.num_nodes, 1)])
        return graph.add_self_loops().replace(edge_features=weights)  # a loop weighs 1

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        e = graph.edge_features
        weights = e[:, 0] if self.reads_edges and e is not None else None
        degree = None
        if (sample := left_out(graph)) is not None:
            degree = sample.degrees[:, 0 if weights is None else 1]
            weights = sample.stands_for * (1 if weights is None else weights)
        average = gcn_matrix(graph.src, graph.dst, h, weights, degree)
        for layer, norm in zip(self.layers, self.norms, strict=True):
            h = norm(sparse_product(average, layer(h)))
        return self.last(h)
