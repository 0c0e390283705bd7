"""`mlp`: the control, which sees each node's own features and no edge."""

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.task import Features


class MLP(nn.Module):
    """A multi-layer perceptron on each node alone: a baseline that sees no edges.

    The first layer's W is the shared embedding, and each layer is::

        h[i] = ReLU(W h[i] + b)     [nodes, width]

    It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = MLP(Features("plain", (1,), (1,)), width=16)
    >>> body(Graph([0, 1], [1, 2], 3), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    reads_edges = False
    reach = 0

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        layers: int = 2,
        dropout: float = 0.1,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = as_count("width", width, least=1)
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.layers = nn.Sequential(nn.ReLU())
        for _ in range(as_count("layers", layers, least=1) - 1):
            self.layers.extend(
                nn.Sequential(nn.Dropout(dropout), nn.Linear(width, width), nn.ReLU())
            )

    def prepare(self, graph: Graph) -> Graph:
        return graph

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        return self.layers(h)
