"""Transformer layers. Each is attention, then a small network for each node."""

from functools import partial

from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.attention import sparse_attention
from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.models.parts.dropout import QuickDropout
from gtutor.ops.checks import check_shape


class SelfAttention(nn.Module):
    """Project to queries, keys and values, attend over the edges, and project back."""

    def __init__(
        self, width: int, heads: int, dim: int, *, bias: bool, dropout: float, backend: str
    ) -> None:
        super().__init__()
        self.heads = heads
        self.dim = dim
        self.dropout = dropout
        self.backend = backend
        # While this is a list, each call adds its weights [edges, heads], and so cannot be fused.
        self.recorded: list[Tensor] | None = None
        self.q = nn.Linear(width, heads * dim, bias=bias)
        self.k = nn.Linear(width, heads * dim, bias=bias)
        self.v = nn.Linear(width, heads * dim, bias=bias)
        self.out = nn.Linear(heads * dim, width, bias=bias)

    def forward(
        self,
        graph: Graph,
        h: Tensor,
        e: Tensor | None = None,
        p: Tensor | None = None,
        kinds: Tensor | None = None,
    ) -> Tensor:
        """[nodes, width]. On each edge, e is added to key and value, and p to query and key.

        With `kinds` [edges], e and p have a row for each kind of edge.
        """
        check_shape("h", h, nodes=None, width=self.q.in_features)
        q = self.q(h).unflatten(1, (self.heads, self.dim))  # [nodes, heads, dim]
        k = self.k(h).unflatten(1, (self.heads, self.dim))
        v = self.v(h).unflatten(1, (self.heads, self.dim))
        if e is not None:
            rows = graph.num_edges if kinds is None else None
            check_shape("e", e, edges=rows, width=self.heads * self.dim)
            e = e.unflatten(1, (self.heads, self.dim))
        attend = partial(
            sparse_attention,
            backend=self.backend,
            dropout=self.dropout if self.training else 0.0,
            edge_q=p,
            edge_k=e if p is None else p,
            edge_v=e,
            edge_kinds=kinds,
        )
        if self.recorded is None:
            mixed = attend(graph, q, k, v)
        else:
            mixed, weights = attend(graph, q, k, v, return_weights=True)
            self.recorded.append(weights)
        return self.out(mixed.flatten(1))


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

    It uses LayerNorm and no bias in the attention's projections. Each of the `heads` has `dim`
    entries, which need not add up to `width`, the length of a node's vector. `hidden` is the width
    of the feed-forward network, and `backend` is as for `sparse_attention`. `dropout` acts on the
    attention weights, on the attention's output, and inside the feed-forward network.

    >>> TransformerLayer(16, 2, 8, 32)(Graph.from_smiles("CCO"), torch.randn(3, 16)).shape
    torch.Size([3, 16])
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
        """New vectors [nodes, width] from `h` [nodes, width], along the edges of `graph`.

        `p` [edges, heads, dim] is a relative position for each edge, added to its query and key.
        """
        update = self.attention(graph, h, p=p)
        h = self.norm1(h + self.dropout(update))
        return self.norm2(h + self.ffn(h))


class GraphTransformerLayer(nn.Module):
    """The layer of Dwivedi and Bresson (2020): BatchNorm, and `width` shared out among the `heads`.

    ::

        h = BatchNorm(h + Attention(graph, h))     [nodes, width]
        h = BatchNorm(h + FeedForward(h))

    Edge vectors enter as in Shi et al. (2021), which is PyG's `TransformerConv`: added to the key
    and the value. Dwivedi and Bresson multiply the score's terms by them, and update them.

    `dropout` acts on the output of the attention and of the feed-forward network. The attention
    runs along the edges, with `backend` as for `sparse_attention`, unless you give your own
    `attention`: a module from `(graph, h)` to the heads' results [nodes, heads, dim], which the
    layer joins and projects.

    >>> GraphTransformerLayer(16, 2)(Graph.from_smiles("CCO"), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    def __init__(
        self,
        width: int = 80,
        heads: int = 8,
        *,
        dropout: float = 0.0,
        backend: str = "auto",
        attention: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.attention: nn.Module
        self.out: nn.Module
        if attention is None:
            dim = head_dim(width, heads)
            self.attention = SelfAttention(
                width, heads, dim, bias=True, dropout=0.0, backend=backend
            )
            self.out = nn.Identity()  # SelfAttention has a projection of its own
        else:
            self.attention = attention
            self.out = nn.Linear(width, width)
        self.dropout = QuickDropout(dropout)
        self.norm1 = NodeBatchNorm(width)
        self.ffn = feed_forward(width, 2 * width, 0.0)
        self.norm2 = NodeBatchNorm(width)

    def forward(
        self, graph: Graph, h: Tensor, e: Tensor | None = None, **context: object
    ) -> Tensor:
        """New vectors [nodes, width] from `h` [nodes, width], on `graph`.

        `e` [edges, width] is added to the key and the value on each edge. An attention of your own
        is handed `e`, if there is one, and the `context`, by name.
        """
        if e is not None:
            context["e"] = e
        update = self.out(self.attention(graph, h, **context).flatten(1))
        h = self.norm1(h + self.dropout(update))
        return self.norm2(h + self.dropout(self.ffn(h)))


class QKV(nn.Linear):
    """Projects h [nodes, width] to so many tensors of [nodes, heads, dim]."""

    def __init__(self, width: int, heads: int, count: int = 3) -> None:
        super().__init__(width, count * width)
        self.shape = (count, heads, head_dim(width, heads))

    def split(self, h: Tensor) -> tuple[Tensor, ...]:
        return self(h).unflatten(1, self.shape).unbind(1)
