"""`gt-reference`: the model of DGL's tutorial "Graph Transformer in a Nutshell"."""

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.network import Readout
from gtutor.models.parts.layers import GraphTransformerLayer
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.task import Features


class GTReference(nn.Module):
    """Attention along the bonds, with Laplacian positions, no self-loops and no bond features."""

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
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, heads) for _ in range(as_count("layers", layers, least=1))
        )

    def prepare(self, graph: Graph) -> Graph:
        return self.position.prepare(graph)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)  # [nodes, width]
        for layer in self.layers:
            h = layer(graph, h)
        return h
