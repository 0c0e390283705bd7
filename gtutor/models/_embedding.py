"""From columns of categories to vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class FeatureEmbedding(nn.Module):
    """A learned vector for each category of each column, summed over the columns.

    This is ogb's AtomEncoder and BondEncoder, with the columns' tables stacked into one.
    """

    sizes: Tensor

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        tables = [nn.init.xavier_uniform_(torch.empty(size, width)) for size in sizes]
        self.weight = nn.Parameter(torch.cat(tables))  # [all categories, width]
        self.register_buffer("sizes", torch.tensor(sizes), persistent=False)

    def forward(self, features: Tensor | None) -> Tensor:
        """[rows, columns] of category numbers to [rows, width]."""
        if features is None or features.shape[1:] != self.sizes.shape:
            got = "none" if features is None else f"shape {list(features.shape)}"
            raise ValueError(
                f"Expected features with {len(self.sizes)} columns, but got {got}. "
                f"Graph.from_smiles makes a graph with a molecule's features."
            )
        if features.is_floating_point() or ((features < 0) | (features >= self.sizes)).any():
            raise ValueError(
                f"Features must be whole numbers from 0 to below {self.sizes.tolist()}, column by "
                f"column. Use the featuriser that the model was built for."
            )
        rows = features + (self.sizes.cumsum(0) - self.sizes)
        # One product with a matrix of 0s and 1s picks the rows and sums them.
        return self.weight.new_zeros(len(rows), len(self.weight)).scatter_(1, rows, 1) @ self.weight
