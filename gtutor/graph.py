"""Graphs as edge lists, and batches of them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from gtutor import chemistry
from gtutor.compat.detect import require_dgl
from gtutor.core.counts import Indices, as_count, as_indices
from gtutor.core.edges import CheckedEdges, may_be_edited
from gtutor.core.segments import runs, starts

if TYPE_CHECKING:
    import dgl
    import networkx
    import torch_geometric.data as pyg

__all__ = ["Graph", "batch"]


@dataclass(frozen=True, eq=False, init=False)
class Graph:
    """A directed graph, or several side by side. Edge e runs from `src[e]` to `dst[e]`.

    In attention the destination is the query. A graph is never changed and its edges are never
    reordered: methods return a new one. A single graph is a batch of one. The arguments are the
    fields below, and `src`, `dst` and `sizes` may be lists.

    >>> path = Graph([0, 1], [1, 2], 3, node_features=torch.eye(3))  # 0 -> 1 -> 2
    >>> path
    Graph(nodes=3, edges=2)
    >>> path.node_features[path.src]  # what each edge's sender has
    tensor([[1., 0., 0.],
            [0., 1., 0.]])
    """

    src: Tensor  #: [edges], the node that each edge leaves, numbered from 0
    dst: Tensor  #: [edges], the node that each edge enters
    num_nodes: int  #: the number of nodes in all the graphs, including those with no edge
    node_features: Tensor | None  #: [nodes, ...], integers for categories or floats for numbers
    edge_features: Tensor | None  #: [edges, ...], integers for categories or floats for numbers
    positions: Tensor | None  #: [nodes, ...], a positional encoding, which `Network.prepare` sets
    coordinates: Tensor | None  #: [nodes, dims], places in space, which nothing rescales
    sizes: Tensor  #: [graphs], the number of nodes in each. By default there is one graph
    #: What `Network.prepare` found that has no row per node or edge, such as subgraphs. It is a
    #: second batch, with one graph for each of ours, so the two are selected and moved together.
    derived: Graph | None
    if TYPE_CHECKING:
        _checked: CheckedEdges  # no field, so that `replace` makes it anew

    def __init__(
        self,
        src: Indices,
        dst: Indices,
        num_nodes: int,
        *,
        node_features: Tensor | None = None,
        edge_features: Tensor | None = None,
        positions: Tensor | None = None,
        coordinates: Tensor | None = None,
        sizes: Indices | None = None,
        derived: Graph | None = None,
    ) -> None:
        num_nodes = as_count("num_nodes", num_nodes)
        src = as_indices("src", src, below=num_nodes)
        dst = as_indices("dst", dst, below=num_nodes).to(src.device)
        if len(src) != len(dst):
            raise ValueError(
                f"src has {len(src)} entries and dst has {len(dst)}. Give one of each per edge."
            )
        sizes = as_indices("sizes", [num_nodes] if sizes is None else sizes).to(src.device)
        if int(sizes.sum()) != num_nodes or (sizes < 0).any():
            raise ValueError(f"sizes must be counts that add up to num_nodes = {num_nodes}.")
        if derived is not None and getattr(derived, "num_graphs", None) != len(sizes):
            raise ValueError(f"derived must be a batch of {len(sizes)} graphs, as this is.")
        self.__dict__.update(
            src=src,
            dst=dst,
            num_nodes=num_nodes,
            node_features=_one_row_each("node_features", node_features, num_nodes, "node"),
            edge_features=_one_row_each("edge_features", edge_features, len(src), "edge"),
            positions=_one_row_each("positions", positions, num_nodes, "node"),
            coordinates=_one_row_each("coordinates", coordinates, num_nodes, "node"),
            sizes=sizes,
            derived=derived,
            _checked=CheckedEdges(src.clone(), dst.clone(), sizes.clone()),
        )
        if len(sizes) > 1 and len(src):
            crossing = self.graph_id[src] != self.graph_id[dst]
            if crossing.any():
                e = int(crossing.nonzero()[0])
                raise ValueError(
                    f"Edge {int(src[e])} -> {int(dst[e])} joins two graphs of a batch. Check sizes."
                )

    def __repr__(self) -> str:
        graphs = "" if self.num_graphs == 1 else f"graphs={self.num_graphs}, "
        return f"Graph({graphs}nodes={self.num_nodes}, edges={self.num_edges})"

    @property
    def num_edges(self) -> int:
        """The number of directed edges. A molecule's bond counts twice."""
        return len(self.src)

    @property
    def num_graphs(self) -> int:
        """The number of graphs in the batch."""
        return len(self.sizes)

    @property
    def graph_id(self) -> Tensor:
        """[nodes], which graph of the batch each node is in."""
        return self._checked.graph_id

    @classmethod
    def from_smiles(cls, text: str) -> Graph:
        """The molecule with the SMILES `text`.

        It has a node for each atom but hydrogen, as written, and two edges for each bond. The
        features are ogb's, except that chirality is R or S, whatever the spelling. They are
        [nodes, 9] and [edges, 3] category numbers.

        >>> Graph.from_smiles("CCO")  # ethanol
        Graph(nodes=3, edges=4)
        """
        smiles = chemistry.ordinary(text)
        return from_arrays(chemistry.featurise([chemistry.parse(smiles)], [smiles]), cls)

    @classmethod
    def from_networkx(cls, g: networkx.Graph, weight: str | None = "weight") -> Graph:
        """The graph `g`, with its nodes numbered in its own order.

        An undirected edge becomes two, and a self-loop one. If any edge has the attribute that
        `weight` names, that is the edges' feature [edges, 1]. The others weigh 1.

        >>> Graph.from_networkx(networkx.cycle_graph(3))
        Graph(nodes=3, edges=6)
        """
        if not hasattr(g, "is_directed"):
            raise ValueError(f"Expected a networkx graph, not {type(g).__name__}.")
        number = {node: i for i, node in enumerate(g)}
        edges = []
        for u, v, about in g.edges(data=True):
            edges.append((number[u], number[v], about))
            if not g.is_directed() and u != v:
                edges.append((number[v], number[u], about))
        weights = None
        if any(weight in about for _, _, about in edges):
            try:
                weights = torch.tensor([[float(about.get(weight, 1))] for _, _, about in edges])
            except (TypeError, ValueError):
                raise ValueError(f"Each edge's {weight!r} must be a number.") from None
        src, dst = [u for u, _, _ in edges], [v for _, v, _ in edges]
        return cls(src, dst, len(number), edge_features=weights)

    @classmethod
    def from_dgl(cls, g: dgl.DGLGraph) -> Graph:
        """The edges, the batch sizes and the features named "feat" of the DGL graph `g`."""
        if not getattr(g, "is_homogeneous", False):
            raise ValueError(
                f"Expected a DGL graph with one type of node and edge, not this {type(g).__name__}."
            )
        src, dst = g.edges()
        return cls(
            src,
            dst,
            g.num_nodes(),
            node_features=g.ndata.get("feat"),
            edge_features=g.edata.get("feat"),
            sizes=g.batch_num_nodes(),
        )

    def to_dgl(self) -> dgl.DGLGraph:
        """The same graph in real DGL, with its features under "feat".

        DGL wants the edges of a batch graph by graph. If ours are not, as after `add_self_loops`,
        they are regrouped, and `edata[dgl.EID]` has their numbers in this graph.
        """
        real_dgl = require_dgl("Graph.to_dgl()")
        edges = checked_edges(self)
        order, counts = edges_by_graph(self)
        g = real_dgl.graph((edges.src[order], edges.dst[order]), num_nodes=self.num_nodes)
        if self.node_features is not None:
            g.ndata["feat"] = self.node_features
        if self.edge_features is not None:
            g.edata["feat"] = self.edge_features[order]
        if (order.diff() < 0).any():
            g.edata[real_dgl.EID] = order.clone()
        g.set_batch_num_nodes(self.sizes.clone())
        g.set_batch_num_edges(counts.clone())
        return g

    @classmethod
    def from_pyg(cls, data: pyg.Data) -> Graph:
        """The edges of `data`, a PyG `Data` or `Batch`, with `x` and `edge_attr` as the features.

        `edge_weight` is the last of the edges' features, and `pos` gives the coordinates.
        """
        if not hasattr(data, "is_node_attr") or hasattr(data, "edge_types"):
            raise ValueError(
                f"Expected a PyG Data or Batch with one type of node and edge, not this "
                f"{type(data).__name__}. For a list or a data set, use gtutor.datasets.from_pyg."
            )
        is_matrix = getattr(data.edge_index, "layout", None) != torch.strided
        if is_matrix and any(name in data for name in ("edge_index", "adj_t", "adj")):
            raise ValueError(
                "This Data has its edges in a sparse matrix. Give it an edge_index of [2, edges]."
            )
        src, dst = ([], []) if data.edge_index is None else data.edge_index
        sizes = None
        if "ptr" in data:
            sizes = data.ptr.diff()
        elif data.batch is not None:
            if (data.batch.diff() < 0).any():
                raise ValueError("The nodes of a batch must come graph by graph. Sort them.")
            sizes = data.batch.bincount()
        x = None if data.x is None else data.x.to_dense()
        nodes = data.num_nodes or 0
        e = data.edge_attr
        if data.edge_weight is not None:
            if e is not None and not e.is_floating_point():
                raise ValueError(
                    "Beside an edge_weight, edge_attr must be floats, such as one-hot."
                )
            e = torch.column_stack([*([] if e is None else [e]), data.edge_weight.float()])
        features = {"node_features": x, "edge_features": e, "coordinates": data.pos}
        return cls(src, dst, nodes, sizes=sizes, **features)

    def to_pyg(self) -> pyg.Data:
        """A PyG `Data`. Several graphs give a `Batch`, whose edges come graph by graph."""
        try:
            from torch_geometric.data import Batch, Data
        except ImportError:
            raise ValueError("Graph.to_pyg() needs PyG: pip install torch_geometric") from None
        edges = checked_edges(self)
        order, counts = edges_by_graph(self)
        ends = torch.stack([edges.src, edges.dst])
        parts = []
        first = 0
        for size, own in zip(self.sizes.tolist(), order.split(counts.tolist()), strict=True):
            part = Data(edge_index=ends[:, own] - first, num_nodes=size)
            if self.node_features is not None:
                part.x = self.node_features[first : first + size]
            if self.edge_features is not None:
                part.edge_attr = self.edge_features[own]
            if self.coordinates is not None:
                part.pos = self.coordinates[first : first + size]
            parts.append(part)
            first += size
        return parts[0] if len(parts) == 1 else Batch.from_data_list(parts)

    def adjacency(self) -> Tensor:
        """[nodes, nodes]: entry (i, j) counts the edges j -> i, so that a row is a query.

        >>> Graph([0], [1], 2).adjacency()  # node 1 hears node 0
        tensor([[0., 0.],
                [1., 0.]])
        """
        matrix = torch.zeros(self.num_nodes, self.num_nodes, device=self.src.device)
        ones = matrix.new_ones(self.num_edges)
        return matrix.index_put((self.dst, self.src), ones, accumulate=True)

    def replace(self, **changes: Any) -> Graph:
        """A copy with `changes` to some of the constructor's arguments.

        >>> path = Graph([0, 1], [1, 2], 3)
        >>> path.replace(src=path.dst, dst=path.src).dst  # every edge reversed
        tensor([0, 1])
        """
        return replace(self, **changes)

    def add_self_loops(self) -> Graph:
        """A copy with one more edge i -> i for each node, after the others, with features of 0.

        >>> looped = Graph([0], [1], 2).add_self_loops()
        >>> looped.src, looped.dst
        (tensor([0, 0, 1]), tensor([1, 0, 1]))
        """
        nodes = torch.arange(self.num_nodes, device=self.src.device)
        features = self.edge_features
        if features is not None:
            features = torch.cat([features, features.new_zeros(len(nodes), *features.shape[1:])])
        src = torch.cat([self.src, nodes])
        dst = torch.cat([self.dst, nodes])
        return self.replace(src=src, dst=dst, edge_features=features)

    def select(self, indices: Indices) -> Graph:
        """The batch of the graphs whose numbers are `indices`, in that order.

        >>> batch([Graph([], [], n) for n in (5, 6, 7)]).select([2, 0]).sizes
        tensor([7, 5])
        """
        chosen = as_indices("indices", indices, below=self.num_graphs, what="graph")
        chosen = chosen.to(self.src.device)
        edge_order, edge_counts = edges_by_graph(self)
        sizes = self.sizes[chosen]
        nodes = runs(self.sizes, chosen)
        edges = edge_order[runs(edge_counts, chosen)]
        shift = starts(sizes) - starts(self.sizes)[chosen]  # how far each graph's nodes move
        shift = shift.repeat_interleave(edge_counts[chosen])

        def pick(rows: Tensor | None, ids: Tensor) -> Tensor | None:
            return None if rows is None else rows.index_select(0, ids.to(rows.device))

        return Graph(
            self.src.index_select(0, edges) + shift,
            self.dst.index_select(0, edges) + shift,
            len(nodes),
            node_features=pick(self.node_features, nodes),
            edge_features=pick(self.edge_features, edges),
            positions=pick(self.positions, nodes),
            coordinates=pick(self.coordinates, nodes),
            sizes=sizes,
            derived=None if self.derived is None else self.derived.select(chosen),
        )

    def to(self, device: torch.device | str) -> Graph:
        """The same graph with all its tensors on `device`, such as "cuda"."""
        names = [field.name for field in fields(self) if field.name != "num_nodes"]
        tensors = {name: t for name in names if (t := getattr(self, name)) is not None}
        moved = {name: t.to(device) for name, t in tensors.items()}
        return self if all(moved[n] is tensors[n] for n in moved) else self.replace(**moved)


def from_arrays(arrays: chemistry.Arrays, cls: type[Graph] = Graph) -> Graph:
    """Molecules as a batch. Each bond is two edges, one after the other."""
    ends = torch.from_numpy(arrays.ends_among_all())  # [bonds, 2]
    return cls(
        ends.flatten(),
        ends.flip(1).flatten(),
        len(arrays.atoms),
        node_features=torch.from_numpy(arrays.atoms).long(),
        edge_features=torch.from_numpy(arrays.bonds).repeat_interleave(2, dim=0).long(),
        sizes=torch.tensor(arrays.sizes),
    )


def batch(graphs: Iterable[Graph]) -> Graph:
    """Put `graphs` side by side in one `Graph`, numbering each one's nodes after the last one's.

    All must have the same kinds of features. No edge joins two of them.

    >>> both = batch([Graph([0, 1], [1, 2], 3), Graph([0], [1], 2)])
    >>> both.src, both.dst  # the second graph's edge 0 -> 1 is now 3 -> 4
    (tensor([0, 1, 3]), tensor([1, 2, 4]))
    >>> both.graph_id
    tensor([0, 0, 0, 1, 1])
    """
    graphs = [] if isinstance(graphs, Graph) else list(graphs)
    if not graphs or not all(isinstance(graph, Graph) for graph in graphs):
        raise ValueError("batch takes a list of one or more Graph objects: batch([a, b]).")
    for graph in graphs:
        checked_edges(graph)
    offsets = starts(torch.tensor([graph.num_nodes for graph in graphs])).tolist()
    derived = [graph.derived for graph in graphs if graph.derived is not None]
    if 0 < len(derived) < len(graphs):
        raise ValueError("Only some of these graphs are prepared. Batch them first, then prepare.")
    return Graph(
        torch.cat([graph.src + offset for graph, offset in zip(graphs, offsets, strict=True)]),
        torch.cat([graph.dst + offset for graph, offset in zip(graphs, offsets, strict=True)]),
        sum(graph.num_nodes for graph in graphs),
        sizes=torch.cat([graph.sizes for graph in graphs]),
        derived=batch(derived) if derived else None,
        node_features=_joined("node_features", [graph.node_features for graph in graphs]),
        edge_features=_joined("edge_features", [graph.edge_features for graph in graphs]),
        positions=_joined("positions", [graph.positions for graph in graphs]),
        coordinates=_joined("coordinates", [graph.coordinates for graph in graphs]),
    )


def checked_edges(graph: Graph) -> CheckedEdges:
    """Nothing keeps a tensor from being edited in place. If one was, check the graph afresh."""
    if not graph._checked.equal(graph.src, graph.dst, graph.sizes):
        try:
            fresh = graph.replace()
        except ValueError as error:
            raise ValueError(
                f"This graph was edited in place, and is no longer valid: {error} To change a "
                f"graph, use graph.replace(src=..., dst=...)."
            ) from None
        object.__setattr__(graph, "_checked", fresh._checked)
    return graph._checked


def edges_by_graph(graph: Graph) -> tuple[Tensor, Tensor]:
    """The edge numbers grouped by graph, and how many each graph has."""
    # Each training step selects from a whole data set, whose edges are too many to compare.
    if any(map(may_be_edited, (graph.src, graph.dst, graph.sizes))):
        checked_edges(graph)
    return graph._checked.by_graph


def _one_row_each(name: str, rows: Tensor | None, count: int, what: str) -> Tensor | None:
    if rows is not None and (not isinstance(rows, Tensor) or rows.shape[:1] != (count,)):
        got = list(rows.shape) if isinstance(rows, Tensor) else type(rows).__name__
        raise ValueError(f"{name} must be a tensor with {count} rows, one per {what}. Got {got}.")
    return rows


def _joined(name: str, parts: list[Tensor | None]) -> Tensor | None:
    shapes = [None if part is None else list(part.shape[1:]) for part in parts]
    for i, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise ValueError(
                f"A row of {name} has shape {shapes[0]} in graph 0 and {shape} in graph {i}. "
                f"Give all the graphs of a batch the same kind, or none."
            )
    return None if shapes[0] is None else torch.cat([part for part in parts if part is not None])
