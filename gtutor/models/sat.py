"""`sat`, `lsat` and `lsat-subgraph`: attention with a bias from each node's surroundings."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.attention import linear_attention, random_features
from gtutor.core.counts import as_count
from gtutor.core.segments import segment_sum, starts
from gtutor.graph import Graph
from gtutor.models.network import Network, Readout
from gtutor.models.parts.all_pairs import AllPairs, refuse_above
from gtutor.models.parts.gin import GIN, Neighbours, neighbours
from gtutor.models.parts.layers import QKV, GraphTransformerLayer, NodeBatchNorm, head_dim
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.parts.subgraphs import subgraphs
from gtutor.task import Features


class Extractor(nn.Module):
    """The structure vectors S [nodes, width], from a GNN of `hops` layers."""

    def __init__(self, edge_sizes: tuple[int, ...], width: int, hops: int) -> None:
        super().__init__()
        self.gnn = nn.ModuleList(GIN(edge_sizes, width) for _ in range(hops))
        self.norm = NodeBatchNorm(width)

    def forward(self, h: Tensor, graph: Graph, near: Neighbours) -> Tensor:
        """With subgraphs in `graph.derived`, `near` is about their copies, which are summed."""
        if (copies := graph.derived) is not None:
            assert copies.node_features is not None
            root, node = (copies.node_features + starts(graph.sizes)[copies.graph_id, None]).T
            h = h.index_select(0, node)
        for layer in self.gnn:
            h = layer(h, near)
        return self.norm(h if copies is None else segment_sum(h, root, graph.num_nodes))


class Projections(nn.Module):
    """x, y and v, such that x·y is the whole score, (q·k + (S Wq)·(S Wk)) / √dim."""

    def __init__(self, width: int, heads: int, length: float | None) -> None:
        super().__init__()
        self.content, self.structure = QKV(width, heads, 2), QKV(width, heads, 2)
        self.values, self.length = QKV(width, heads, 1), length

    def forward(self, h: Tensor, s: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (q, k), (sq, sk), (v,) = (
            self.content.split(h),
            self.structure.split(s),
            self.values.split(h),
        )
        x, y = torch.cat([q, sq], -1), torch.cat([k, sk], -1)  # [nodes, heads, 2 dim]
        if self.length is not None:
            return self.length * F.normalize(x, dim=-1), self.length * F.normalize(y, dim=-1), v
        return x.mul_(q.shape[-1] ** -0.25), y.mul_(q.shape[-1] ** -0.25), v


class StructureAttention(nn.Module):
    features: Tensor

    def __init__(self, width: int, heads: int, num_features: int, length: float | None) -> None:
        super().__init__()
        self.projections = Projections(width, heads, length)
        # SAT keeps them too, unused, so that either model can load the other's weights.
        self.register_buffer("features", random_features(2 * head_dim(width, heads), num_features))

    def forward(self, graph: Graph, h: Tensor, s: Tensor, pairs: AllPairs | None) -> Tensor:
        x, y, v = self.projections(h, s)
        if pairs is not None:
            return pairs.attend(x, y, v, scale=1.0)
        return linear_attention(x, y, v, self.features, graph=graph, scale=1.0)


class SAT(nn.Module):
    """The model of Chen et al. (2022) in the form of Wu et al. (2023): exact, or `linear`.

    `length`, if given, is the length to which each query and key is scaled, which bounds the error
    of the linear form. `max_nodes` limits the exact form only.
    """

    def __init__(
        self,
        features: Features,
        *,
        linear: bool = False,
        extractor: str = "subtree",
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        hops: int = 2,
        num_features: int = 32,
        length: float | None = None,
        encoding: str = "random_walk",
        encoding_size: int = 16,
        max_nodes: int = 2**14,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        if extractor not in ("subtree", "subgraph"):
            raise ValueError(f"There is no extractor {extractor!r}. Choose subtree, subgraph.")
        if length is not None and not length > 0:
            raise ValueError(f"length must be above 0, or None, not {length}.")
        self.width, self.linear, self.extractor = width, linear, extractor
        self.hops, self.max_nodes = as_count("hops", hops, least=1), max_nodes
        self.edge_sizes = features.edge_sizes
        self.readout = Readout(tuple(pooling), hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width)
        self.extractors, self.layers = nn.ModuleList(), nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            self.extractors.append(Extractor(self.edge_sizes, width, hops))
            attention = StructureAttention(width, heads, num_features, length)
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        self._check_size(graph)
        if self.extractor == "subgraph":
            graph = graph.replace(derived=subgraphs(graph, self.hops))
        return self.position.prepare(graph)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        self._check_size(graph)  # LSAT may have prepared it
        if (graph.derived is not None) != (self.extractor == "subgraph"):
            raise ValueError("Another kind of model prepared this graph. Use this one's prepare.")
        near = neighbours(graph.derived or graph, self.edge_sizes, h.dtype)
        pairs = None if self.linear else AllPairs(graph.sizes)
        h = h + self.position.embed(graph)
        for extractor, layer in zip(self.extractors, self.layers, strict=True):
            h = layer(graph, h, s=extractor(h, graph, near), pairs=pairs)
        return h

    def _check_size(self, graph: Graph) -> None:
        if not self.linear:
            refuse_above(self.max_nodes, graph, "sat", "lsat")


def queries_and_keys(model: Network, graph: Graph) -> list[tuple[Tensor, Tensor]]:
    """For each layer of a SAT or LSAT, x and y [nodes, heads, 2 dim] on a prepared graph.

    They are scaled, with the structure's part appended, so that x[i]·y[j] is the whole score.
    """
    if not (outputs := model._outputs_of(Projections, graph)):
        raise ValueError(f"This is for sat, lsat and lsat-subgraph, not for {model.name}.")
    return [(x.cpu(), y.cpu()) for x, y, _ in outputs]
