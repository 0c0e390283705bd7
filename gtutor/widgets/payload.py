"""Turn tensors and graphs into the JSON that a page draws from. js/numbers.js unpacks it."""

import base64
import math
from collections.abc import Mapping

import numpy as np
from torch import Tensor

from gtutor.graph import Graph
from gtutor.plots.canvas import Numbers, to_numpy
from gtutor.plots.layout import layout

Json = dict[str, object]
MAX_NODES = 300  # in one drawing
RADIUS = 0.33  # of a node, where an edge is 1 long


def plain(value: object) -> object:
    """Lists, dictionaries and numbers of 7 digits. JSON has no NaN or infinity: they get None."""
    if isinstance(value, Tensor | np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): plain(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(entry) for entry in value]
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def floats(values: Numbers) -> Json:
    """A large array, with every bit of float32."""
    array = to_numpy(values).astype("<f4")
    return {"shape": array.shape, "floats": base64.b64encode(array.tobytes()).decode()}


def levels(values: Numbers, *, floor: float | None = None) -> Json:
    """A large array at one byte an entry: 255 even steps, and one level for NaN.

    With `floor`, the steps are even in the logarithm, and smaller entries count as the floor.
    """
    array = to_numpy(values)
    if floor is not None:
        array = np.log(array.clip(min=floor))
    known = np.isfinite(array)
    low = float(array[known].min()) if known.any() else 0.0
    high = float(array[known].max()) if known.any() else 0.0
    steps = np.where(known, np.round(254 * (array - low) / (high - low or 1)), 255)
    encoded = base64.b64encode(steps.astype(np.uint8).tobytes()).decode()
    log = floor is not None
    return {"shape": array.shape, "levels": encoded, "low": low, "high": high, "log": log}


def drawing(graph: Graph) -> Json:
    """Where a graph's nodes go, so that none touches another, and the lines between them."""
    if not 0 < graph.num_nodes <= MAX_NODES:
        raise ValueError(
            f"A widget draws graphs of 1 to {MAX_NODES} nodes, and this one has "
            f"{graph.num_nodes:,}. Pass a smaller one, such as `graph.select([0])` of a batch."
        )
    places = layout(graph)
    xy = _spread_out(places.xy, 2.7 * RADIUS).round(3)
    return {"xy": xy, "symbols": places.symbols, "edges": places.bonds, "radius": RADIUS}


def atomic_numbers(molecule: Graph) -> tuple[Tensor, dict[str, float]]:
    """Each atom's number, and each element's. Carbon is always there, since a new node is one."""
    symbols = layout(molecule).symbols
    if molecule.node_features is None or not all(symbols):
        raise ValueError("This widget starts from a molecule. Make one with Graph.from_smiles.")
    numbers = molecule.node_features[:, 0] + 1.0
    return numbers, {"C": 6.0} | dict(zip(symbols, numbers.tolist(), strict=True))


def _surroundings(graph: Graph) -> list[tuple[str, ...]]:
    """For each atom: its element, and its neighbours' elements with the kinds of their bonds."""
    symbols = layout(graph).symbols
    kinds = [0] * graph.num_edges
    if graph.edge_features is not None:
        kinds = graph.edge_features[:, 0].tolist()
    around: list[list[str]] = [[] for _ in symbols]
    for src, dst, kind in zip(graph.src.tolist(), graph.dst.tolist(), kinds, strict=True):
        around[dst].append(f"{kind} {symbols[src]}")
    return [(symbol, *sorted(bonds)) for symbol, bonds in zip(symbols, around, strict=True)]


def side_by_side(graphs: Mapping[str, Graph]) -> list[Json]:
    """Each molecule's caption and drawing, and the atoms whose surroundings the others lack."""
    kinds = {caption: _surroundings(graph) for caption, graph in graphs.items()}
    shared = set.intersection(*map(set, kinds.values()))
    return [
        {
            "caption": caption,
            "drawing": drawing(graph) if graph.num_nodes <= MAX_NODES else None,
            "own": [atom for atom, kind in enumerate(kinds[caption]) if kind not in shared],
        }
        for caption, graph in graphs.items()
    ]


def _spread_out(xy: np.ndarray, least: float) -> np.ndarray:
    """Push apart the nodes that are nearer than `least`."""
    xy = xy + np.random.default_rng(0).normal(scale=1e-4, size=xy.shape)  # none may coincide
    while True:
        apart = xy[:, None] - xy  # [nodes, nodes, 2]
        gaps = np.linalg.norm(apart, axis=2) + least * np.eye(len(xy))
        if gaps.min() > 0.95 * least:
            return xy
        xy = xy + (apart * ((least - gaps).clip(min=0) / gaps)[:, :, None]).sum(axis=1) / 4
