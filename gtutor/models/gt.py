"""`gt`: a small graph transformer for molecules that trains in a minute on a laptop."""

from itertools import zip_longest

from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.network import Readout
from gtutor.models.parts.embedding import FeatureEmbedding
from gtutor.models.parts.layers import GraphTransformerLayer, feed_forward
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.ops import pool
from gtutor.task import Features


class GT(nn.Module):
    """Attention along the bonds and self-loops, with a bond's vector added to its key and value."""

    epochs = 30  # chosen by tools/search_gt.py, as the defaults below were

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
        self.readout = Readout(tuple(pooling), hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, rings=rings)
        self.bond = FeatureEmbedding([size + 1 for size in features.edge_sizes], width)
        self.layers = nn.ModuleList(
            GraphTransformerLayer(width, heads, dropout=dropout)
            for _ in range(as_count("layers", layers, least=1))
        )

        # Between two layers, each node hears a summary of its whole graph.
        self.summaries = nn.ModuleList(
            feed_forward(width, width, dropout) for _ in range(layers - 1 if virtual_node else 0)
        )

    def prepare(self, graph: Graph) -> Graph:
        graph = self.position.prepare(graph)  # of the molecule itself, before any self-loops
        if graph.edge_features is not None:  # free category 0 for the self-loops
            graph = graph.replace(edge_features=graph.edge_features + 1)
        return graph.add_self_loops()

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)  # [nodes, width]
        e = self.bond(graph.edge_features)  # [edges, width]
        for layer, summary in zip_longest(self.layers, self.summaries):
            h = layer(graph, h, e)
            if summary is not None:
                h = h + summary(pool(graph, h, "mean")).index_select(0, graph.graph_id)
        return h
