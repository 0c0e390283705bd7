"""`graphormer`: exact attention, with degrees as inputs and shortest paths as a bias."""

import torch
from torch import Tensor, nn

from gtutor.core.counts import as_count
from gtutor.core.segments import sparse_matrix, starts
from gtutor.graph import Graph, edges_by_graph
from gtutor.models.body import Readout, TooLarge
from gtutor.models.parts.all_pairs import AllPairs, refuse_above
from gtutor.models.parts.embedding import edge_columns, edge_inputs
from gtutor.models.parts.layers import QKV, GraphTransformerLayer
from gtutor.models.settings import SHALLOW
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

    A vector for each node's degree is added to h. Each node i then attends to every node j of its
    graph, with a learned bias from the shortest path between them, whose edges are e₁, e₂, ...::

        bias[i, j] = spatial[distance] + the mean over n of path[n] · eₙ     [heads, nodes, nodes]
        out[i] = Σ_j softmax(q[i] · k / √dim + bias[i])[j] v[j]             [nodes, heads, dim]

    All distances from `max_distance` on, and no path at all, share one bias. The edge encoding
    reads a path's first `path_edges` edges: all their numbers, or their first column of categories.
    At first each head prefers what is near. Without `local_start`, the table starts at random.
    Degrees from `max_degree` on share one vector. It is a `Body`, and its other arguments are as
    for `build_model`.

    >>> body = Graphormer(Features("plain", (1,), (1,)), width=16)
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
        max_degree: int = 32,
        max_distance: int = 12,
        path_edges: int = 4,
        max_nodes: int = 2**12,
        pooling: tuple[str, ...] = ("mean",),
        local_start: bool = True,
    ) -> None:
        super().__init__()
        if as_count("max_distance", max_distance, least=1) > 255:
            raise ValueError(f"max_distance can be at most 255, not {max_distance}.")
        self.features = features
        kinds = edge_columns(features) if features.real_edge_columns else features.edge_sizes[0]
        self.width = width
        self.max_distance = max_distance
        self.max_nodes = max_nodes
        self.readout = Readout(pooling, hidden=(width,), dropout=dropout)
        self.degree = nn.Parameter(torch.zeros(2, as_count("max_degree", max_degree) + 1, width))
        # A short run cannot learn a bias from nothing, so the heads start with different reach.
        slopes = torch.logspace(2, -1, as_count("heads", heads, least=1), base=2)
        self.spatial = nn.Parameter(-slopes[:, None] * torch.arange(max_distance + 1))
        if not local_start:
            nn.init.normal_(self.spatial)
        # With one kind of edge, a path's edges say no more than its length.
        steps = as_count("path_edges", path_edges) if kinds > 1 else 0
        self.path = nn.ParameterList(torch.zeros(heads, kinds) for _ in range(steps))
        self.excused = {}
        if steps:
            self.excused = {"renumbering": "among equally short paths, lower edge numbers win"}
        self.layers = nn.ModuleList()
        for _ in range(as_count("layers", layers, least=1)):
            attention = BiasedAttention(width, heads)
            self.layers.append(GraphTransformerLayer(width, dropout=dropout, attention=attention))

    def prepare(self, graph: Graph) -> Graph:
        """`derived` gets a node for each pair, whose features are those of `shortest_paths`."""
        refuse_above(self.max_nodes, graph, "graphormer", "sapdgt")
        device = graph.src.device
        graph = graph.to("cpu")
        counts = graph.sizes.square()  # [graphs]: their pairs
        entries = int(counts.sum())
        if (
            self.path
        ):  # the search for paths holds about 8 numbers for each edge and node of a graph
            entries = max([entries, *(8 * graph.sizes * edges_by_graph(graph)[1]).tolist()])
        if entries > MAX_ENTRIES:
            raise TooLarge(
                f"graphormer would hold {entries:,} entries about pairs, and its limit is "
                f"{MAX_ENTRIES:,}. Use sapdgt, whose cost is linear."
            )
        labels = self._edge_labels(graph)
        table = labels.new_zeros(int(counts.sum()), 1 + len(self.path))
        first = starts(counts)
        for ids, group, nodes in stacks(graph.replace(edge_features=labels)):
            assert group.edge_features is not None
            rows = first[ids, None] + torch.arange(nodes.shape[1] ** 2)
            found = shortest_paths(group, group.edge_features, self.max_distance, len(self.path))
            table[rows.flatten()] = found
        pairs = Graph([], [], len(table), node_features=table, sizes=counts)
        degrees = [ends.bincount(minlength=graph.num_nodes) for ends in (graph.dst, graph.src)]
        positions = torch.stack(degrees, 1).clamp(max=self.degree.shape[1] - 1)
        return graph.replace(positions=positions, derived=pairs).to(device)

    def _edge_labels(self, graph: Graph) -> Tensor:
        """[edges], from 1: an edge's category, or if it has numbers, its place in its own graph."""
        edge_inputs(graph.edge_features, self.features)  # says what is wrong with them, if anything
        assert graph.edge_features is not None
        if not self.features.real_edge_columns:
            small = self.features.edge_sizes[0] <= 255
            return (graph.edge_features[:, 0] + 1).to(torch.uint8 if small else torch.int32)
        order, counts = edges_by_graph(graph)
        return (order.argsort() - starts(counts)[graph.graph_id[graph.dst]] + 1).int()

    def _path_tables(self, graph: Graph) -> tuple[Tensor, list[Tensor]]:
        """The rows of `shortest_paths`, and for each step each label's score [heads, labels]."""
        assert graph.derived is not None and graph.derived.node_features is not None
        pairs = graph.derived.node_features
        if not self.features.real_edge_columns:
            return pairs, list(self.path)
        order, counts = edges_by_graph(graph)
        inputs = edge_inputs(graph.edge_features, self.features)[order]  # [edges, columns]
        places = pairs[:, 1:]  # within a graph; now count them through the batch
        places = places.where(places == 0, places + starts(counts)[graph.derived.graph_id, None])
        scores = [weights @ inputs.T.to(weights.dtype) for weights in self.path]
        return torch.cat([pairs[:, :1], places], 1), scores

    def _bias(self, pairs: Tensor, tables: list[Tensor]) -> Tensor:
        """[graphs, heads, n, n], from rows of `shortest_paths` as [graphs, n, n, columns]."""
        distance, *labels = pairs.flatten(0, 2).T.long()
        bias = _look_up(self.spatial, distance)
        if labels:
            padded = [nn.functional.pad(table, (1, 0)) for table in tables]  # 0 is "no edge"
            edges = torch.stack(labels).count_nonzero(0).clamp(min=1)
            bias = bias + sum(map(_look_up, padded, labels)) / edges
        return bias.unflatten(1, pairs.shape[:3]).transpose(0, 1)

    def forward(self, graph: Graph, h: Tensor) -> Tensor:
        assert graph.positions is not None
        for table, degrees in zip(self.degree, graph.positions.T, strict=True):  # in, and out
            h = h + table.index_select(0, degrees)
        pairs = AllPairs(graph.sizes)
        rows, tables = self._path_tables(graph)
        biases = [self._bias(square, tables) for square in pairs.square(rows)]
        for layer in self.layers:
            h = layer(graph, h, pairs=pairs, biases=biases)
        return h


def _look_up(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(1, index.expand(len(table), -1))  # [heads, pairs]


def shortest_paths(group: Graph, labels: Tensor, far: int, steps: int) -> Tensor:
    """A row for each pair (i, j) in graphs of one size: the distance from j to i, then the label
    of each edge on the way back from i, or 0. Among equal paths, lower edge numbers win."""
    nodes = group.num_nodes
    n = int(group.sizes[0])
    step = sparse_matrix(group.dst, group.src, torch.ones(group.num_edges), (nodes, nodes))
    reached = torch.eye(n).repeat(group.num_graphs, 1)  # [nodes, n]
    distance = 1 - reached
    for _ in range(far - 1):
        reached = reached.add_(step @ reached).clamp_(max=1)
        distance += 1 - reached
    columns = [distance.to(labels.dtype)]
    if steps:
        none = group.num_edges
        there = distance[group.src]
        here = distance[group.dst]
        edge = torch.arange(none)[:, None].where((there + 1 == here) & (here < far), none)
        edge = torch.full((nodes, n), none).scatter_reduce_(
            0, group.dst[:, None].expand(-1, n), edge, "amin"
        )
        columns.append(nn.functional.pad(labels, (0, 1))[edge])
        before = nn.functional.pad(group.src, (0, 1))[edge]  # the next node on the way back
        for _ in range(steps - 1):
            columns.append(columns[-1].gather(0, before) * (edge < none))
    return torch.stack(columns, -1).flatten(0, 1)
