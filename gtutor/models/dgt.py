"""`dgt`: each node learns where to look in a few sorted lists of other nodes."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout, TooLarge
from gtutor.models.parts.embedding import one_hot
from gtutor.models.parts.layers import QKV, GraphTransformerLayer
from gtutor.models.parts.orderings import katz, orderings
from gtutor.models.settings import SHALLOW
from gtutor.task import Features

MAX_NODES = 50_000  # the layers are linear, but sorting compares all pairs


class DeformableAttention(nn.Module):
    """No keys: a query alone says at which places of its lists to sample, and with what weights."""

    def __init__(self, width: int, heads: int, samples: int) -> None:
        super().__init__()
        self.shape = (heads, 3, samples)
        self.values = QKV(width, heads, 1)
        self.weights = nn.Linear(width, heads * 3 * samples)
        self.offsets = nn.Linear(width, heads * 3 * samples)
        with torch.no_grad():  # start spread along the lists
            spread = (torch.arange(heads * samples) + 0.5) / (heads * samples)
            start = spread.view(samples, heads).T.logit()[:, None].expand(self.shape)
            self.offsets.bias.copy_(start.flatten())

    def forward(self, graph: Graph, h: Tensor, lists: Tensor) -> Tensor:
        """lists is [nodes, 3, length], of node numbers."""
        (v,) = self.values.split(h)  # [nodes, heads, dim]
        length = lists.shape[2]
        weights = self.weights(h).unflatten(1, (self.shape[0], -1)).softmax(-1)
        places = (length - 1) * self.offsets(h).sigmoid().unflatten(1, self.shape)
        # A place such as 2.3 reads a blend of the entries around it, so it has a gradient.
        entries = torch.arange(length, device=h.device)[:, None]
        blend = (places.flatten() - entries).square().neg().softmax(0)  # [length, all samples]
        shares = (blend * weights.flatten()).view(length, *places.shape).sum(-1)
        listed = v.index_select(0, lists.permute(2, 0, 1).flatten())
        listed = listed.view(length, len(h), 3, *v.shape[1:])  # [length, nodes, 3, heads, dim]
        return (shares.mT[..., None] * listed).sum(0).sum(1)


class DGT(nn.Module):
    """The Deformable Graph Transformer of Park et al. (2022), whose attention has no keys.

    Each node has three lists of `length` nodes: the nearest, those of highest PageRank, and those
    with the likest features. Each head takes `samples` samples from each list::

        place[i] = (length - 1) × sigmoid(Linear(h[i]))     [nodes, heads, 3, samples]
        weight[i] = softmax(Linear(h[i]))                   the same
        out[i] = Σ weight[i] × (v, read at place[i] of i's list)     [nodes, heads, dim]

    Its positional encoding is the Katz encoding, with `encoding_size` columns. It is a `Body`, and
    its other arguments are as for `build_model`.

    >>> body = DGT(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, node_features=torch.zeros(3, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    reads_edges = False
    with_few_labels = SHALLOW

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        length: int = 8,
        samples: int = 2,
        encoding_size: int = 16,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = width
        self.features = features
        self.length = as_count("length", length, least=1)
        samples = as_count("samples", samples, least=1)
        self.excused = {"renumbering": "ties in the lists and the encoding go to the lower number"}
        self.encoding_size = as_count("encoding_size", encoding_size, least=1)
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = nn.Sequential(
            nn.Linear(encoding_size, width), nn.ReLU(), nn.Linear(width, width)
        )
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            attention = DeformableAttention(width, heads, samples)
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        """`derived` has the same nodes, with their lists as features."""
        if (graph.sizes > MAX_NODES).any():
            raise TooLarge(
                f"dgt compares all pairs once, and its limit is {MAX_NODES:,} nodes, not "
                f"{int(graph.sizes.max()):,}. Use gps or lsat, whose cost is linear."
            )
        device = graph.src.device
        graph = graph.to("cpu")
        inputs = graph.node_features
        if inputs is None or not self.features.real_columns:
            inputs = one_hot(inputs, torch.tensor(self.features.node_sizes))
        lists = orderings(graph, inputs, self.length)
        derived = Graph([], [], graph.num_nodes, node_features=lists, sizes=graph.sizes)
        return graph.replace(positions=katz(graph, self.encoding_size), derived=derived).to(device)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        assert graph.positions is not None and graph.derived is not None
        assert graph.derived.node_features is not None
        lists = graph.derived.node_features + torch.arange(len(h), device=h.device)[:, None, None]
        h = h + self.position(graph.positions.to(h))
        for layer in self.layers:
            h = layer(graph, h, lists=lists)
        return h
