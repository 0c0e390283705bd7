"""A stand-in for `dgl.graph`."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from gtutor.core.counts import Indices


@dataclass(frozen=True, eq=False, repr=False)
class DGLGraph:
    _src: Tensor
    _dst: Tensor
    _num_nodes: int
    ndata: dict[str, Tensor] = field(default_factory=dict)
    edata: dict[str, Tensor] = field(default_factory=dict)
    is_homogeneous = True

    def __repr__(self) -> str:
        return f"Graph(num_nodes={self.num_nodes()}, num_edges={self.num_edges()})"

    def edges(self) -> tuple[Tensor, Tensor]:
        return self._src, self._dst

    def num_nodes(self) -> int:
        return self._num_nodes

    def num_edges(self) -> int:
        return len(self._src)

    def batch_num_nodes(self) -> Tensor:
        return torch.tensor([self._num_nodes])

    def in_degrees(self) -> Tensor:
        return self._dst.bincount(minlength=self._num_nodes)

    def out_degrees(self) -> Tensor:
        return self._src.bincount(minlength=self._num_nodes)


def graph(data: tuple[Indices, Indices], *, num_nodes: int | None = None) -> DGLGraph:
    """A directed graph from `(src, dst)`."""
    src, dst = (torch.as_tensor(nodes, dtype=torch.long) for nodes in data)
    if src.shape != dst.shape:
        raise ValueError(f"src has {len(src)} entries and dst has {len(dst)}; they must be equal.")
    return DGLGraph(src, dst, checked_size(torch.cat([src, dst]), num_nodes))


def checked_size(indices: Tensor, size: int | None) -> int:
    """`size`, or the smallest that would do, once every index is known to lie below it."""
    if size is None:
        size = int(indices.max()) + 1 if len(indices) else 0
    outside = indices[(indices < 0) | (indices >= size)]
    if len(outside):
        raise ValueError(f"There is no node {int(outside[0])}: there are {size}, numbered from 0.")
    return size


def missing(module: str, name: str, known: list[str]) -> AttributeError:
    return AttributeError(
        f"gtutor's stand-in for DGL has no {module}.{name}; it has {', '.join(known)}. "
        f"For the rest, install real DGL from environment.yml."
    )
