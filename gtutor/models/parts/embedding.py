"""From a node's or an edge's features to a vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gtutor.core.segments import sparse_matrix, starts
from gtutor.task import Features


class FeatureEmbedding(nn.Module):
    """A learned vector for each category of each column, summed over the columns.

    `sizes` has the number of categories in each column, and `width` is the length of a vector. This
    is ogb's AtomEncoder and BondEncoder, with the columns' tables stacked into one.

    >>> FeatureEmbedding([5, 2], width=8)(torch.tensor([[4, 0], [1, 1], [1, 0]])).shape
    torch.Size([3, 8])
    """

    sizes: Tensor

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        tables = [nn.init.xavier_uniform_(torch.empty(size, width)) for size in sizes]
        self.weight = nn.Parameter(torch.cat(tables))  # [all categories, width]
        self.register_buffer("sizes", torch.tensor(sizes), persistent=False)

    def forward(self, features: Tensor | None) -> Tensor:
        """From `features` [rows, columns] of category numbers to [rows, width]."""
        rows = categories(features, self.sizes) + starts(self.sizes)  # [rows, columns]: of `weight`
        # One product with a matrix of 0s and 1s picks them and sums them. Most never occur.
        occurs = rows.flatten().bincount(minlength=len(self.weight)) > 0
        used = self.weight[occurs]  # [categories that occur, width]
        picks = used.new_zeros(len(rows), len(used))
        return picks.scatter_(1, (occurs.cumsum(0) - 1)[rows], 1) @ used

    def by_kind(self, features: Tensor | None) -> tuple[Tensor, Tensor]:
        """A vector for each combination of categories, and which of those each row is.

        For `features` [rows, columns], the results are [combinations, width] and [rows].

        >>> embedding = FeatureEmbedding([5, 2], width=8)
        >>> rows = torch.tensor([[4, 0], [1, 1]])
        >>> table, kinds = embedding.by_kind(rows)
        >>> torch.allclose(table[kinds], embedding(rows))
        True
        """
        worth = self.sizes.cumprod(0) // self.sizes  # of each column, as of a digit in a number
        every = torch.arange(int(self.sizes.prod()), device=worth.device)[:, None]
        return self(every // worth % self.sizes), (categories(features, self.sizes) * worth).sum(1)


def one_hot(features: Tensor | None, sizes: Tensor) -> Tensor:
    """[rows, all categories], with a 1 for each column of `features`."""
    features = categories(features, sizes)
    zeros = torch.zeros(len(features), int(sizes.sum()), device=features.device)
    return zeros.scatter_(1, features + starts(sizes), 1)


def categories(features: Tensor | None, sizes: Tensor) -> Tensor:
    """`features`, if each column holds whole numbers below its size."""
    if features is None or features.shape[1:] != sizes.shape:
        got = "none" if features is None else f"shape {list(features.shape)}"
        raise ValueError(
            f"Expected features with {len(sizes)} columns, but got {got}. "
            f"Graph.from_smiles makes a graph with a molecule's features."
        )
    if features.is_floating_point() or ((features < 0) | (features >= sizes)).any():
        raise ValueError(
            f"Features must be whole numbers from 0 to below {sizes.tolist()}, column by "
            f"column. Use the featuriser that the model was built for."
        )
    return features


class WordEmbedding(nn.Module):
    """For numbers such as a paper's words: scale each row to length 1, and map it linearly.

    Training drops half of the entries, since such tasks have far more features than labels.
    """

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        # Small, since a rare word's vector is hardly trained, and would otherwise stay noise.
        self.weight = nn.Parameter(0.002 * torch.randn(columns, width))

    def forward(self, features: Tensor | None) -> Tensor:
        if features is None or features.shape[1:] != self.weight.shape[:1]:
            got = "none" if features is None else f"shape {list(features.shape)}"
            raise ValueError(f"Expected features with {len(self.weight)} columns, but got {got}.")
        features = features.to(self.weight.dtype)
        lengths = features.norm(dim=1, keepdim=True).clamp(min=1e-12)
        if not self.training:
            return features @ self.weight / lengths
        if features[:64].count_nonzero() > 0.1 * features[:64].numel():
            return F.dropout(features, 0.5) @ self.weight / lengths
        rows, columns = features.nonzero().T  # mostly zeros, which need no coin tossed
        kept = sparse_matrix(rows, columns, F.dropout(features[rows, columns], 0.5), features.shape)
        return kept @ self.weight / lengths


class NumberEmbedding(nn.Linear):
    """For ordinary numbers: a linear map, which takes them in any precision."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.to(self.weight.dtype))


def node_embedding(features: Features, width: int) -> nn.Module:
    """The module that takes these nodes' features to [nodes, width]."""
    if not features.real_columns:
        return FeatureEmbedding(features.node_sizes, width)
    if features.words:
        return WordEmbedding(features.real_columns, width)
    return NumberEmbedding(features.real_columns, width)


def edge_columns(features: Features) -> int:
    """The width of `edge_inputs`."""
    if features.real_edge_columns:
        return features.real_edge_columns + 1
    return sum(features.edge_sizes)


def edge_inputs(values: Tensor | None, features: Features) -> Tensor:
    """[edges, edge_columns] for a linear map: a 1 for each category, or the numbers and a 1."""
    if not features.real_edge_columns:
        device = None if values is None else values.device
        return one_hot(values, torch.tensor(features.edge_sizes, device=device))
    if values is None:
        raise ValueError(
            f"Expected edge features with {features.real_edge_columns} columns, but got none."
        )
    return F.pad(values, (0, 1), value=1.0)


class EdgeEmbedding(nn.Module):
    """A vector for each edge, whether the data set's edges have categories, numbers or neither.

    `features` is the data set's, and `width` is the length of a vector.

    >>> features = Features("lengths", (1,), (), real_edge_columns=1)
    >>> EdgeEmbedding(features, width=8)(torch.tensor([[1.5], [1.2]])).shape
    torch.Size([2, 8])
    """

    def __init__(self, features: Features, width: int) -> None:
        super().__init__()
        self.features = features
        self.linear = NumberEmbedding(edge_columns(features), width, bias=False)

    def forward(self, edge_features: Tensor | None) -> Tensor:
        """A prepared graph's `edge_features` [edges, columns] to [edges, width]."""
        return self.linear(edge_inputs(edge_features, self.features))
