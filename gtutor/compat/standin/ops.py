"""A stand-in for `dgl.ops`. In a name, u is an edge's source, v its destination and e the edge."""

from typing import NoReturn

from torch import Tensor

from gtutor.compat.standin.graphs import DGLGraph, missing
from gtutor.core.segments import segment_softmax, segment_sum

__all__ = [
    "copy_e_sum",
    "copy_u",
    "copy_u_sum",
    "copy_v",
    "e_div_v",
    "e_dot_v",
    "edge_softmax",
    "u_add_v",
    "u_dot_e",
    "u_dot_v",
    "u_mul_e_sum",
    "u_sub_v",
]


def __getattr__(name: str) -> NoReturn:
    raise missing("dgl.ops", name, __all__)


def copy_u(g: DGLGraph, x: Tensor) -> Tensor:
    return _rows(x, g.num_nodes(), "node").index_select(0, g.edges()[0])


def copy_v(g: DGLGraph, x: Tensor) -> Tensor:
    return _rows(x, g.num_nodes(), "node").index_select(0, g.edges()[1])


def u_add_v(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return Tensor.add(*_aligned(copy_u(g, x), copy_v(g, y)))


def u_sub_v(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return Tensor.sub(*_aligned(copy_u(g, x), copy_v(g, y)))


def e_div_v(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return Tensor.div(*_aligned(_on_edges(g, x), copy_v(g, y)))


def u_dot_v(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return _dot(copy_u(g, x), copy_v(g, y))


def u_dot_e(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return _dot(copy_u(g, x), _on_edges(g, y))


def e_dot_v(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return _dot(_on_edges(g, x), copy_v(g, y))


def edge_softmax(graph: DGLGraph, logits: Tensor, *, norm_by: str = "dst") -> Tensor:
    if norm_by not in ("src", "dst"):
        raise ValueError(f"norm_by must be 'src' or 'dst', not {norm_by!r}.")
    src, dst = graph.edges()
    group = dst if norm_by == "dst" else src
    return segment_softmax(_on_edges(graph, logits), group, graph.num_nodes())


def copy_e_sum(g: DGLGraph, x: Tensor) -> Tensor:
    return segment_sum(_on_edges(g, x), g.edges()[1], g.num_nodes())


def copy_u_sum(g: DGLGraph, x: Tensor) -> Tensor:
    return copy_e_sum(g, copy_u(g, x))


def u_mul_e_sum(g: DGLGraph, x: Tensor, y: Tensor) -> Tensor:
    return copy_e_sum(g, Tensor.mul(*_aligned(copy_u(g, x), _on_edges(g, y))))


def _dot(x: Tensor, y: Tensor) -> Tensor:
    product = Tensor.mul(*_aligned(x, y))
    return product if product.dim() == 1 else product.sum(-1, keepdim=True)


def _aligned(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """DGL broadcasts the axes after the first, so [edges] times [edges, dim] works."""
    while x.dim() < y.dim():
        x = x.unsqueeze(1)
    while y.dim() < x.dim():
        y = y.unsqueeze(1)
    return x, y


def _on_edges(g: DGLGraph, x: Tensor) -> Tensor:
    return _rows(x, g.num_edges(), "edge")


def _rows(x: Tensor, count: int, what: str) -> Tensor:
    if len(x) != count:
        raise ValueError(f"Expected one row for each {what}, {count} in all, but got {len(x)}.")
    return x
