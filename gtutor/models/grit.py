"""`grit`: exact attention with a vector for every pair of nodes, and no message passing."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.core.segments import segment_sum, starts
from gtutor.encodings import all_pairs, random_walk_pairs
from gtutor.graph import Graph
from gtutor.models.body import Readout, TooLarge
from gtutor.models.parts.all_pairs import refuse_above
from gtutor.models.parts.dropout import QuickDropout
from gtutor.models.parts.embedding import EdgeEmbedding, NumberEmbedding
from gtutor.models.parts.layers import QKV, NodeBatchNorm, feed_forward, head_dim
from gtutor.models.parts.positions import PositionEmbedding
from gtutor.models.settings import SHALLOW
from gtutor.ops import edge_softmax, spmm
from gtutor.task import Features

MAX_ENTRIES = 100_000_000  # pairs × width × layers in a training step, which is about 5 GB


def signed_root(x: Tensor) -> Tensor:
    """sign(x) √|x|, with a slope that is finite at 0."""
    return x * (x.abs() + 1e-6).rsqrt()


class GRITAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        dim = head_dim(width, heads)
        self.qkv = QKV(width, heads)
        self.pair = QKV(width, heads, count=2)  # W₁ and W₂
        self.score = nn.Parameter(torch.randn(heads, dim) / dim**0.5)  # w
        self.value = nn.Parameter(torch.randn(heads, dim, dim) / dim**0.5)  # W₃

    def forward(self, pairs: Graph, h: Tensor, e: Tensor) -> tuple[Tensor, Tensor]:
        """out [nodes, width], and u [pairs, width]."""
        q, k, v = self.qkv.split(h)  # [nodes, heads, dim] each
        gate, shift = self.pair.split(e)  # [pairs, heads, dim] each
        both = q.index_select(0, pairs.dst) + k.index_select(0, pairs.src)
        u = (signed_root(both * gate) + shift).relu()
        scores = (u * self.score).sum(2).clamp(-5, 5)  # [pairs, heads]
        weights = edge_softmax(pairs, scores)
        of_v = spmm(pairs, weights, v)
        of_u = segment_sum(weights[:, :, None] * u, pairs.dst, len(h))
        # W₃ is linear, so it can wait until the pairs have been summed.
        out = of_v + torch.einsum("nhd,hde->nhe", of_u, self.value)
        return out.flatten(1), u.flatten(1)


class GRITLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, *, last: bool) -> None:
        super().__init__()
        self.attention = GRITAttention(width, heads)
        self.by_degree = nn.Parameter(torch.tensor([[1.0], [0.0]]).repeat(1, width))  # t₁ and t₂
        self.out = nn.Linear(width, width)
        self.norm1 = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, 0.0)
        self.norm2 = NodeBatchNorm(width)
        self.dropout = QuickDropout(dropout)
        self.pair_out = None if last else nn.Linear(width, width)  # nothing reads the last pairs
        self.pair_norm = None if last else NodeBatchNorm(width)

    def forward(self, pairs: Graph, h: Tensor, e: Tensor, degree: Tensor) -> tuple[Tensor, Tensor]:
        out, u = self.attention(pairs, h, e)
        out = out * (self.by_degree[0] + self.by_degree[1] * degree.log1p())
        h = self.norm1(h + self.dropout(self.out(out)))
        h = self.norm2(h + self.dropout(self.ffn(h)))
        if self.pair_out and self.pair_norm:
            e = self.pair_norm(e + self.pair_out(u))
        return h, e


class GRIT(nn.Module):
    """The model of Ma et al. (2023). Every pair (i, j) has a vector e, which each layer updates.

    It starts from `random_walk_pairs`, and from the edge j -> i if there is one. In each head::

        u = ReLU(signed_root((q[i] + k[j]) ∘ W₁ e) + W₂ e)          [pairs, heads, dim]
        weight[i, j] = softmax over j of  clamp(w · u, −5, 5)       [pairs, heads]
        out[i] = Σ_j weight[i, j] (v[j] + W₃ u)                     [nodes, heads, dim]

    A mean forgets how many neighbours a node has, so out is multiplied by t₁ + t₂ log(1 + degree).
    It then updates h as in any transformer layer, and u updates e. `encoding_size` is the number of
    steps of the walks. It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = GRIT(Features("plain", (1,), (1,)), width=16)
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
        encoding_size: int = 16,
        rings: bool = False,
        max_nodes: int = 512,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = as_count("width", width, least=1)
        self.max_nodes = max_nodes
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.position = PositionEmbedding("random_walk", encoding_size, width, rings=rings)
        self.walks = NumberEmbedding(encoding_size, width, bias=False)
        self.bond = EdgeEmbedding(features, width)
        self.layers = nn.ModuleList(
            GRITLayer(width, heads, dropout, last=i == layers - 1)
            for i in range(as_count("layers", layers, least=1))
        )

    def prepare(self, graph: Graph) -> Graph:
        """The pairs wait for `forward`. For a whole data set, they would take gigabytes."""
        refuse_above(self.max_nodes, graph, "grit", "exphormer")
        return self.position.prepare(graph)

    def pair_vectors(self, graph: Graph) -> Tensor:
        """e [pairs, width] of `graph` before the first layer, in the order of `all_pairs`."""
        e = self.walks(random_walk_pairs(graph, self.walks.in_features))
        first_pair = starts(graph.sizes[graph.graph_id])  # [nodes]: of each query
        first_node = starts(graph.sizes)[graph.graph_id]  # [nodes]: of its graph
        rows = first_pair[graph.dst] + graph.src - first_node[graph.src]  # [edges]
        return e.index_add(0, rows, self.bond(graph.edge_features))

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        entries = int(graph.sizes.square().sum()) * self.width * len(self.layers)
        if self.training and entries > MAX_ENTRIES:
            raise TooLarge(
                f"grit would hold {entries:,} entries about the pairs of this batch, and its limit "
                f"is {MAX_ENTRIES:,}. Use a smaller batch_size, or exphormer, whose cost is linear."
            )
        pairs = all_pairs(graph)
        e = self.pair_vectors(graph)
        degree = graph.dst.bincount(minlength=len(h)).to(h.dtype)[:, None]
        h = h + self.position.embed(graph)
        for layer in self.layers:
            h, e = layer(pairs, h, e, degree)
        return h
