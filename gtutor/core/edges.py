"""A graph's edges as they were when they were checked, and what is computed once from them."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class CheckedEdges:
    """Copies that nobody edits. A kernel does not check a node's number, so it reads these."""

    src: Tensor
    dst: Tensor
    sizes: Tensor

    def equal(self, src: Tensor, dst: Tensor, sizes: Tensor) -> bool:
        return self.src.equal(src) and self.dst.equal(dst) and self.sizes.equal(sizes)

    @cached_property
    def graph_id(self) -> Tensor:
        return torch.repeat_interleave(self.sizes)

    @cached_property
    def by_graph(self) -> tuple[Tensor, Tensor]:
        # A graph that only holds a row for each pair has no edges, and millions of nodes.
        owner = self.graph_id[self.dst] if len(self.dst) else self.dst  # [edges]
        return owner.argsort(stable=True), owner.bincount(minlength=len(self.sizes))


def may_be_edited(tensor: Tensor) -> bool:
    """torch counts a tensor's edits, unless it was made in inference mode."""
    return tensor.is_inference() or tensor._version > 0
