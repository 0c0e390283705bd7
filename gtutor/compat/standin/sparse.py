"""A stand-in for `dgl.sparse`. The row is the query, and heads come last: [nodes, dim, heads]."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NoReturn

import torch
from torch import Tensor

from gtutor.compat.standin.graphs import checked_size, missing
from gtutor.core.segments import segment_softmax, segment_sum

__all__ = ["SparseMatrix", "bsddmm", "bspmm", "sddmm", "softmax", "spmatrix", "spmm", "val_like"]


def __getattr__(name: str) -> NoReturn:
    raise missing("dgl.sparse", name, __all__)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """Entry (row[e], col[e]) holds val[e], a number or a vector; nothing else is stored."""

    row: Tensor
    col: Tensor
    val: Tensor
    shape: tuple[int, int]

    @property
    def nnz(self) -> int:
        return len(self.row)

    @property
    def T(self) -> SparseMatrix:
        return SparseMatrix(self.col, self.row, self.val, (self.shape[1], self.shape[0]))

    def indices(self) -> Tensor:
        return torch.stack([self.row, self.col])

    def to_dense(self) -> Tensor:
        """As in DGL, an entry that is stored twice is not summed."""
        dense = self.val.new_zeros(*self.shape, *self.val.shape[1:])
        return dense.index_put((self.row, self.col), self.val)

    def softmax(self, dim: int = 1) -> SparseMatrix:
        return softmax(self, dim)

    def __mul__(self, number: float) -> SparseMatrix:
        return val_like(self, self.val * number)

    __rmul__ = __mul__

    def __truediv__(self, number: float) -> SparseMatrix:
        return val_like(self, self.val / number)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return spmm(self, dense)


def spmatrix(
    indices: Tensor, val: Tensor | None = None, shape: tuple[int, int] | None = None
) -> SparseMatrix:
    row, col = indices
    rows, cols = shape or (None, None)
    ones = torch.ones(len(row), device=row.device)
    matrix = SparseMatrix(row, col, ones, (checked_size(row, rows), checked_size(col, cols)))
    return matrix if val is None else val_like(matrix, val)


def val_like(mat: SparseMatrix, val: Tensor) -> SparseMatrix:
    if len(val) != mat.nnz:
        raise ValueError(f"Expected one value for each of {mat.nnz} entries, but got {len(val)}.")
    return replace(mat, val=val)


def sddmm(A: SparseMatrix, X1: Tensor, X2: Tensor) -> SparseMatrix:
    """X1 @ X2 at the stored entries of A, times A's values."""
    if X1.dim() < 2 or X1.shape[0] != A.shape[0] or X2.shape[:2] != (X1.shape[1], A.shape[1]):
        raise ValueError(
            f"SDDMM at a {list(A.shape)} matrix takes [{A.shape[0]}, dim] and [dim, {A.shape[1]}], "
            f"with any heads last, but got {list(X1.shape)} and {list(X2.shape)}."
        )
    products = (X1.index_select(0, A.row) * X2.transpose(0, 1).index_select(0, A.col)).sum(1)
    return val_like(A, products * (A.val if A.val.dim() == products.dim() else A.val[:, None]))


def softmax(input: SparseMatrix, dim: int = 1) -> SparseMatrix:
    """A softmax over the stored entries of each row (dim=1) or column (dim=0)."""
    group = input.row if dim == 1 else input.col
    return val_like(input, segment_softmax(input.val, group, input.shape[1 - dim]))


def spmm(A: SparseMatrix, X: Tensor) -> Tensor:
    """A @ X."""
    if len(X) != A.shape[1]:
        raise ValueError(f"Cannot multiply a {list(A.shape)} matrix by {list(X.shape)}.")
    weights = A.val if X.dim() == 1 else A.val.unsqueeze(1)
    return segment_sum(weights * X.index_select(0, A.col), A.row, A.shape[0])


# The batched forms differ only by a last axis for the heads, which the code above carries along.
bsddmm = sddmm
bspmm = spmm
