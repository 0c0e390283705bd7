"""`gkat`: linear attention times a mask, which is large where two nodes' random walks meet."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.attention import random_features
from gtutor.core.counts import as_count
from gtutor.core.segments import segment_max, sparse_matrix
from gtutor.graph import Graph
from gtutor.models.body import Readout
from gtutor.models.parts.layers import QKV, GraphTransformerLayer, head_dim
from gtutor.models.settings import SHALLOW
from gtutor.task import Features

Mask = Callable[[Tensor], Tensor]  # multiplies by a matrix [nodes, nodes] that is never formed


class MaskedAttention(nn.Module):
    """The weight of j for i is in proportion to mask[i, j] × φ(x[i])·φ(y[j])."""

    features: Tensor

    def __init__(self, width: int, heads: int, num_features: int) -> None:
        super().__init__()
        self.qkv = QKV(width, heads)
        self.register_buffer("features", random_features(head_dim(width, heads), num_features))

    def forward(self, graph: Graph, h: Tensor, mask: Mask) -> Tensor:
        q, k, v = self.qkv.split(h)
        x = q * q.shape[-1] ** -0.25
        y = k * k.shape[-1] ** -0.25
        log_y = y @ self.features.T - y.square().sum(-1, keepdim=True) / 2  # [nodes, heads, r]
        shift = segment_max(log_y.detach(), graph.graph_id, graph.num_graphs)[graph.graph_id]
        phi_x = (x @ self.features.T + shift).softmax(-1)
        phi_y = (log_y - shift).exp()
        # Plain linear attention sums these terms over a graph. Here each query has its own sum.
        terms = phi_y[..., None] * F.pad(v, (0, 1), value=1.0)[:, :, None]  # [.., r, dim + 1]
        mixed = (phi_x[..., None] * mask(terms.flatten(1)).view_as(terms)).sum(2)
        return mixed[..., :-1] / mixed[..., -1:].clamp(min=1e-15)


class GKAT(nn.Module):
    """The model of Choromanski et al. (2022): linear attention, times a mask of random walks.

    visits[i, m] is how often a walk of `steps` steps from i is expected at m, with each step
    counting `discount` times as much as the one before. With random features φ::

        mask = visits @ visits.T                            [nodes, nodes], never formed
        weight[i, j] ∝ mask[i, j] × φ(q[i]) · φ(k[j])
        out[i] = Σ_j weight[i, j] v[j]                      [nodes, heads, dim]

    It is a `Body`, and its other arguments are as for `build_model`.

    >>> body = GKAT(Features("plain", (1,), (1,)), width=16)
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
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        num_features: int = 8,
        steps: int = 2,
        discount: float = 1.0,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        if not 0 <= discount <= 1:
            raise ValueError(f"discount must be from 0 to 1, not {discount}.")
        self.width = width
        self.steps = as_count("steps", steps)
        self.discount = discount
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            attention = MaskedAttention(width, heads, num_features)
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        return graph

    def mask(self, graph: Graph, dtype: torch.dtype) -> Mask:
        """A function from z [nodes, columns] to `mask @ z` on this `graph`.

        It computes in `dtype`, or in float32 if that is more precise.
        """
        dtype = torch.promote_types(dtype, torch.float32)  # sparse products have no half precision
        chance = self.discount / graph.src.bincount()[graph.src].to(dtype)
        step = sparse_matrix(graph.src, graph.dst, chance, (graph.num_nodes,) * 2)

        def visits(matrix: Tensor, z: Tensor) -> Tensor:
            total = z
            for _ in range(self.steps):  # z + M (z + M (z + ...))
                total = torch.sparse.addmm(z, matrix, total)
            return total

        def times_mask(z: Tensor) -> Tensor:
            with torch.autocast(z.device.type, enabled=False):
                return visits(step, visits(step.t(), z.to(dtype))).to(z.dtype)

        return times_mask

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        mask = self.mask(graph, h.dtype)
        for layer in self.layers:
            h = layer(graph, h, mask=mask)
        return h
