"""Linear attention with a bias from distances to anchors (Wu et al. 2023)."""

import torch
from torch import Tensor

from gtutor.attention.blocks import Blocks, read, summarise
from gtutor.attention.linear import checked_features, scaled
from gtutor.graph import Graph
from gtutor.ops.checks import check_shape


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

    >>> from gtutor.attention import linear_attention, random_features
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

    The other arguments are as for `linear_attention`.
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
    reached = distances.isfinite()[:, None, :]  # [nodes, 1, anchors]
    # Mask before multiplying: c × infinity would make the gradient of c NaN.
    bias = c.expand(q.shape[1])[:, None] * distances.to(x)[:, None, :].where(reached, 0.0)
    bias = bias.where(reached, -torch.inf)  # [nodes, heads, anchors]

    blocks = Blocks(sizes)
    summary = summarise(blocks, y, v.to(x), features, bias)
    count = reached.sum(-1, keepdim=True).to(x)
    if softmin:
        return (read(blocks, x, features, summary, bias=bias) * (count > 0)).to(v.dtype)
    return read(blocks, x, features, summary, shares=reached / count.clamp(min=1)).to(v.dtype)
