"""`gt-reference`: the model of DGL's tutorial "Graph Transformer in a Nutshell"."""

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.layers import GraphTransformerLayer
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.settings import SHALLOW
from gtutor.task import Features


class GTReference(nn.Module):
    """Attention along the bonds, with Laplacian positions, no self-loops and no bond features.

    In each `GraphTransformerLayer`, for the edges j -> i::

        weight[i, j] = softmax over j of  q[i] · k[j] / √dim     [edges, heads]
        out[i] = Σ_j weight[i, j] v[j]                           [nodes, heads, dim]

    It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = GTReference(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    reads_edges = False
    with_few_labels = SHALLOW

    def __init__(
        self,
        features: Features,
        *,
        width: int = 80,
        heads: int = 8,
        layers: int = 8,
        encoding_size: int = 8,
    ) -> None:
        super().__init__()
        self.width = width
        self.readout = Readout(("sum",), hidden=(width // 2, width // 4))
        self.position = PositionEmbedding("laplacian", encoding_size, width)
        self.excused = self.position.excused
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, heads) for _ in range(as_count("layers", layers, least=1))
        )

    @property
    def reach(self) -> int:
        return len(self.layers)

    def prepare(self, graph: Graph) -> Graph:
        return self.position.prepare(graph)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)  # [nodes, width]
        for layer in self.layers:
            h = layer(graph, h)
        return h
