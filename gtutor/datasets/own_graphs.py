"""Someone's own graphs and labels, as a Dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from gtutor.chemistry import ATOM_SIZES, BOND_SIZES
from gtutor.core.counts import Indices
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.splits import balanced_split, given_split
from gtutor.datasets.targets import as_table, read_targets
from gtutor.datasets.values import MANY_COLUMNS, mean_and_std
from gtutor.graph import Graph, batch
from gtutor.task import OWN_FEATURISER, Features, Kind

MAX_CATEGORIES = 1_000  # in one column; a node's row of 0s and 1s has an entry for each


def from_graphs(
    graphs: Graph | Iterable[Graph],
    labels: Tensor | ArrayLike,
    *,
    split: Mapping[str, Indices] | None = None,
    kind: Kind | None = None,
) -> Dataset:
    """A data set of your own graphs. With a label for each node, it is a node task.

    Integer features are categories, and float ones are numbers, which a model standardises by the
    training part. Nodes and edges may also have none. Edges are taken as they are, one way each.
    `.notes` says what was guessed.

    Args:
        graphs: a list of Graphs, or one Graph, which may be a batch.
        labels: an entry or a row for each graph, or for each node. None or NaN is a gap.
        split: "train", "valid" and "test" to numbers or masks. By default it is 70 / 15 / 15.
        kind: "binary", "multiclass" or "regression". By default 0 and 1 are yes and no, text and
            small whole numbers are classes, and floats are amounts.

    >>> paths = [Graph(range(n - 1), range(1, n), n) for n in range(2, 22)]
    >>> from_graphs(paths, [g.num_nodes > 10 for g in paths])
    Dataset('your graphs', graphs=20, train=14, valid=3, test=3)
    """
    graph = _joined(graphs)
    table = _label_table(graph, labels)
    level: Literal["graph", "node"] = "graph" if len(table) == graph.num_graphs else "node"
    values, task, notes = read_targets(table, level, kind)
    parts = balanced_split(values, task) if split is None else given_split(split, len(table), level)

    # A node task shows the model all the nodes in any case. A graph task shows only some graphs.
    seen = graph if level == "node" else graph.select(parts["train"])
    features = features_of(graph, seen)
    x = graph.node_features
    if (
        level == "node"
        and x is not None
        and features.real_columns
        and are_words(x, len(parts["train"]))
    ):
        features = replace(features, words=True, node_mean=(), node_std=())
        notes += ("The nodes' features are many and mostly 0, so they are taken as words.",)
    if graph.coordinates is not None:
        notes += (
            "No built-in model reads the coordinates. docs/own-model.md shows one that does.",
        )
    return Dataset("your graphs", graph, values, parts, features, task, notes=notes)


def are_words(x: Tensor, labels: int) -> bool:
    """Whether these numbers are many, beside so many labels, and mostly 0."""
    many = x.shape[1] > max(MANY_COLUMNS, labels)
    return many and bool(x.min() >= 0) and bool((x > 0).float().mean() < 0.1)


def _joined(graphs: Graph | Iterable[Graph]) -> Graph:
    listed = [graphs] if isinstance(graphs, Graph) else list(graphs)
    if not listed or not all(isinstance(graph, Graph) for graph in listed):
        raise ValueError(
            "from_graphs takes gtutor Graphs. Convert others with Graph.from_networkx, "
            "Graph.from_smiles or Graph.from_dgl, or give PyG's to from_pyg."
        )
    if any(graph.positions is not None for graph in listed):
        raise ValueError(
            "A model adds the positions itself. Give places in space as `coordinates`, and join an "
            "encoding of your own to the node_features."
        )
    # A graph with no edge may have any edge features, or none, so it takes after the others.
    described = [g.edge_features for g in listed if g.num_edges and g.edge_features is not None]
    none = described[0][:0] if described else None
    listed = [g if g.num_edges else g.replace(edge_features=none) for g in listed]
    for name in ("node_features", "edge_features"):
        given = [getattr(graph, name) for graph in listed]
        if len({x.is_floating_point() for x in given if x is not None}) > 1:
            raise ValueError(f"Some {name} are integers and some are floats. Give all one dtype.")
    graph = batch(listed).to("cpu")
    return graph.replace(
        node_features=_columns("node_features", graph.node_features),
        edge_features=_columns("edge_features", graph.edge_features),
    )


def _columns(name: str, values: Tensor | None) -> Tensor | None:
    if values is None or values.shape[1:] == (0,):
        return None
    if values.dim() > 2:
        raise ValueError(f"{name} must be [rows, columns], not {list(values.shape)}. Flatten them.")
    values = values.detach() if values.dim() == 2 else values.detach()[:, None]
    if values.is_floating_point():
        if not values.isfinite().all():
            row = int((~values.isfinite()).nonzero()[0, 0])
            raise ValueError(f"Row {row} of all the {name} is NaN or infinite. Fill it in.")
        return values
    values = values.long()
    if ((values < 0) | (values >= MAX_CATEGORIES)).any():
        raise ValueError(
            f"Integer {name} are categories, from 0 to {MAX_CATEGORIES - 1}, but these run from "
            f"{int(values.min())} to {int(values.max())}. If they are amounts, make them floats."
        )
    return values


def _label_table(graph: Graph, labels: Tensor | ArrayLike) -> np.ndarray:
    if isinstance(labels, list | tuple) and _one_list_for_each_graph(graph, labels):
        return np.concatenate([as_table(each) for each in labels])
    table = as_table(labels)
    if len(table) not in (graph.num_graphs, graph.num_nodes):
        raise ValueError(
            f"There are {len(table):,} labels. Give one for each of the {graph.num_graphs:,} "
            f"graphs, or for each of their {graph.num_nodes:,} nodes."
        )
    return table


def _one_list_for_each_graph(graph: Graph, labels: list | tuple) -> bool:
    """Whether each entry has a label for each of its graph's nodes."""
    rows = [x for x in labels if isinstance(x, list | tuple) or getattr(x, "shape", ()) != ()]
    return [len(row) for row in rows] == graph.sizes.tolist() and bool((graph.sizes > 1).any())


def features_of(graph: Graph, seen: Graph) -> Features:
    """Numbers are standardised by the part of the graph that is `seen` in training."""
    node_sizes = _sizes(graph.node_features)
    edge_sizes = _sizes(graph.edge_features)
    if _within(node_sizes, ATOM_SIZES) and _within(edge_sizes, BOND_SIZES):
        # They may be molecules, so leave room for the atoms that this data happens to lack.
        node_sizes = ATOM_SIZES
        edge_sizes = BOND_SIZES
    node_mean, node_std = _scale(seen.node_features)
    edge_mean, edge_std = _scale(seen.edge_features)
    e = graph.edge_features
    return Features(
        OWN_FEATURISER,
        node_sizes,
        edge_sizes,
        real_columns=len(node_mean),
        real_edge_columns=len(edge_mean),
        weighted=len(edge_mean) == 1 and e is not None and bool((e >= 0).all()),
        node_mean=node_mean,
        node_std=node_std,
        edge_mean=edge_mean,
        edge_std=edge_std,
    )


def _sizes(values: Tensor | None) -> tuple[int, ...]:
    """How many categories each column has."""
    if values is None:
        return (1,)
    return () if values.is_floating_point() else tuple((values.amax(0) + 1).tolist())


def _within(sizes: tuple[int, ...], most: tuple[int, ...]) -> bool:
    return len(sizes) == len(most) and all(a <= b for a, b in zip(sizes, most, strict=True))


def _scale(values: Tensor | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Each column's mean and spread, if they are numbers."""
    if values is None or not values.is_floating_point():
        return (), ()
    mean, std = mean_and_std(values)
    flags = ((values == 0) | (values == 1)).all(0)  # standardised, a rare 1 would be huge
    mean = torch.where(flags, 0.0, mean)
    std = torch.where(flags, 1.0, std)
    return tuple(mean.tolist()), tuple(std.tolist())
