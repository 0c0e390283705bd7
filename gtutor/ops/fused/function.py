"""The kernels as an operation that autograd knows."""

import importlib
import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from gtutor.core.threads import run_all
from gtutor.graph import CheckedEdges, Graph, checked_edges

MAX_DIM = 256  # of a head, which the kernels hold as one vector
BUNDLE = 64  # entries, of several heads; more would not fit into the registers
WORK_PER_THREAD = 50_000  # edges × width; less is not worth waking a thread for

Grouping = tuple[np.ndarray, np.ndarray, np.ndarray]  # start, edge and end, as `kernels.group` has
Shape = tuple[tuple[bool, ...], ...]  # of a vector; see vectors.py
_grouped: WeakKeyDictionary[CheckedEdges, dict[str, Grouping]] = WeakKeyDictionary()


@cache
def _kernels() -> ModuleType:
    return importlib.import_module("gtutor.ops.fused.kernels")


@cache
def _why_no_kernels() -> str:
    try:
        _kernels()
    except Exception as error:  # a numba that does not fit its numpy can raise anything
        return f"numba does not load ({error}); try `pip install numba`"
    return ""


def obstacle(*tensors: Tensor) -> str:
    """Why the kernels cannot take these, or ""."""
    if any(t.device.type != "cpu" for t in tensors):
        return "it runs only on the CPU"
    if not all(0 < t.shape[-1] <= MAX_DIM for t in tensors):
        return f"a head must have 1 to {MAX_DIM} entries"
    transformed = torch._C._are_functorch_transforms_active() or torch.compiler.is_compiling()
    if transformed or any(unpack_dual(t).tangent is not None for t in tensors):
        return "torch.func, torch.compile and forward-mode derivatives cannot see into it"
    return _why_no_kernels()


def attend(
    graph: Graph, scale: float, unfused: Callable[..., Tensor], *tensors: Tensor | None
) -> Tensor:
    """`tensors` are q, k, v, edge_q, edge_k, edge_v, and dropout's factor for each weight.

    `unfused` computes the same from them in plain torch, for second derivatives.
    """
    return _Attention.apply(checked_edges(graph), scale, unfused, *tensors)


def _bundled(heads: int, dim: int, value_dim: int) -> tuple[int, Shape, Shape, Shape]:
    """The number of bundles in a row, and the kernels' shapes H, D and V."""
    fitting = [n for n in (8, 4, 2) if heads % n == 0 and n * max(dim, value_dim) <= BUNDLE]
    together = (False,) * max(fitting, default=1)  # only a tuple's length counts
    keys = (False,) * dim
    values = (False,) * value_dim
    return heads // len(together), (together,), (together, keys), (together, values)


def _group(edges: CheckedEdges, by: str, nodes: int) -> Grouping:
    """The edges sorted by their "dst" or their "src". It is done once for each graph."""
    groups = _grouped.setdefault(edges, {})
    if by not in groups:
        owner, other = (edges.dst, edges.src) if by == "dst" else (edges.src, edges.dst)
        start = np.zeros(nodes + 2, np.int64)
        edge, end = np.empty((2, len(owner)), np.int64)
        _kernels().group(owner.numpy(), other.numpy(), start, edge, end)
        groups[by] = start, edge, end
    return groups[by]


def _flat(tensors: Sequence[Tensor | None], like: Tensor) -> tuple[np.ndarray, ...]:
    """Flat arrays for the kernels. One that is not given is empty."""
    given = [like.new_empty(0) if tensor is None else tensor for tensor in tensors]
    return tuple(tensor.detach().contiguous().numpy().ravel() for tensor in given)


def _launch(
    kernel: Callable[..., None],
    edges: CheckedEdges,
    by: str,
    inputs: Sequence[Tensor | None],
    outputs: Sequence[Tensor | None],
    q: Tensor,
    v: Tensor,
) -> None:
    """Share the nodes out in ranges with about equally many edges. The bits never depend on how."""
    nodes, heads, dim = q.shape
    grouping = _group(edges, by, nodes)
    arguments = grouping, _flat(inputs, q), _flat(outputs, q), _bundled(heads, dim, v.shape[2])
    work = len(edges.src) * heads * dim
    threads = max(1, min(torch.get_num_threads(), work // WORK_PER_THREAD))
    pieces = threads * (4 if threads > 1 and work > 100 * WORK_PER_THREAD else 1)
    cuts = np.searchsorted(grouping[0], len(edges.src) * np.arange(1, pieces) // pieces)

    def job(first: int, last: int) -> None:
        kernel(first, last, *arguments)

    job(0, 0)  # any compiling happens here, where Ctrl-C works
    run_all(job, list(pairwise([0, *cuts.tolist(), nodes])), threads)


def _empty(like: Tensor, *shape: int) -> Tensor:
    """For a large result numpy asks for huge pages. torch's small ones would each cost a fault."""
    shape = shape or like.shape
    if (size := math.prod(shape) * like.element_size()) < 2**22:
        return like.new_empty(shape)
    raw = np.empty(size + 64, np.uint8)
    aligned = raw[-raw.ctypes.data % 64 :][:size]  # to a line of the cache
    return torch.from_numpy(aligned.view(like.detach().numpy().dtype).reshape(shape))


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        edges: CheckedEdges,
        scale: float,
        unfused: Callable[..., Tensor],
        *tensors: Tensor,
    ) -> Tensor:
        q, _, v, _, edge_k, edge_v, _ = tensors
        out = _empty(v)
        results = out, q.new_empty(q.shape[:2]), q.new_empty(q.shape[:2])
        _launch(
            _kernels().forward, edges, "dst", [*tensors, q.new_full((1,), scale)], results, q, v
        )
        ctx.edges = edges
        ctx.scale = scale
        ctx.unfused = unfused
        ctx.shared = edge_k is edge_v
        ctx.save_for_backward(*tensors, *results[1:])
        ctx.out = out.detach()
        ctx.version = 0 if out.is_inference() else out._version
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        (q, k, v, edge_q, edge_k, edge_v) = saved[:6]
        results = [ctx.out, *saved[7:]]
        # Someone differentiates the gradients in turn, asks for many at once, or changed `out`.
        if (
            torch.is_grad_enabled()
            or not torch._C._has_storage(d_out)
            or ctx.out._version != ctx.version
        ):
            return None, None, None, *_by_autograd(ctx, saved[:7], d_out), None
        wanted = ctx.needs_input_grad[6:9]
        d_q, d_k, d_v = (_empty(t) for t in (q, k, v))
        d_edge_q = _empty(edge_q) if wanted[0] else None
        d_edge_k = _empty(edge_k) if wanted[1] else None
        # The kernel takes a gradient for edge_k and none for edge_v to mean that they are one.
        apart = edge_v is not None and not ctx.shared and (wanted[1] or wanted[2])
        d_edge_v = _empty(edge_v) if apart else None
        d_out = d_out.contiguous()
        notes = _empty(q, len(ctx.edges.src), q.shape[1], 2)  # weights, and scores' gradients

        inputs = [*saved[:7], q.new_full((1,), ctx.scale), *results, d_out]
        outputs = [d_q, d_edge_q, d_edge_k, d_edge_v, notes]
        _launch(_kernels().backward_in, ctx.edges, "dst", inputs, outputs, q, v)
        inputs = [q, edge_q, d_out, notes]
        _launch(_kernels().backward_out, ctx.edges, "src", inputs, [d_k, d_v], q, v)
        return None, None, None, d_q, d_k, d_v, d_edge_q, d_edge_k, d_edge_v, None


def _by_autograd(ctx: Any, saved: Sequence[Tensor | None], d_out: Tensor) -> list[Tensor | None]:
    again = torch.is_grad_enabled()
    needs = ctx.needs_input_grad[3:9]
    with torch.enable_grad():
        # Views, so that a tensor that is given twice gets each of its two gradients once.
        tensors = [None if t is None else t.view_as(t) for t in saved]
        wanted = [t for t, needed in zip(tensors, needs, strict=False) if needed and t is not None]
        found = iter(torch.autograd.grad(ctx.unfused(*tensors), wanted, d_out, create_graph=again))
    return [next(found) if needed else None for needed in needs]
