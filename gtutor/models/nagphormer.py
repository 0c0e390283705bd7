"""`nagphormer`: a node's neighbourhood becomes a few tokens, so batches need no edges."""

import torch
from scipy.sparse import identity
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.links import matrix_of, normalised
from gtutor.models.body import Readout
from gtutor.models.parts.embedding import NumberEmbedding, WordEmbedding, one_hot
from gtutor.models.parts.layers import QKV, feed_forward
from gtutor.models.settings import Settings
from gtutor.task import Features


class TokenLayer(nn.Module):
    """An ordinary transformer layer, on each node's own tokens [nodes, tokens, width]."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.qkv = QKV(width, heads)
        self.out = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.norm2 = nn.LayerNorm(width)
        self.ffn = feed_forward(width, 2 * width, dropout)

    def forward(self, z: Tensor) -> Tensor:
        heads = self.qkv(self.norm1(z)).unflatten(2, self.qkv.shape)
        q, k, v = heads.permute(2, 0, 3, 1, 4)  # each [nodes, heads, tokens, dim]
        weights = (q @ k.mT / q.shape[-1] ** 0.5).softmax(-1)
        z = z + self.out((weights @ v).transpose(1, 2).flatten(2))
        return z + self.ffn(self.norm2(z))


class NAGphormer(nn.Module):
    """A transformer over each node's hop tokens (Chen et al. 2023, arXiv 2206.04910).

    `Network.prepare` averages the features X over 1 to `hops` steps, with a GCN's weights Â::

        tokens[i] = X[i], (Â X)[i], (Â² X)[i], ...       [nodes, 1 + hops, width], embedded
        z = Transformer(tokens)
        h[i] = z[i, 0] + Σ_k weight[i, k] z[i, k]        softmax over the hops k

    We add a learned vector for each hop, and leave out the paper's Laplacian encoding. In a
    directed network from `read_network`, each direction has its own tokens. It is a `Body`, and its
    other arguments are as for `build_model`.

    >>> body = NAGphormer(Features("plain", (1,), (1,)), width=16)
    >>> path = Graph([0, 1, 1, 2], [1, 0, 2, 1], 3, node_features=torch.zeros(3, 1).long())
    >>> body(body.prepare(path), torch.randn(3, 16)).shape
    torch.Size([3, 16])
    """

    reach = 0
    with_few_labels = Settings(recipe={"batch_size": 1024, "weight_decay": 0.01})
    with_many_labels = Settings(recipe={"batch_size": 1024, "epochs": 60, "learning_rate": 5e-3})

    def __init__(
        self,
        features: Features,
        *,
        width: int = 64,
        heads: int = 4,
        layers: int = 1,
        hops: int = 3,
        dropout: float = 0.1,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        self.width = width
        self.features = features
        self.reads_edges = "as weights" if features.weighted or features.directed else False
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.hops = as_count("hops", hops, least=1)
        self.directions = 2 if features.directed else 1
        columns = features.real_columns or sum(features.node_sizes)
        self.embedding = (WordEmbedding if features.words else NumberEmbedding)(columns, width)
        self.which_hop = nn.Parameter(torch.zeros(self.directions * hops, width))
        self.layers = nn.Sequential(
            *(TokenLayer(width, heads, dropout) for _ in range(as_count("layers", layers, least=1)))
        )
        self.norm = nn.LayerNorm(width)
        self.merit = nn.Linear(width, 1, bias=False)

    def prepare(self, graph: Graph) -> Graph:
        """The tokens become the `positions`, [nodes, hops, columns]."""
        x = graph.node_features
        if x is None or not self.features.real_columns:
            x = one_hot(x, torch.tensor(self.features.node_sizes, device=graph.src.device))
        e = graph.edge_features if self.reads_edges else None
        if self.reads_edges and (e is None or (e < 0).any()):
            raise ValueError("This nagphormer needs weights from 0 up, as the edge_features.")
        tokens = torch.empty(len(x), self.directions, self.hops, x.shape[1])
        for direction in range(self.directions):
            a = matrix_of(graph, None if e is None else e[:, direction])
            average = normalised(a + identity(len(x), dtype=a.dtype))
            averaged = x.float().cpu().numpy()
            for hop in range(self.hops):
                averaged = average @ averaged
                tokens[:, direction, hop] = torch.from_numpy(averaged)
        return graph.replace(positions=tokens.flatten(1, 2).to(x.device))

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        assert graph.positions is not None
        hops = self.embedding(graph.positions.flatten(0, 1)).view(len(h), *self.which_hop.shape)
        z = self.norm(self.layers(torch.cat([h[:, None], hops + self.which_hop], dim=1)))
        weights = self.merit(z[:, 1:]).softmax(1)  # [nodes, hops, 1]
        return z[:, 0] + (weights * z[:, 1:]).sum(1)
