"""Bring a raw graph's features into the one form that every model reads."""

import warnings

import torch
from torch import Tensor

from gtutor.graph import Graph
from gtutor.ops.checks import working_dtype
from gtutor.task import Features


def conform(graph: Graph, features: Features) -> Graph:
    """Features as [rows, columns]: categories as int64, and numbers standardised."""
    nodes = graph.node_features
    if features.real_columns:
        nodes = _numbers(
            "node", nodes, features.real_columns, features.node_mean, features.node_std
        )
    else:
        nodes = _categories(nodes, features.node_sizes, graph.num_nodes, graph.src.device)

    edges = graph.edge_features
    if (
        edges is not None
        and edges.is_floating_point()
        and len(edges)
        and features.edge_sizes == (1,)
    ):
        warnings.warn(
            "This model was built for edges with no features, so it ignores these.", stacklevel=3
        )
        edges = None
    if edges is None and not graph.num_edges:  # with no edge, there is nothing to describe
        columns = features.real_edge_columns or len(features.edge_sizes)
        edges = graph.src.new_zeros(0, columns)
    if not features.real_edge_columns:
        edges = _categories(edges, features.edge_sizes, graph.num_edges, graph.src.device)
    elif edges is not None:  # a model that reads them will say that they are missing
        columns = features.real_edge_columns
        edges = _numbers("edge", edges, columns, features.edge_mean, features.edge_std)

    if nodes is graph.node_features and edges is graph.edge_features:
        return graph
    return graph.replace(node_features=nodes, edge_features=edges)


def _categories(
    values: Tensor | None, sizes: tuple[int, ...], rows: int, device: torch.device
) -> Tensor | None:
    """The embedding that reads them checks their range."""
    if values is None:
        return torch.zeros(rows, 1, dtype=torch.long, device=device) if sizes == (1,) else None
    if values.dim() == 1:
        values = values[:, None]
    return values if values.is_floating_point() and rows else values.long()


def _numbers(
    what: str, values: Tensor | None, columns: int, mean: tuple[float, ...], std: tuple[float, ...]
) -> Tensor:
    if values is not None and values.dim() == 1:
        values = values[:, None]
    if values is None or values.shape[1:] != (columns,):
        got = "none" if values is None else f"shape {list(values.shape)}"
        raise ValueError(f"Expected {what} features with {columns} columns, but got {got}.")
    if not values.isfinite().all():
        raise ValueError(f"Some {what} features are NaN or infinite. Fill them in.")
    if not mean:
        return values if values.is_floating_point() else values.float()
    # float32 cannot tell successive Unix times apart, so wider numbers are shifted as they are.
    values = values.to(working_dtype(values)) if values.is_floating_point() else values.double()
    return ((values - values.new_tensor(mean)) / values.new_tensor(std)).float()
