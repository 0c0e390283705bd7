"""What linear and anchor attention share: two softmaxes, worked through in blocks of nodes.

With features f, `φ(x)(φ(Y)ᵀV) / φ(x)(φ(Y)ᵀ1)` is two steps. Each feature takes a softmax
over its graph's keys, and so holds a mean of their values. Each query then takes a softmax over the
features, and mixes those means. Only logarithms of φ are needed, so nothing overflows.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.core.segments import segment_max, segment_sum

CHUNK = 1024  # nodes at a time, so that their features stay in the processor's cache
# A GPU wants more at a time. So does a huge graph: the allocator cannot hand thousands of small
# pieces of memory back to the system, which would add half to the peak.
LARGE_CHUNK = 65_536
HUGE = 250_000
ABSENT = -1e30  # a logarithm of 0 that, unlike minus infinity, can be subtracted from itself


class Blocks:
    """Cuts each graph's nodes into blocks of one size, so that a batch needs no loop over graphs.

    The size is that of the mean graph, so padding at most doubles the nodes, and at most CHUNK.
    """

    def __init__(self, sizes: Tensor) -> None:
        nodes = int(sizes.sum())
        self.num_graphs = len(sizes)
        self.chunk = CHUNK if sizes.is_cpu and nodes < HUGE else LARGE_CHUNK
        self.size = min(CHUNK, max(1, math.ceil(nodes / max(1, len(sizes)))))
        counts = (sizes + self.size - 1) // self.size
        self.owner = torch.repeat_interleave(counts)  # [blocks]: the graph of each
        padding = counts * self.size - sizes
        self.slots = None  # where each node goes; None if there is no padding to go round
        if padding.any():
            before = (padding.cumsum(0) - padding).repeat_interleave(sizes)
            self.slots = torch.arange(nodes, device=sizes.device) + before

    def pack(self, rows: Tensor, fill: float = 0.0) -> list[Tensor]:
        """[nodes, heads, n] to chunks of [blocks, heads, size, n]."""
        if self.slots is not None:
            padded = rows.new_full((len(self.owner) * self.size, *rows.shape[1:]), fill)
            rows = padded.index_copy_(0, self.slots, rows)
        return self.chunks(rows.unflatten(0, (len(self.owner), self.size)).transpose(1, 2))

    def chunks(self, blocks: Tensor) -> list[Tensor]:
        return list(blocks.split(self.chunk // self.size))

    def unpack(self, chunks: list[Tensor]) -> Tensor:
        rows = torch.cat([chunk.transpose(1, 2) for chunk in chunks]).flatten(0, 1)
        return rows if self.slots is None else rows.index_select(0, self.slots)


class Summary(NamedTuple):
    """All that the queries need to know of their graph's keys, repeated for each block."""

    log_total: Tensor  # [blocks, heads, copies, r]: the log of each feature's sum over the keys
    mean: Tensor  # [blocks, heads, copies × r, dim]: the values, averaged with that feature


def summarise(blocks: Blocks, y: Tensor, v: Tensor, features: Tensor, bias: Tensor) -> Summary:
    """Sum up the keys y once for each of the `copies` in bias [nodes, heads, copies]."""
    tops = []
    sums = []
    totals = []
    biases = blocks.pack(bias.clamp(min=ABSENT), ABSENT)
    for keys, values, offset in zip(blocks.pack(y), blocks.pack(v), biases, strict=True):
        offset = offset - keys.square().sum(-1, keepdim=True) / 2
        logs = (features @ keys.mT)[:, :, None] + offset.mT[:, :, :, None]  # [.., copies, r, size]
        tops.append(logs.detach().amax(-1))
        phi = logs.sub_(tops[-1][..., None]).exp_()
        totals.append(phi.sum(-1))
        sums.append(phi.flatten(2, 3) @ values)

    # Each block was shifted by its own largest. Bring a graph's blocks to one shift, and add them.
    def over_graph(rows: Tensor) -> Tensor:
        return segment_sum(rows, blocks.owner, blocks.num_graphs).index_select(0, blocks.owner)

    top = torch.cat(tops)
    shift = segment_max(top, blocks.owner, blocks.num_graphs)[blocks.owner]
    rescale = (top - shift).exp()
    total = over_graph(torch.cat(totals) * rescale)  # at least 1
    share = (shift > ABSENT / 2) / total  # 0 where every key is absent
    mean = over_graph(torch.cat(sums) * rescale.flatten(2)[..., None]) * share.flatten(2)[..., None]
    return Summary(shift + total.log(), mean)


def read(
    blocks: Blocks,
    x: Tensor,
    features: Tensor,
    summary: Summary,
    *,
    bias: Tensor | None = None,
    shares: Tensor | None = None,
) -> Tensor:
    """The outputs of the queries x. `bias` and `shares` are [nodes, heads or 1, copies].

    One softmax runs over all copies, each with its `bias`. But with `shares`, each copy has a
    softmax of its own, and the results are mixed in those shares.
    """
    queries = blocks.pack(x)
    biases = None if bias is None else blocks.pack(bias.clamp(min=ABSENT))
    mixes = None if shares is None else blocks.pack(shares)
    out = []
    for i, (log_total, mean) in enumerate(zip(*map(blocks.chunks, summary), strict=True)):
        # A query's own -|x|²/2 is the same for all its features, so it cancels.
        logs = (queries[i] @ features.T)[:, :, :, None] + log_total[:, :, None]  # [.., copies, r]
        if biases is not None:
            logs = logs + biases[i][..., None]
        if mixes is None:
            weights = logs.flatten(3).softmax(-1)
        else:
            weights = (logs.softmax(-1) * mixes[i][..., None]).flatten(3)
        out.append(weights @ mean)
    return blocks.unpack(out)
