"""A positional encoding as an input to a model."""

import torch
from torch import Tensor, nn

from gtutor.encodings import laplacian_pe, random_walk_pe
from gtutor.graph import Graph, as_count

ENCODINGS = {
    "random_walk": random_walk_pe,
    "laplacian": laplacian_pe,
    "none": lambda graph, size: torch.zeros(graph.num_nodes, size, device=graph.src.device),
}


class PositionEmbedding(nn.Linear):
    """Computes an encoding of `size` numbers for each node, and maps it linearly to `width`."""

    def __init__(self, encoding: str, size: int, width: int) -> None:
        if encoding not in ENCODINGS:
            raise ValueError(f"There is no encoding {encoding!r}. Choose {', '.join(ENCODINGS)}.")
        super().__init__(as_count("encoding_size", size, least=1), width)
        self.encoding = encoding

    def prepare(self, graph: Graph) -> Graph:
        return graph.replace(positions=ENCODINGS[self.encoding](graph, self.in_features))

    def embed(self, graph: Graph) -> Tensor:
        assert graph.positions is not None
        positions = graph.positions.to(self.weight.dtype)
        if self.training and self.encoding == "laplacian":
            # An eigenvector's sign means nothing, so the model must not learn to rely on it.
            coins = torch.randint(2, (graph.num_graphs, self.in_features), device=positions.device)
            positions = positions * (2 * coins - 1)[graph.graph_id]
        return self(positions)
