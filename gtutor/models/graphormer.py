"""`graphormer`: exact attention, with degrees as inputs and shortest paths as a bias."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_matrix, starts
from gtutor.graph import Graph
from gtutor.models.network import Readout, TooLarge
from gtutor.models.parts.all_pairs import AllPairs, refuse_above
from gtutor.models.parts.embedding import one_hot
from gtutor.models.parts.layers import QKV, GraphTransformerLayer
from gtutor.ops.undirected import stacks
from gtutor.task import Features

MAX_ENTRIES = 500_000_000


class BiasedAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.qkv = QKV(width, heads)

    def forward(self, graph: Graph, h: Tensor, pairs: AllPairs, biases: list[Tensor]) -> Tensor:
        q, k, v = self.qkv.split(h)
        return pairs.attend(q, k, v, q.shape[-1] ** -0.5, biases)


class Graphormer(nn.Module):
    """The model of Ying et al. (2021), with its centrality, spatial and edge encodings.

    All distances from `max_distance` on, and no path at all, share one bias. The edge encoding
    reads the first feature of each of a path's first `path_edges` edges.
    """

    def __init__(
        self,
        features: Features,
        *,
        width: int = 32,
        heads: int = 4,
        layers: int = 2,
        dropout: float = 0.1,
        max_degree: int = 32,
        max_distance: int = 12,
        path_edges: int = 4,
        max_nodes: int = 2**12,
        pooling: tuple[str, ...] = ("mean",),
    ) -> None:
        super().__init__()
        kinds, self.edge_sizes = features.edge_sizes[0], features.edge_sizes
        if max(as_count("max_distance", max_distance, least=1), kinds) > 255:
            raise ValueError("max_distance, and the number of kinds of edge, can be at most 255.")
        self.width, self.max_distance, self.max_nodes = width, max_distance, max_nodes
        self.readout = Readout(tuple(pooling), hidden=(width,), dropout=dropout)
        self.degree = nn.Parameter(torch.zeros(2, as_count("max_degree", max_degree) + 1, width))
        # A short run cannot learn a bias from nothing, so the heads start with different reach.
        slopes = torch.logspace(2, -1, as_count("heads", heads, least=1), base=2)
        self.spatial = nn.Parameter(-slopes[:, None] * torch.arange(max_distance + 1))
        # With one kind of edge, a path's edges say no more than its length.
        steps = as_count("path_edges", path_edges) if kinds > 1 else 0
        self.path = nn.ParameterList(torch.zeros(heads, kinds) for _ in range(steps))
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            attention = BiasedAttention(width, heads)
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        """`derived` gets a node for each pair, whose features are those of `shortest_paths`."""
        refuse_above(self.max_nodes, graph, "graphormer", "sapdgt")
        device, graph, counts = graph.src.device, graph.to("cpu"), graph.sizes.cpu().square()
        # The search for paths holds about 8 numbers for each edge and node of one graph.
        search = 8 * graph.sizes * graph._edges_by_graph[1] * bool(self.path)
        if (entries := max([int(counts.sum()), *search.tolist()])) > MAX_ENTRIES:
            raise TooLarge(
                f"graphormer would hold {entries:,} entries about pairs, and its limit is "
                f"{MAX_ENTRIES:,}. Use sapdgt, whose cost is linear."
            )
        one_hot(graph.edge_features, torch.tensor(self.edge_sizes))  # says what is wrong, if so
        table = torch.zeros(int(counts.sum()), 1 + len(self.path), dtype=torch.uint8)
        first = starts(counts)
        for ids, group, nodes in stacks(graph):
            rows = first[ids, None] + torch.arange(nodes.shape[1] ** 2)
            table[rows.flatten()] = shortest_paths(group, self.max_distance, len(self.path))
        pairs = Graph([], [], len(table), node_features=table, sizes=counts)
        degrees = [ends.bincount(minlength=graph.num_nodes) for ends in (graph.dst, graph.src)]
        positions = torch.stack(degrees, 1).clamp(max=self.degree.shape[1] - 1)
        return graph.replace(positions=positions, derived=pairs).to(device)

    def bias(self, pairs: Tensor) -> Tensor:
        """[graphs, heads, n, n], from rows of `shortest_paths` as [graphs, n, n, columns]."""
        distance, *kinds = pairs.flatten(0, 2).T.long()
        bias = _look_up(self.spatial, distance)
        if kinds:
            tables = [nn.functional.pad(table, (1, 0)) for table in self.path]  # 0 is "no edge"
            edges = torch.stack(kinds).count_nonzero(0).clamp(min=1)
            bias = bias + sum(map(_look_up, tables, kinds)) / edges
        return bias.unflatten(1, pairs.shape[:3]).transpose(0, 1)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        assert graph.positions is not None and graph.derived is not None
        assert graph.derived.node_features is not None
        for table, degrees in zip(self.degree, graph.positions.T, strict=True):  # in, and out
            h = h + table.index_select(0, degrees)
        pairs = AllPairs(graph.sizes)
        biases = [self.bias(square) for square in pairs.square(graph.derived.node_features)]
        for layer in self.layers:
            h = layer(graph, h, pairs=pairs, biases=biases)
        return h


def _look_up(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(1, index.expand(len(table), -1))  # [heads, pairs]


def shortest_paths(group: Graph, far: int, steps: int) -> Tensor:
    """A row for each pair (i, j) in graphs of one size: the distance from j to i, then 1 + the kind
    of each edge on the way back from i, or 0. Among equal paths, lower edge numbers win."""
    nodes, n = group.num_nodes, int(group.sizes[0])
    step = sparse_matrix(group.dst, group.src, torch.ones(group.num_edges), (nodes, nodes))
    reached = torch.eye(n).repeat(group.num_graphs, 1)  # [nodes, n]
    distance = 1 - reached
    for _ in range(far - 1):
        reached = reached.add_(step @ reached).clamp_(max=1)
        distance += 1 - reached
    columns = [distance.byte()]
    if steps:
        assert group.edge_features is not None
        none = group.num_edges
        there, here = distance[group.src], distance[group.dst]
        edge = torch.arange(none)[:, None].where((there + 1 == here) & (here < far), none)
        edge = torch.full((nodes, n), none).scatter_reduce_(
            0, group.dst[:, None].expand(-1, n), edge, "amin"
        )
        columns.append(nn.functional.pad(group.edge_features[:, 0] + 1, (0, 1)).byte()[edge])
        before = nn.functional.pad(group.src, (0, 1))[edge]  # the next node on the way back
        for _ in range(steps - 1):
            columns.append(columns[-1].gather(0, before) * (edge < none))
    return torch.stack(columns, -1).flatten(0, 1)
