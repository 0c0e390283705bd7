"""A positional encoding as an input to a model."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.encodings import laplacian_pe, random_walk_pe, ring_pe
from gtutor.graph import Graph
from gtutor.models.parts.large_positions import probed_random_walk_pe, sparse_laplacian_pe
from gtutor.models.parts.layers import NodeBatchNorm
from gtutor.ops.undirected import bare

LARGE = 1_000  # nodes; above this, the dense encodings' nodes³ take too long
RINGS = 6  # sizes of ring: 3 to 8


def _zeros(graph: Graph, size: int) -> Tensor:
    return torch.zeros(graph.num_nodes, size, device=graph.src.device)


# For each name: the function for a batch of small graphs, and for one large graph.
ENCODINGS = {
    "random_walk": (random_walk_pe, probed_random_walk_pe),
    "laplacian": (laplacian_pe, sparse_laplacian_pe),
    "none": (_zeros, _zeros),
}


class PositionEmbedding(nn.Linear):
    """Computes an encoding of `size` numbers for each node, and maps it linearly to `width`.

    With `rings`, the ring encoding is appended. A large graph gets zeros for that. Random walks
    alone show a ring only as tiny numbers, so with `norm` they first go through a BatchNorm.
    """

    def __init__(
        self, encoding: str, size: int, width: int, *, rings: bool = False, norm: bool = True
    ) -> None:
        if encoding not in ENCODINGS:
            raise ValueError(f"There is no encoding {encoding!r}. Choose {', '.join(ENCODINGS)}.")
        columns = as_count("encoding_size", size, least=1) + (RINGS if rings else 0)
        super().__init__(columns, width)
        self.encoding = encoding
        self.size = size
        self.norm: nn.Module = nn.Identity()
        if norm and encoding == "random_walk" and not rings:
            # The large eps magnifies a column at most tenfold. With torch's own, a kind of ring
            # that was rare in training would later swamp a node's other features.
            self.norm = NodeBatchNorm(columns, eps=0.01)
        self.excused = {}  # for `check_model`
        if encoding == "laplacian":
            self.excused = {"renumbering": "the numbering decides the eigenvectors' signs"}

    def prepare(self, graph: Graph) -> Graph:
        for_small, for_large = ENCODINGS[self.encoding]
        positions = _zeros(graph, self.in_features)
        large = graph.sizes > LARGE  # [graphs]
        small = graph.select((~large).nonzero()[:, 0]) if large.any() else graph
        rings = [ring_pe(small, RINGS + 2)] if self.in_features > self.size else []
        positions[~large[graph.graph_id]] = torch.cat([for_small(small, self.size), *rings], 1)
        for g in large.nonzero()[:, 0].tolist():
            one = bare(graph).select([g])
            positions[graph.graph_id == g, : self.size] = for_large(one, self.size).to(positions)
        return graph.replace(positions=positions)

    def embed(self, graph: Graph) -> Tensor:
        assert graph.positions is not None
        positions = graph.positions[:, : self.in_features].to(self.weight.dtype)
        if self.training and self.encoding == "laplacian":
            # An eigenvector's sign means nothing, so the model must not learn to rely on it.
            coins = torch.randint(2, (graph.num_graphs, self.size), device=positions.device)
            signs = nn.functional.pad(2 * coins - 1, (0, self.in_features - self.size), value=1)
            positions = positions * signs[graph.graph_id]
        return self(self.norm(positions))
