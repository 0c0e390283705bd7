"""Linear attention with a bias from distances to anchors (Wu et al. 2023)."""

from typing import NamedTuple

import torch
from torch import Tensor

from gtutor.attention.blocks import Blocks, read, summarise
from gtutor.attention.linear import checked_features, scaled
from gtutor.core.padding import padded
from gtutor.core.segments import runs
from gtutor.graph import Graph
from gtutor.ops.checks import check_shape, is_transformed

SMALL = (32, 64, 128)  # graphs of up to so many nodes are padded to one size, and go pair by pair
TINY = 1e-12  # a softmax's total below this could make its gradient overflow


def anchor_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    features: Tensor,
    distances: Tensor,
    c: float | Tensor,
    *,
    softmin: bool = False,
    graph: Graph | None = None,
    scale: float | None = None,
) -> Tensor:
    """Attention with the bias c · (d(i, a) + d(a, j)) for each anchor a, in time N · K · r · dim.

    The plain form is `linear_attention` once for each anchor, and the mean of the results:

    >>> q, k, v = torch.randn(3, 5, 2, 4)
    >>> W = random_features(4, 64)
    >>> distances = torch.tensor([[0.0, 4], [1, 3], [2, 2], [3, 1], [4, 0]])  # [nodes, anchors]
    >>> each = [linear_attention(q, k, v, W, key_bias=-0.5 * d) for d in distances.T]
    >>> plain = torch.stack(each).mean(0)
    >>> torch.allclose(anchor_attention(q, k, v, W, distances, -0.5), plain, atol=1e-4)
    True

    As published, each anchor has a softmax of its own, and a node averages over the anchors that it
    can reach; d(i, a) then cancels. With `softmin`, one softmax runs over keys and anchors alike,
    so the bias is a soft minimum over the anchors. A node that reaches no anchor gets zeros.

    Args:
        distances: [nodes, anchors], inf where there is no path, from `anchor_distances`.
        c: a negative number, or a tensor with one for each head.

    The other arguments are as for `linear_attention`, and so is the result,
    [nodes, heads, dim of v]. N counts the nodes, K the anchors and r the random features. A small
    graph has fewer pairs than N · K · r, so there the same product is bracketed the other way.
    """
    x, y, sizes = scaled(q, k, v, graph, scale)
    features = checked_features(features, x)
    check_shape("distances", distances, nodes=len(q), anchors=None)
    c = torch.as_tensor(c, dtype=x.dtype, device=x.device)
    if c.shape not in ((), (q.shape[1],)) or not distances.shape[1]:
        raise ValueError(
            f"Give one c or one for each of the {q.shape[1]} heads, and at least one anchor. Got c "
            f"of shape {list(c.shape)} and {distances.shape[1]} anchors."
        )
    c = c.expand(q.shape[1])
    rows = _Rows(x, y, v.to(x), distances.to(x))
    if is_transformed() or not len(x) or sizes[sizes > 0].min() > SMALL[-1]:
        return _by_features(rows, sizes, features, c, softmin).to(v.dtype)

    results = []
    places = []
    group = torch.bucketize(sizes, sizes.new_tensor(SMALL))  # [graphs]
    for number in group[sizes > 0].unique().tolist():
        chosen = ((group == number) & (sizes > 0)).nonzero()[:, 0]
        places.append(runs(sizes, chosen))
        mixed = None
        if number < len(SMALL):
            nodes, real = padded(sizes, chosen)
            mixed = _by_pairs(rows.pick(nodes), real, features, c, softmin)
        if mixed is None:
            mixed = _by_features(rows.pick(places[-1]), sizes[chosen], features, c, softmin)
        results.append(mixed)
    if len(results) == 1:
        return results[0].to(v.dtype)
    return torch.cat(results).index_select(0, torch.cat(places).argsort()).to(v.dtype)


class _Rows(NamedTuple):
    """What there is for each node."""

    x: Tensor  # [nodes, heads, dim]
    y: Tensor
    v: Tensor
    distances: Tensor  # [nodes, anchors]

    def pick(self, nodes: Tensor) -> "_Rows":
        """These nodes' rows, in the shape of `nodes`, less the anchors that none reaches."""
        x, y, v, distances = (
            each.index_select(0, nodes.flatten()).unflatten(0, nodes.shape) for each in self
        )
        used = distances.isfinite().flatten(0, -2).any(0)
        return _Rows(x, y, v, distances[..., used] if used.any() else distances)


def _by_features(rows: _Rows, sizes: Tensor, features: Tensor, c: Tensor, softmin: bool) -> Tensor:
    """φ(X) (φ(Y)ᵀ V): sum up the keys once for each anchor, and let each query read the sums."""
    x, y, v, distances = rows
    reached = distances.isfinite()[:, None, :]  # [nodes, 1, anchors]
    # Mask before multiplying: c × infinity would make the gradient of c NaN.
    bias = c[:, None] * distances[:, None, :].where(reached, 0.0)
    bias = bias.where(reached, -torch.inf)  # [nodes, heads, anchors]

    blocks = Blocks(sizes)
    summary = summarise(blocks, y, v, features, bias)
    count = reached.sum(-1, keepdim=True).to(x)
    if softmin:
        return read(blocks, x, features, summary, bias=bias) * (count > 0)
    return read(blocks, x, features, summary, shares=reached / count.clamp(min=1))


def _by_pairs(
    rows: _Rows, real: Tensor, features: Tensor, c: Tensor, softmin: bool
) -> Tensor | None:
    """(φ(X) φ(Y)ᵀ) V on padded graphs. It is not in logarithms, so it may have to give up: None."""
    x, y, v = (each.transpose(1, 2).contiguous() for each in rows[:3])  # [graphs, heads, n, dim]
    log_y = y @ features.T - (y * y).sum(-1, keepdim=True) / 2  # [graphs, heads, n, r]
    shift = log_y.detach().amax(2, keepdim=True)
    kernel = (log_y - shift).exp() @ (x @ features.T + shift).softmax(-1).mT  # [.., keys, queries]

    distances = rows.distances.mT[:, None]  # [graphs, 1, anchors, n]
    reached = distances.isfinite() & real[:, None, None, :]
    near = (c[:, None, None] * distances.where(reached, 0.0)).exp() * reached
    totals = near @ kernel  # [graphs, heads, anchors, queries]: the sum in each softmax
    if softmin:
        shares = near
        totals = (near * totals).sum(2, keepdim=True) + ~reached.any(2, keepdim=True)
    else:
        shares = reached.to(x) / reached.sum(2, keepdim=True).clamp(min=1)
        totals = totals + ~reached  # 0 / 1 where there is nothing to share, and not 0 / 0
    if (totals < TINY).any() or (near > 1 / TINY).any():
        return None
    weights = kernel * (near.mT @ (shares / totals))  # [graphs, heads, keys, queries]
    mixed = (v.mT @ weights).permute(0, 3, 1, 2).flatten(0, 1)
    return mixed.index_select(0, real.flatten().nonzero()[:, 0])
