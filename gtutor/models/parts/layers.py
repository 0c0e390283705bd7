"""Transformer layers. Each is attention, then a small network for each node."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.attention import sparse_attention
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.ops.checks import check_shape


class SelfAttention(nn.Module):
    """Project to queries, keys and values, attend over the edges, and project back."""

    def __init__(
        self, width: int, heads: int, dim: int, *, bias: bool, dropout: float, backend: str
    ) -> None:
        super().__init__()
        self.heads, self.dim, self.dropout, self.backend = heads, dim, dropout, backend
        self.with_weights = False  # they cost the fused kernel, so only on request
        self.q = nn.Linear(width, heads * dim, bias=bias)
        self.k = nn.Linear(width, heads * dim, bias=bias)
        self.v = nn.Linear(width, heads * dim, bias=bias)
        self.out = nn.Linear(heads * dim, width, bias=bias)

    def forward(self, graph: Graph, h: Tensor, **edge_terms: Tensor) -> tuple[Tensor, Any]:
        """The update [nodes, width], and the weights [edges, heads] if `with_weights`."""
        check_shape("h", h, nodes=None, width=self.q.in_features)
        q, k, v = (f(h).unflatten(1, (self.heads, self.dim)) for f in (self.q, self.k, self.v))
        result = sparse_attention(
            graph,
            q,
            k,
            v,
            backend=self.backend,
            scale=self.dim**-0.5,
            dropout=self.dropout if self.training else 0.0,
            return_weights=self.with_weights,
            **edge_terms,
        )
        mixed, weights = result if self.with_weights else (result, None)
        return self.out(mixed.flatten(1)), weights


class NodeBatchNorm(nn.BatchNorm1d):
    """BatchNorm over nodes. A lone node has no variance, so it gets the running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        return F.batch_norm(
            input, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps
        )


def head_dim(width: int, heads: int) -> int:
    if as_count("width", width, least=1) % as_count("heads", heads, least=1):
        raise ValueError(f"width must be a multiple of heads, but {width} is not of {heads}.")
    return width // heads


def feed_forward(width: int, hidden: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width, hidden),
        nn.ReLU(inplace=True),
        nn.Dropout(dropout),
        nn.Linear(hidden, width),
    )


class TransformerLayer(nn.Module):
    """The encoder layer of Vaswani et al. (2017), with attention along a graph's edges.

    It uses LayerNorm and no bias in the attention's projections. `heads * dim` need not equal
    `width`. `dropout` acts on the attention weights, on the attention's output, and inside the
    feed-forward network.
    """

    def __init__(
        self,
        width: int = 512,
        heads: int = 8,
        dim: int = 64,
        hidden: int = 2048,
        *,
        dropout: float = 0.1,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        self.attention = SelfAttention(
            width, heads, dim, bias=False, dropout=dropout, backend=backend
        )
        self.dropout = nn.Dropout(dropout)
        self.norm1 = nn.LayerNorm(width)
        self.ffn = feed_forward(width, hidden, dropout)
        self.norm2 = nn.LayerNorm(width)

    def forward(self, graph: Graph, h: Tensor, p: Tensor | None = None) -> Tensor:
        """h is [nodes, width]; p, a relative position for each edge, is [edges, heads, dim]."""
        terms = {} if p is None else {"edge_q": p, "edge_k": p}
        update, _ = self.attention(graph, h, **terms)
        h = self.norm1(h + self.dropout(update))
        return self.norm2(h + self.ffn(h))


class GraphTransformerLayer(nn.Module):
    """The layer of Dwivedi and Bresson (2020): BatchNorm, and `width` shared out among the heads.

    `dropout` acts on the output of the attention and of the feed-forward network.
    """

    def __init__(
        self, width: int = 80, heads: int = 8, *, dropout: float = 0.0, backend: str = "auto"
    ) -> None:
        super().__init__()
        self.attention = SelfAttention(
            width, heads, head_dim(width, heads), bias=True, dropout=0.0, backend=backend
        )
        self.dropout = nn.Dropout(dropout)
        self.norm1 = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, 0.0)
        self.norm2 = NodeBatchNorm(width)

    def forward(self, graph: Graph, h: Tensor, e: Tensor | None = None) -> Tensor:
        """h is [nodes, width]; e [edges, width] is added to the key and value on each edge."""
        terms = {}
        if e is not None:
            check_shape("e", e, edges=graph.num_edges, width=self.norm1.num_features)
            e = e.unflatten(1, (self.attention.heads, self.attention.dim))
            terms = {"edge_k": e, "edge_v": e}
        update, _ = self.attention(graph, h, **terms)
        h = self.norm1(h + self.dropout(update))
        return self.norm2(h + self.dropout(self.ffn(h)))


class Block(nn.Module):
    """`GraphTransformerLayer` around any other attention, a module from h and `context` to h."""

    def __init__(self, attention: nn.Module, width: int, dropout: float) -> None:
        super().__init__()
        self.attention, self.out = attention, nn.Linear(width, width)
        self.norm1, self.norm2 = NodeBatchNorm(width), NodeBatchNorm(width)
        self.ffn, self.dropout = feed_forward(width, 2 * width, 0.0), nn.Dropout(dropout)

    def forward(self, h: Tensor, *context: Any) -> Tensor:
        mixed = self.attention(h, *context)  # [nodes, heads, dim]
        h = self.norm1(h + self.dropout(self.out(mixed.flatten(1))))
        return self.norm2(h + self.dropout(self.ffn(h)))


class QKV(nn.Linear):
    """Projects h [nodes, width] to so many tensors of [nodes, heads, dim]."""

    def __init__(self, width: int, heads: int, count: int = 3) -> None:
        super().__init__(width, count * width)
        self.shape = (count, heads, head_dim(width, heads))

    def split(self, h: Tensor) -> tuple[Tensor, ...]:
        return self(h).unflatten(1, self.shape).unbind(1)
