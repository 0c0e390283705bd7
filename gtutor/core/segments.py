"""Sums and softmaxes over groups of rows, where `group[r]` says which group row r is in.

Group the edges by destination and these are the heart of sparse attention. Group the nodes by
graph and they are pooling.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


def segment_sum(rows: Tensor, group: Tensor, num_groups: int) -> Tensor:
    """The sum of each group's rows; zeros for an empty group."""
    return rows.new_zeros(num_groups, *rows.shape[1:]).index_add(0, group, rows)


def segment_max(rows: Tensor, group: Tensor, num_groups: int) -> Tensor:
    """The largest of each group's rows, column by column; zeros for an empty group."""
    index = group.view(-1, *[1] * (rows.dim() - 1)).expand_as(rows)
    start = rows.new_full((num_groups, *rows.shape[1:]), -torch.inf)
    largest = start.scatter_reduce(0, index, rows, "amax")
    return largest.masked_fill(largest == -torch.inf, 0.0)


def segment_softmax(rows: Tensor, group: Tensor, num_groups: int) -> Tensor:
    """A softmax over each group's rows; zeros for a group whose rows are all minus infinity."""
    # Each group is shifted by its own maximum: one shift for all would underflow the small ones.
    shift = segment_max(rows.detach(), group, num_groups)
    exp = (rows - shift.index_select(0, group)).exp()
    total = segment_sum(exp, group, num_groups)
    return exp / total.masked_fill(total == 0, 1.0).index_select(0, group)


def sparse_matrix(rows: Tensor, columns: Tensor, values: Tensor, shape: Sequence[int]) -> Tensor:
    """For `matrix @ h`, a weighted `segment_sum` of h's rows that makes no copy for each entry."""
    places = torch.stack([rows, columns])
    return torch.sparse_coo_tensor(
        places, values, tuple(shape), device=values.device, check_invariants=True
    )


def sparse_product(matrix: Tensor, h: Tensor) -> Tensor:
    """`matrix @ h` in the matrix's precision, since sparse products have no half precision."""
    with torch.autocast(h.device.type, enabled=False):
        return (matrix @ h.to(matrix.dtype)).to(h.dtype)


def starts(counts: Tensor) -> Tensor:
    """Where each run starts when runs of these lengths are laid end to end."""
    return counts.cumsum(0) - counts


def runs(counts: Tensor, chosen: Tensor) -> Tensor:
    """The places of the chosen runs: counts [2, 1, 3] and chosen [2, 0] give 3, 4, 5, 0, 1."""
    lengths = counts[chosen]
    jump = (starts(counts)[chosen] - starts(lengths)).repeat_interleave(lengths)
    return torch.arange(len(jump), device=counts.device) + jump
