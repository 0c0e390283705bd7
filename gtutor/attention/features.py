"""Positive random features (Choromanski et al. 2021), and how far off they are."""

import math

import torch
from torch import Tensor

from gtutor.core.counts import as_count
from gtutor.graph import Graph
from gtutor.ops.checks import check_qkv


def random_features(
    dim: int, num_features: int, *, orthogonal: bool = True, seed: int | None = None
) -> Tensor:
    """W, [num_features, dim], such that exp(Wx - ‖x‖²/2) · exp(Wy - ‖y‖²/2) averages to exp(x·y).

    x and y have `dim` entries. Each of the `num_features` rows is standard normal. If
    `orthogonal`, each block of `dim` rows is at right angles too, which lowers the variance. With
    no `seed`, torch's own generator is used.

    >>> W = random_features(2, 10_000, seed=0)
    >>> x = torch.tensor([0.3, 0.4])
    >>> phi = (W @ x - x @ x / 2).exp()  # [num_features]
    >>> torch.allclose((phi * phi).mean(), (x @ x).exp(), rtol=0.05)
    True
    """
    dim = as_count("dim", dim, least=1)
    rows = as_count("num_features", num_features, least=1)
    generator = None if seed is None else torch.Generator().manual_seed(as_count("seed", seed))
    normal = torch.randn(rows, dim, generator=generator)
    if not orthogonal:
        return normal
    blocks = math.ceil(rows / dim)
    q, r = torch.linalg.qr(torch.randn(blocks, dim, dim, generator=generator))
    # QR's own choice of signs favours some directions, which would bias the estimate.
    directions = (q * r.diagonal(dim1=1, dim2=2).sign()[:, None, :]).mT.flatten(0, 1)[:rows]
    return directions * normal.norm(dim=1, keepdim=True)


def kernel_error(q: Tensor, k: Tensor, num_features: int, *, scale: float | None = None) -> Tensor:
    """[heads, queries, keys]: the relative RMS error of each estimate of exp(q·k × scale).

    `q` and `k` are [nodes, heads, dim]. The error is sqrt((exp‖x + y‖² - 1) / r) for r =
    `num_features` independent features, where x and y are q and k times the root of `scale`, which
    is dim ** -0.5 unless given. Single draws can be further off than an RMS.

    >>> q = torch.tensor([[[0.5]]])  # x + y = 1, so the error is sqrt((e - 1) / 100)
    >>> round(kernel_error(q, q, 100).item(), 3)
    0.131
    """
    check_qkv(q, k, k, None)
    return _error(q, k, num_features, scale)


def max_kernel_error(
    q: Tensor,
    k: Tensor,
    num_features: int,
    *,
    graph: Graph | None = None,
    scale: float | None = None,
) -> Tensor:
    """[graphs, heads]: the largest `kernel_error` over the pairs within each graph.

    `graph` is a batch; with none, all the nodes are one graph. `q`, `k`, `num_features` and `scale`
    are as for `kernel_error`.

    >>> q = torch.tensor([[[0.5]], [[1.0]]])  # twice as long, and over five times the error
    >>> max_kernel_error(q, q, 100, graph=Graph([], [], 2, sizes=[1, 1])).float()
    tensor([[0.1311],
            [0.7321]])
    """
    check_qkv(q, k, k, graph)
    sizes = [len(q)] if graph is None else graph.sizes.tolist()
    largest = torch.zeros(len(sizes), q.shape[1], dtype=torch.float64, device=q.device)
    for g, (queries, keys) in enumerate(zip(q.split(sizes), k.split(sizes), strict=True)):
        for first in range(0, len(queries), 256):  # never all N × N at once
            c = _error(queries[first : first + 256].detach(), keys.detach(), num_features, scale)
            largest[g] = largest[g].maximum(c.amax((1, 2)))
    return largest


def _error(q: Tensor, k: Tensor, num_features: int, scale: float | None) -> Tensor:
    scale = q.shape[-1] ** -0.5 if scale is None else scale
    squares = torch.cdist(q.double().transpose(0, 1), -k.double().transpose(0, 1)).square()
    return ((scale * squares).expm1() / as_count("num_features", num_features, least=1)).sqrt()
