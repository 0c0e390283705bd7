"""`sgformer`: one layer of the simplest linear attention, beside a GCN."""

from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_product
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.all_pairs import AllPairs
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.parts.smoothing import gcn_matrix
from gtutor.ops import pool
from gtutor.ops.checks import check_graph, check_shape
from gtutor.task import Features

ATTENTIONS = ("matrix", "node", "none")


def simple_attention(graph: Graph, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """[nodes, width]: `SGFormer`'s attention within each graph of the batch `graph`.

    `q`, `k` and `v` are [nodes, width] too. No softmax stands between q and k, so the brackets move
    with no approximation. The plain form is this. With queries and keys of length 1 at most, no
    total is negative.

    >>> q, k, v = F.normalize(torch.randn(3, 5, 8), dim=2)
    >>> weights = 5 * torch.eye(5) + q @ k.T
    >>> plain = weights @ v / weights.sum(1, keepdim=True)
    >>> torch.allclose(simple_attention(Graph([], [], 5), q, k, v), plain, atol=1e-6)
    True
    """
    check_graph(graph)
    check_shape("q", q, nodes=graph.num_nodes, width=None)
    check_shape("k", k, nodes=graph.num_nodes, width=q.shape[1])
    check_shape("v", v, nodes=graph.num_nodes, width=None)
    v = F.pad(v, (0, 1), value=1.0)  # the last column will hold the sum of the weights
    total = graph.sizes[graph.graph_id, None] * v
    buckets = AllPairs(graph.sizes)
    for nodes, real in zip(buckets.nodes, buckets.real, strict=True):  # [graphs, n] each
        summary = (k[nodes] * real[:, :, None]).mT @ v[nodes]  # [graphs, width, width + 1]
        total = total.index_add(0, nodes[real], (q[nodes] @ summary)[real].to(total.dtype))
    return total[:, :-1] / total[:, -1:].clamp(min=1e-6)


class SGFormer(nn.Module):
    """The model of Qitian Wu et al. (2023): one layer and one head of attention over all pairs.

    In a graph of N nodes, with s[i, j] = q[i] · k[j]::

        z[i] = (N v[i] + Σ_j s[i, j] v[j]) / (N + Σ_j s[i, j])     [nodes, width]
        far = ReLU(LayerNorm((x + z) / 2))                         x is what z was made from
        near = ReLU(BatchNorm(W Â near)) + the first near          in each of the GCN's `layers`
        h = (near + far) / 2

    Each branch starts from h, with a norm and a ReLU. `attention` says what is scaled to length 1:
    a graph's whole "matrix" of queries and of keys, as in the authors' code, or each "node"'s, as
    in PyG. "none" is the ablation z = v. It is a `Body`, and its other arguments are as for
    `build_model`.

    >>> body = SGFormer(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, edge_features=torch.zeros(4, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    reads_edges = False

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        layers: int = 2,
        dropout: float = 0.1,
        attention: str = "matrix",
        encoding: str = "none",
        encoding_size: int = 16,
        rings: bool = False,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        if attention not in ATTENTIONS:
            raise ValueError(
                f"There is no attention {attention!r}. Choose {', '.join(ATTENTIONS)}."
            )
        self.width = as_count("width", width, least=1)
        self.attention = attention
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding(encoding, encoding_size, width, rings=rings)
        self.excused = self.position.excused
        self.qkv = nn.Linear(width, 3 * width)
        self.norm = nn.LayerNorm(width)
        self.dropout = QuickDropout(dropout)
        self.start_far = nn.Sequential(nn.LayerNorm(width), nn.ReLU(), self.dropout)
        self.start_near = nn.Sequential(NodeBatchNorm(width), nn.ReLU(), self.dropout)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Linear(width, width, bias=False), NodeBatchNorm(width), nn.ReLU(), self.dropout
            )
            for _ in range(as_count("layers", layers, least=1))
        )

    def prepare(self, graph: Graph) -> Graph:
        return self.position.prepare(graph).add_self_loops()

    def attend(self, graph: Graph, h: Tensor) -> Tensor:
        """z [nodes, width], from `h` [nodes, width], within each graph of the batch `graph`."""
        q, k, v = self.qkv(h).chunk(3, dim=1)
        if self.attention == "none":
            return v
        return simple_attention(graph, self._scaled(graph, q), self._scaled(graph, k), v)

    def _scaled(self, graph: Graph, x: Tensor) -> Tensor:
        squares = x.square().sum(1, keepdim=True)  # [nodes, 1]
        if self.attention == "matrix":
            squares = pool(graph, squares, "sum")[graph.graph_id]
        return x * squares.clamp(min=1e-12).rsqrt()

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        h = h + self.position.embed(graph)
        x = self.start_far(h)
        far = self.dropout(self.norm((x + self.attend(graph, x)) / 2).relu())

        average = gcn_matrix(graph.src, graph.dst, h)
        first = self.start_near(h)
        near = first
        for layer in self.layers:
            near = layer(sparse_product(average, near)) + first
        return (near + far) / 2
