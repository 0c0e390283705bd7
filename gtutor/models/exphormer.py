"""`exphormer`: sparse attention along a graph's edges, an expander's, and a virtual node's."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.expanders import expander
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.embedding import EdgeEmbedding
from gtutor.models.parts.gin import GIN, Neighbours, neighbours
from gtutor.models.parts.layers import NodeBatchNorm, feed_forward, head_dim
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.settings import SHALLOW
from gtutor.ops import edge_softmax, spmm
from gtutor.ops.undirected import stacks
from gtutor.task import Features

OWN, EXPANDER, TO_VIRTUAL, FROM_VIRTUAL = range(4)  # the kinds of edge


class ExphormerAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.shape = (heads, head_dim(width, heads))
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.edge = nn.Linear(width, width, bias=False)

    def forward(self, longer: Graph, h: Tensor, vectors: Tensor, rows: Tensor) -> Tensor:
        """[nodes, width]. Edge e of the longer list has the vector `vectors[rows[e]]`."""
        q, k, v = self.qkv(h).unflatten(1, (3, *self.shape)).unbind(1)  # [nodes, heads, dim]
        e = self.edge(vectors).unflatten(1, self.shape).index_select(0, rows)  # [edges, heads, dim]
        terms = q.index_select(0, longer.dst) * k.index_select(0, longer.src) * e
        scores = (terms.sum(2) / q.shape[2] ** 0.5).clamp(-5, 5)  # [edges, heads]
        return spmm(longer, edge_softmax(longer, scores), v).flatten(1)


class ExphormerLayer(nn.Module):
    def __init__(self, features: Features, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.attention = ExphormerAttention(width, heads)
        self.gnn = GIN(features, width)
        self.local_norm = NodeBatchNorm(width)
        self.global_norm = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, dropout)
        self.norm = NodeBatchNorm(width)
        self.dropout = QuickDropout(dropout)

    def forward(self, h: Tensor, near: Neighbours, far: Tensor) -> Tensor:
        """h and `far`, which is its attention's result, are about the real nodes alone."""
        both = self.local_norm(h + self.dropout(self.gnn(h, near)))
        both = both + self.global_norm(h + self.dropout(far))
        return self.norm(both + self.dropout(self.ffn(both)))


class Exphormer(nn.Module):
    """The model of Shirzad et al. (2023): GPS, with sparse attention on a longer list of edges.

    A node attends to its neighbours in the graph, to `degree` more in a random expander, and to
    `virtual_nodes` extra nodes, which attend to every node. An edge j -> i of the graph has a
    vector e from its features, and each other kind of edge has a learned one::

        score[i, j] = clamp(sum(q[i] ∘ k[j] ∘ W e) / √dim, −5, 5)     [edges, heads]
        far[i] = Σ_j softmax(score[i])[j] v[j]                        [nodes, width]
        h = BatchNorm(h + GINE(graph, h)) + BatchNorm(h + far)
        h = BatchNorm(h + FeedForward(h))

    A virtual node's next vector is just its `far`. `degree=0` leaves the expander out. All graphs
    of one size get the same one. It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = Exphormer(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    with_few_labels = SHALLOW

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        degree: int = 10,
        virtual_nodes: int = 1,
        encoding: str = "random_walk",
        encoding_size: int = 16,
        rings: bool = False,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        if as_count("degree", degree) % 2:
            raise ValueError(f"degree must be even, or 0 for no expander. Got {degree}.")
        self.width = width
        self.features = features
        self.degree = degree
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, rings=rings)
        self.excused = self.position.excused
        if degree:
            self.excused = {"renumbering": "the expander joins the nodes by their numbers"}
        self.virtual = nn.Parameter(torch.randn(as_count("virtual_nodes", virtual_nodes), width))
        self.bond = EdgeEmbedding(features, width)
        self.kinds = nn.Parameter(torch.randn(3, width))  # the vectors of the kinds after OWN
        self.layers = nn.ModuleList(
            ExphormerLayer(features, width, heads, dropout)
            for _ in range(as_count("layers", layers, least=1))
        )

    def places(self, graph: Graph) -> Tensor:
        """[nodes]: the nodes' new numbers, once each graph in `graph` ends in its virtual nodes."""
        nodes = torch.arange(graph.num_nodes, device=graph.src.device)
        return nodes + len(self.virtual) * graph.graph_id

    def prepare(self, graph: Graph) -> Graph:
        """`derived` gets the virtual nodes and the longer list, with each edge's kind."""
        device = graph.src.device
        graph = graph.to("cpu")
        place = self.places(graph)
        sizes = graph.sizes + len(self.virtual)
        edges = [(place[graph.src], place[graph.dst], OWN)]
        if self.degree:
            for _, _, nodes in stacks(graph):  # [graphs, n]
                extra = expander(nodes.shape[1], self.degree)
                edges.append((place[nodes[:, extra.src]], place[nodes[:, extra.dst]], EXPANDER))
        for from_end in range(1, len(self.virtual) + 1):
            hub = (sizes.cumsum(0) - from_end)[graph.graph_id]
            edges += [(place, hub, TO_VIRTUAL), (hub, place, FROM_VIRTUAL)]
        longer = Graph(
            torch.cat([src.flatten() for src, _, _ in edges]),
            torch.cat([dst.flatten() for _, dst, _ in edges]),
            int(sizes.sum()),
            edge_features=torch.cat([torch.full([src.numel()], kind) for src, _, kind in edges]),
            sizes=sizes,
        )
        return self.position.prepare(graph).replace(derived=longer).to(device)

    def first_vectors(self, graph: Graph, h: Tensor) -> Tensor:
        """[nodes and virtual nodes, width]: the vectors with which the first layer starts.

        `h` [nodes, width] goes to the `places` of `graph`, and the virtual nodes have their own.
        """
        count = len(h) + graph.num_graphs * len(self.virtual)
        place = self.places(graph)
        everyone = h.new_zeros(count, self.width).index_copy(0, place, h)
        is_virtual = place.new_ones(count, dtype=torch.bool).index_fill(0, place, False)
        everyone[is_virtual] = self.virtual.repeat(graph.num_graphs, 1).to(h.dtype)
        return everyone

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        longer = graph.derived
        assert longer is not None and longer.edge_features is not None
        # The graph's own edges have the same order in both lists, so they can be counted off.
        is_own = longer.edge_features == OWN
        rows = torch.where(is_own, len(self.kinds) + is_own.cumsum(0), longer.edge_features) - 1
        bonds = self.bond(graph.edge_features)
        vectors = torch.cat([self.kinds.to(bonds.dtype), bonds])
        near = neighbours(graph, self.features, h.dtype)
        place = self.places(graph)

        h = h + self.position.embed(graph)
        everyone = self.first_vectors(graph, h)
        for layer in self.layers:
            heard = layer.attention(longer, everyone, vectors, rows).to(h.dtype)
            h = layer(h, near, heard.index_select(0, place))
            everyone = heard.index_copy(0, place, h.to(heard.dtype))
        return h
