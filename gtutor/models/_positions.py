"""A positional encoding as an input to a model."""

import torch
from torch import Tensor, nn

from gtutor._undirected import bare
from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.graph import Graph, as_count
from gtutor.models._large_positions import probed_random_walk_pe, sparse_laplacian_pe

LARGE = 1_000  # nodes; above this, the dense encodings' nodes³ take too long


def _zeros(graph: Graph, size: int) -> Tensor:
    return torch.zeros(graph.num_nodes, size, device=graph.src.device)


# For each name: the function for a batch of small graphs, and for one large graph.
ENCODINGS = {
    "random_walk": (random_walk_pe, probed_random_walk_pe),
    "laplacian": (laplacian_pe, sparse_laplacian_pe),
    "none": (_zeros, _zeros),
}


class PositionEmbedding(nn.Linear):
    """Computes an encoding of `size` numbers for each node, and maps it linearly to `width`."""

    def __init__(self, encoding: str, size: int, width: int) -> None:
        if encoding not in ENCODINGS:
            raise ValueError(f"There is no encoding {encoding!r}. Choose {', '.join(ENCODINGS)}.")
        super().__init__(as_count("encoding_size", size, least=1), width)
        self.encoding = encoding

    def prepare(self, graph: Graph) -> Graph:
        for_small, for_large = ENCODINGS[self.encoding]
        positions, large = _zeros(graph, self.in_features), graph.sizes > LARGE
        small = graph.select((~large).nonzero()[:, 0]) if large.any() else graph
        positions[~large[graph.graph_id]] = for_small(small, self.in_features)
        for g in large.nonzero()[:, 0].tolist():
            one = bare(graph).select([g])
            positions[graph.graph_id == g] = for_large(one, self.in_features).to(positions)
        return graph.replace(positions=positions)

    def embed(self, graph: Graph) -> Tensor:
        assert graph.positions is not None
        positions = graph.positions.to(self.weight.dtype)
        if self.training and self.encoding == "laplacian":
            # An eigenvector's sign means nothing, so the model must not learn to rely on it.
            coins = torch.randint(2, (graph.num_graphs, self.in_features), device=positions.device)
            positions = positions * (2 * coins - 1)[graph.graph_id]
        return self(positions)
