"""`sapdgt` and `sapdgt-softmin`: linear attention, biased by distances through anchors."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.anchors import anchor_distances, capped_dominating_set
from gtutor.attention import anchor_attention, linear_attention, random_features
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.layers import QKV, GraphTransformerLayer, head_dim
from gtutor.models.settings import SHALLOW
from gtutor.task import Features

MAX_DEGREE = 32  # higher degrees share its vector


class AnchorAttention(nn.Module):
    """Takes the place of a layer's sparse attention. `graph.positions` are the anchor distances."""

    features: Tensor

    def __init__(
        self, width: int, heads: int, num_features: int, *, softmin: bool, distance_bias: bool
    ) -> None:
        super().__init__()
        self.softmin = softmin
        self.qkv = QKV(width, heads)
        # Drawn once and saved with the weights, so that a model always gives the same answer.
        self.register_buffer("features", random_features(head_dim(width, heads), num_features))
        # The heads start with different reach: c runs from about -0.3 to -2.
        self.steepness = nn.Parameter(torch.linspace(-1, 2, heads)) if distance_bias else None

    def c(self) -> Tensor:
        """[heads]: negative, whatever training does to the parameter."""
        assert self.steepness is not None
        return -F.softplus(self.steepness) - 1e-4

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        """[nodes, heads, dim]."""
        assert graph.positions is not None
        q, k, v = self.qkv.split(h)
        if self.steepness is None:
            return linear_attention(q, k, v, self.features, graph=graph)
        return anchor_attention(
            q, k, v, self.features, graph.positions, self.c(), softmin=self.softmin, graph=graph
        )


class SAPDGT(nn.Module):
    """The model of Wu et al. (2023). The edges reach it as degrees, and distances d to anchors a.

    Each node i attends to every node j of its graph, by `anchor_attention`, with a learned c < 0::

        score[a, i, j] = q[i] · k[j] / √dim + c (d[i, a] + d[a, j])     never formed
        out[i] = the mean over a of Σ_j softmax(score[a, i])[j] v[j]    [nodes, heads, dim]

    With `softmin`, one softmax runs over a and j together. `radius` is the k of the dominating set;
    it is raised in a graph that would need more than `max_anchors`. As in Graphormer, a vector for
    each node's degree is added to h at the start. `distance_bias=False` is the control, which sees
    only a bag of nodes with their degrees. It is a `Body`, and its other arguments are as for
    `build_model`.

    >>> body = SAPDGT(Features("plain", (1,), (1,)), width=16, softmin=True)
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
        softmin: bool = False,
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        num_features: int = 16,
        radius: int = 2,
        max_anchors: int = 8,
        distance_bias: bool = True,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = width
        self.radius = radius
        self.max_anchors = max_anchors
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.excused = {"renumbering": "among equally good anchors, the lowest number is taken"}
        self.degree = nn.Parameter(torch.zeros(MAX_DEGREE + 1, width))
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            attention = AnchorAttention(
                width, heads, num_features, softmin=softmin, distance_bias=distance_bias
            )
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        anchors, _ = capped_dominating_set(graph, self.radius, self.max_anchors)
        distances = anchor_distances(graph, anchors)
        unused = self.max_anchors - distances.shape[1]  # so that any prepared graphs can be batched
        return graph.replace(positions=F.pad(distances, (0, unused), value=torch.inf))

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        degree = graph.dst.bincount(minlength=len(h)).clamp(max=MAX_DEGREE)
        h = h + self.degree.index_select(0, degree)
        for layer in self.layers:
            h = layer(graph, h)
        return h
