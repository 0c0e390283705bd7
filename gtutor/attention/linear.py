"""All-pairs attention in linear time, by random features, and the biases that it can carry."""

import torch
from torch import Tensor

from gtutor.attention.blocks import Blocks, read, summarise
from gtutor.core.counts import as_count
from gtutor.core.segments import segment_sum
from gtutor.graph import Graph
from gtutor.ops.checks import check_qkv, check_shape, working_dtype


def linear_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    features: Tensor,
    *,
    graph: Graph | None = None,
    scale: float | None = None,
    centre: bool = False,
    key_bias: Tensor | None = None,
    bias_q: Tensor | None = None,
    bias_k: Tensor | None = None,
) -> Tensor:
    """An estimate of `dense_attention` whose time and memory grow only as fast as the nodes.

    The plain form, which this equals, but which overflows for long q and k:

    >>> q, k, v = torch.randn(3, 5, 2, 4)
    >>> W = random_features(4, 64)
    >>> def phi(z):  # [nodes, heads, r]
    ...     z = z / 4**0.25
    ...     return (z @ W.T - z.square().sum(-1, keepdim=True) / 2).exp()
    >>> values = torch.einsum("jhr,jhd->hrd", phi(k), v)  # all that the queries need of the keys
    >>> totals = torch.einsum("ihr,hr->ih", phi(q), phi(k).sum(0))
    >>> plain = torch.einsum("ihr,hrd->ihd", phi(q), values) / totals[..., None]
    >>> torch.allclose(linear_attention(q, k, v, W), plain, atol=1e-4)
    True

    The scores are `q[i]·k[j] * scale + bias_q[i]·bias_k[j] + key_bias[j]`. The error grows
    exponentially with the length of q and k: see `kernel_error`.

    Args:
        q, k, v: the queries, keys and values, [nodes, heads, dim]; v may have another dim.
        features: [r, dim + rank], from `random_features`. With no `bias_q`, the rank is 0.
        graph: a batch; a node then attends within its own graph. The edges play no part.
        scale: dim ** -0.5 unless given.
        centre: handle each graph's mean query and mean key exactly, and estimate only the rest.
        key_bias: [nodes, heads] or [nodes], applied exactly. It is all that is left of a bias
            b[i] + b[j].
        bias_q, bias_k: [nodes, heads, rank], the factors of a bias. All heads share those of
            shape [nodes, rank], as from `factor_bias`.

    Returns:
        [nodes, heads, dim of v].
    """
    x, y, sizes = scaled(q, k, v, graph, scale)
    nodes, heads, _ = q.shape
    if (bias_q is None) != (bias_k is None):
        raise ValueError("Give both bias_q and bias_k, or neither.")
    if bias_q is not None and bias_k is not None:
        bias_q = _for_each_head(bias_q, heads, axes=3)
        bias_k = _for_each_head(bias_k, heads, axes=3)
        check_shape("bias_q", bias_q, nodes=nodes, heads=heads, rank=None)
        check_shape("bias_k", bias_k, nodes=nodes, heads=heads, rank=bias_q.shape[2])
        x = torch.cat([x, bias_q.to(x)], -1)
        y = torch.cat([y, bias_k.to(y)], -1)
    features = checked_features(features, x)
    bias = x.new_zeros(nodes, heads)
    if key_bias is not None:
        key_bias = _for_each_head(key_bias, heads, axes=2)
        check_shape("key_bias", key_bias, nodes=nodes, heads=heads)
        bias = key_bias.to(x)
    if centre:
        owner = torch.repeat_interleave(sizes)
        counts = sizes[owner, None, None]
        mean_x = segment_sum(x, owner, len(sizes)).index_select(0, owner) / counts
        mean_y = segment_sum(y, owner, len(sizes)).index_select(0, owner) / counts
        x = x - mean_x
        y = y - mean_y  # the mean key adds the same to a whole row, and cancels
        bias = bias + (mean_x * y).sum(-1)  # the mean query adds the same to a whole column

    blocks = Blocks(sizes)
    summary = summarise(blocks, y, v.to(x), features, bias[..., None])
    return read(blocks, x, features, summary).to(v.dtype)


def _for_each_head(shared: Tensor, heads: int, axes: int) -> Tensor:
    """Repeat a tensor that has no axis of heads, or one of length 1. Leave any other as it is."""
    if isinstance(shared, Tensor) and shared.dim() == axes - 1:
        shared = shared.unsqueeze(1)
    if isinstance(shared, Tensor) and shared.dim() == axes and shared.shape[1] == 1:
        return shared.repeat_interleave(heads, dim=1)
    return shared


def factor_bias(bias: Tensor, rank: int) -> tuple[Tensor, Tensor]:
    """(bias_q, bias_k), each [nodes, rank], such that `bias_q @ bias_k.T` is nearest to `bias`.

    `bias` is a symmetric matrix [nodes, nodes]. Its `rank` eigenvalues of largest size are kept.
    Each is split evenly between the two factors, which keeps them short and the error low. It costs
    nodes³, so it is for small graphs.

    >>> bias = torch.tensor([[1.0, 2.0], [2.0, 4.0]])  # its rank is 1, so nothing is lost
    >>> bias_q, bias_k = factor_bias(bias, rank=1)
    >>> torch.allclose(bias_q @ bias_k.T, bias)
    True
    """
    check_shape("bias", bias, queries=None, keys=len(bias) if isinstance(bias, Tensor) else None)
    if not bias.isfinite().all() or not torch.allclose(bias, bias.T, atol=1e-5):
        raise ValueError("The bias must be symmetric and finite. Clamp any infinite distances.")
    if as_count("rank", rank) > len(bias):
        raise ValueError(f"rank can be at most the number of nodes, {len(bias)}, not {rank}.")
    values, vectors = torch.linalg.eigh(bias.double())
    kept = values.abs().argsort(descending=True, stable=True)[:rank]
    half = vectors[:, kept] * values[kept].abs().sqrt()
    return half.to(bias), (half * values[kept].sign()).to(bias)


def scaled(
    q: Tensor, k: Tensor, v: Tensor, graph: Graph | None, scale: float | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Check the arguments. Returns x and y, with x·y the score, and the graphs' sizes."""
    check_qkv(q, k, v, graph)
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    if not scale >= 0:
        raise ValueError(f"scale must be 0 or more, not {scale}. Negate q in its place.")
    sizes = torch.tensor([len(q)], device=q.device) if graph is None else graph.sizes
    x = q.to(working_dtype(q))
    y = k.to(working_dtype(q))
    return (x, y, sizes) if scale == 1 else (x * scale**0.5, y * scale**0.5, sizes)


def checked_features(features: Tensor, x: Tensor) -> Tensor:
    check_shape("features", features, num_features=None, dim=None)
    if features.shape[1] != x.shape[2] or not len(features):
        raise ValueError(
            f"features has shape {list(features.shape)}, but the queries, with any bias_q, have "
            f"{x.shape[2]} entries. Use random_features({x.shape[2]}, num_features)."
        )
    return features.to(x)
