"""`sat`, `lsat` and `lsat-subgraph`: attention with a bias from each node's surroundings."""

import contextlib

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.attention import linear_attention, random_features
from gtutor.core.counts import as_count
from gtutor.core.segments import segment_sum, starts
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.network import Network, device_of, evaluating
from gtutor.models.parts.all_pairs import AllPairs, refuse_above
from gtutor.models.parts.gin import GIN, Neighbours, neighbours
from gtutor.models.parts.layers import QKV, GraphTransformerLayer, NodeBatchNorm, head_dim
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.parts.subgraphs import subgraphs
from gtutor.models.settings import SHALLOW
from gtutor.task import Features


class Extractor(nn.Module):
    """The structure vectors S [nodes, width], from the input and all `hops` layers of a GNN."""

    def __init__(self, features: Features, width: int, hops: int) -> None:
        super().__init__()
        self.gnn = nn.ModuleList(GIN(features, width) for _ in range(hops))
        self.join: nn.Module = nn.Linear((hops + 1) * width, width, bias=False)
        self.norm = NodeBatchNorm(width)

    def forward(self, h: Tensor, graph: Graph, near: Neighbours) -> Tensor:
        """With subgraphs in `graph.derived`, `near` is about their copies, which are summed."""
        if (copies := graph.derived) is not None:
            assert copies.node_features is not None
            root, node = (copies.node_features + starts(graph.sizes)[copies.graph_id, None]).T
            h = h.index_select(0, node)
        states = [h]
        for layer in self.gnn:
            states.append(layer(states[-1], near))
        h = self.join(torch.cat(states, dim=1))
        return self.norm(h if copies is None else segment_sum(h, root, graph.num_nodes))


class Projections(nn.Module):
    """x, y and v, such that x·y is the whole score, (q·k + (S Wq)·(S Wk)) / √dim."""

    def __init__(self, width: int, heads: int, length: float | None) -> None:
        super().__init__()
        self.content = QKV(width, heads, 2)
        self.structure = QKV(width, heads, 2)
        self.values = QKV(width, heads, 1)
        self.length = length

    def forward(self, h: Tensor, s: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        q, k = self.content.split(h)  # [nodes, heads, dim]
        sq, sk = self.structure.split(s)
        (v,) = self.values.split(h)
        x = torch.cat([q, sq], -1)  # [nodes, heads, 2 dim]
        y = torch.cat([k, sk], -1)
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

    A small GNN gives each node a structure vector s, from its surroundings within `hops` edges.
    Each node i then attends to every node j of its graph::

        score[i, j] = (q[i] · k[j] + (Wq s[i]) · (Wk s[j])) / √dim     [heads, nodes, nodes]
        out[i] = Σ_j softmax(score[i])[j] v[j]                         [nodes, heads, dim]

    The score is one dot product of two joined vectors, so `linear_attention` can estimate it.
    `length`, if given, is the length to which those are scaled, which bounds the estimate's error.
    `max_nodes` limits the exact form only. The `extractor` "subtree" runs the GNN on the whole
    graph, and "subgraph" on each node's own subgraph. It is a `Body`, and its other arguments are
    as for `build_model`.

    >>> body = SAT(Features("plain", (1,), (1,)), width=16, linear=True)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    with_few_labels = SHALLOW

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
        if length is not None and not (isinstance(length, int | float) and length > 0):
            raise ValueError(f"length must be above 0, or None, not {length}.")
        self.width = width
        self.linear = linear
        self.extractor = extractor
        self.hops = as_count("hops", hops, least=1)
        self.max_nodes = max_nodes
        self.features = features
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width)
        self.excused = self.position.excused
        self.extractors = nn.ModuleList()
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            self.extractors.append(Extractor(features, width, hops))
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
        near = neighbours(graph.derived or graph, self.features, h.dtype)
        pairs = None if self.linear else AllPairs(graph.sizes)
        h = h + self.position.embed(graph)
        for extractor, layer in zip(self.extractors, self.layers, strict=True):
            h = layer(graph, h, s=extractor(h, graph, near), pairs=pairs)
        return h

    def _check_size(self, graph: Graph) -> None:
        if not self.linear:
            refuse_above(self.max_nodes, graph, "sat", "lsat")


def queries_and_keys(model: Network, graph: Graph) -> list[tuple[Tensor, Tensor]]:
    """For each layer of a `model` with a `SAT` body, x and y [nodes, heads, 2 dim].

    They are the queries and the keys on a prepared `graph`. Both are scaled, with the structure's
    part appended, so that x[i]·y[j] is the whole score.

    >>> model = build_model("lsat", load("bace"), layers=1, width=32, heads=4)
    >>> [(x, y)] = queries_and_keys(model, model.prepare(Graph.from_smiles("CCO")))
    >>> x.shape  # 8 entries for the node, and 8 for its structure
    torch.Size([3, 4, 16])
    """
    layers = [module for module in model.modules() if isinstance(module, Projections)]
    if not layers:
        raise ValueError(f"This is for sat, lsat and lsat-subgraph, not for {model.name}.")
    found = []

    def keep(layer: nn.Module, inputs: object, output: tuple[Tensor, Tensor, Tensor]) -> None:
        found.append((output[0].cpu(), output[1].cpu()))

    with contextlib.ExitStack() as hooks, evaluating(model):
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(keep))
        model(graph.to(device_of(model)))
    return found
