"""Decision trees held as tensors, so that they are saved as weights are, with no pickle."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

SURE = 0.995  # no vote counts as surer than this, or its logit would be infinite
ROWS = 256  # that walk down the trees at a time
STRIDE = 8  # steps, after which those that have reached a leaf are set aside


class Forest(nn.Module):
    """Has no trees until `keep` is called. Its answers are on the scale of a network's raw outputs.

    All the trees' nodes lie in one list. From node n, a row x goes on to `children_of[n, 1]` if
    `x[column[n]] > threshold[n]`, and otherwise to `children_of[n, 0]`. A leaf is its own
    child.
    """

    roots: Tensor  # [targets, trees]
    column: Tensor  # [nodes]
    threshold: Tensor  # [nodes]
    children_of: Tensor  # [nodes, 2]
    value: Tensor  # [nodes, 1 or classes]: the mean label, or the classes' shares
    gain: Tensor  # [outputs]: the answer is gain × (the votes as logits) + offset
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("roots", "column", "children_of"):
            self.register_buffer(name, torch.zeros(0, dtype=torch.int32))
        for name in ("threshold", "value", "gain", "offset"):
            self.register_buffer(name, torch.zeros(0))

    @property
    def grown(self) -> bool:
        return bool(len(self.roots))

    def keep(self, trees: Sequence[Sequence["Tree"]], gain: float, offset: Tensor) -> None:
        """Copy scikit-learn's regression trees: equally many for each target."""
        flat = [tree for own in trees for tree in own]
        firsts = np.cumsum([0, *(tree.node_count for tree in flat[:-1])])
        children = []
        for tree, first in zip(flat, firsts, strict=True):
            pairs = np.stack([tree.children_left, tree.children_right], axis=1)
            children.append(first + np.where(pairs < 0, np.arange(len(pairs))[:, None], pairs))
        exact = np.concatenate([tree.threshold for tree in flat])
        threshold = exact.astype(np.float32)  # rounded down, so that each float32 keeps its side
        threshold[threshold > exact] = np.nextafter(threshold[threshold > exact], -np.inf)

        self.roots = torch.tensor(firsts).int().view(len(trees), -1)
        columns = np.concatenate([tree.feature for tree in flat]).clip(min=0)
        self.column = torch.tensor(columns).int()
        self.threshold = torch.tensor(threshold)
        self.children_of = torch.tensor(np.concatenate(children)).int()
        values = np.concatenate([tree.value[:, :, 0] for tree in flat])
        self.value = torch.tensor(values).float()
        self.offset = offset
        self.gain = torch.full_like(self.offset, gain)

    def votes(self, x: Tensor) -> Tensor:
        """[rows, outputs]: the mean over the trees of the leaf where each row of x ends."""
        return torch.cat([self._votes(rows) for rows in x.split(ROWS)])

    def _votes(self, x: Tensor) -> Tensor:
        leaves = self.roots.flatten().repeat(len(x))  # [rows × trees]
        walker = torch.arange(len(leaves), device=x.device)  # those that have not arrived
        start = (walker // self.roots.numel() * x.shape[1]).int()  # of its row, in the flattened x
        node = leaves.clone()
        while len(walker):
            for _ in range(STRIDE):
                entry = x.flatten().index_select(0, start + self.column.index_select(0, node))
                right = entry > self.threshold.index_select(0, node)
                node = self.children_of.flatten().index_select(0, 2 * node + right)
            leaves.index_copy_(0, walker, node)
            on_way = (self.children_of[:, 0].index_select(0, node) > node).nonzero()[:, 0]
            walker, start, node = (each.index_select(0, on_way) for each in (walker, start, node))
        found = self.value.index_select(0, leaves).unflatten(0, (len(x), *self.roots.shape))
        return found.mean(2).flatten(1)

    def forward(self, x: Tensor, kind: str) -> Tensor:
        votes = self.votes(x).float()
        if kind == "binary":
            votes = votes.logit(eps=1 - SURE)
        elif kind == "multiclass":
            votes = votes.clamp(min=1 - SURE).log()
        return self.gain * votes + self.offset

    def _load_from_state_dict(
        self, state_dict: dict[str, Tensor], prefix: str, *others: Any
    ) -> None:
        for name, own in self.named_buffers():  # their sizes are only known once they have grown
            if prefix + name in state_dict:
                setattr(self, name, own.new_empty(state_dict[prefix + name].shape))
        super()._load_from_state_dict(state_dict, prefix, *others)
