"""The kernels as an operation that autograd knows."""

import importlib
import math
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from gtutor.core.threads import run_all
from gtutor.graph import Graph

MAX_DIM = 256  # of a head, which the kernels hold as one vector
BUNDLE = 64  # entries, of several heads; more would not fit into the registers
WORK_PER_THREAD = 50_000  # edges × width; less is not worth waking a thread for
_grouped: WeakKeyDictionary[Graph, dict[str, Any]] = WeakKeyDictionary()


@cache
def _load() -> Any:
    """The kernels, or why there are none."""
    try:
        return importlib.import_module("gtutor.ops.fused.kernels")
    except Exception as error:  # a numba that does not fit its numpy can raise anything
        return f"numba does not load ({error}); try `pip install numba`"


def obstacle(*tensors: Tensor) -> str:
    """Why the kernels cannot take these, or ""."""
    if any(t.device.type != "cpu" for t in tensors):
        return "it runs only on the CPU"
    if not all(0 < t.shape[-1] <= MAX_DIM for t in tensors):
        return f"a head must have 1 to {MAX_DIM} entries"
    transformed = torch._C._are_functorch_transforms_active() or torch.compiler.is_compiling()
    if transformed or any(unpack_dual(t).tangent is not None for t in tensors):
        return "torch.func, torch.compile and forward-mode derivatives cannot see into it"
    return _load() if isinstance(_load(), str) else ""


def attend(
    graph: Graph, scale: float, unfused: Callable[..., Tensor], *tensors: Tensor | None
) -> Tensor:
    """`tensors` are q, k, v, edge_q, edge_k, edge_v, and dropout's factor for each weight.

    `unfused` computes the same from them in plain torch, for second derivatives.
    """
    return _Attention.apply(graph, scale, unfused, *tensors)


def _bundled(heads: int, dim: int, value_dim: int) -> tuple[Any, ...]:
    """The number of bundles in a row, and the kernels' shapes H, D and V."""
    fitting = (n for n in (8, 4, 2) if heads % n == 0 and n * max(dim, value_dim) <= BUNDLE)
    together, keys, values = ((False,) * n for n in (next(fitting, 1), dim, value_dim))
    return heads // len(together), (together,), (together, keys), (together, values)


def _launch(kernel: Any, graph: Graph, by: str, inputs: Any, outputs: Any, q: Any, v: Any) -> None:
    """Share the nodes out in ranges with about equally many edges. The bits never depend on how."""
    groups = _grouped.setdefault(graph, {})
    if by not in groups:
        ends = (graph.dst, graph.src) if by == "dst" else (graph.src, graph.dst)
        found = np.zeros(graph.num_nodes + 2, np.int64), *np.empty((2, graph.num_edges), np.int64)
        _load().group(*(end.numpy() for end in ends), *found)
        groups[by] = found
    nothing = q.new_empty(0)
    inputs, outputs = (
        tuple((nothing if t is None else t).detach().contiguous().numpy().ravel() for t in side)
        for side in (inputs, outputs)
    )
    sizes = _bundled(q.shape[1], q.shape[2], v.shape[2])
    work = graph.num_edges * q.shape[1] * q.shape[2]
    threads = max(1, min(torch.get_num_threads(), work // WORK_PER_THREAD))
    pieces = threads * (4 if threads > 1 and work > 100 * WORK_PER_THREAD else 1)
    cuts = np.searchsorted(groups[by][0], graph.num_edges * np.arange(1, pieces) // pieces)

    def job(first: int, last: int) -> None:
        kernel(first, last, groups[by], inputs, outputs, sizes)

    job(0, 0)  # any compiling happens here, where Ctrl-C works
    run_all(job, list(pairwise([0, *cuts.tolist(), graph.num_nodes])), threads)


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
    def forward(ctx: Any, graph: Graph, scale: float, unfused: Any, *tensors: Any) -> Tensor:
        q, _, v, _, edge_k, edge_v, _ = tensors
        out = _empty(v)
        results = out, q.new_empty(q.shape[:2]), q.new_empty(q.shape[:2])
        _launch(_load().forward, graph, "dst", [*tensors, q.new_full((1,), scale)], results, q, v)
        ctx.graph, ctx.scale, ctx.unfused, ctx.shared = graph, scale, unfused, edge_k is edge_v
        ctx.save_for_backward(*tensors, *results[1:])
        ctx.out, ctx.version = out.detach(), 0 if out.is_inference() else out._version
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> Any:
        saved = ctx.saved_tensors
        (q, k, v, edge_q, edge_k, edge_v), results = saved[:6], [ctx.out, *saved[7:]]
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
        notes = _empty(q, ctx.graph.num_edges, q.shape[1], 2)  # weights, and scores' gradients

        inputs = [*saved[:7], q.new_full((1,), ctx.scale), *results, d_out]
        outputs = [d_q, d_edge_q, d_edge_k, d_edge_v, notes]
        _launch(_load().backward_in, ctx.graph, "dst", inputs, outputs, q, v)
        inputs = [q, edge_q, d_out, notes]
        _launch(_load().backward_out, ctx.graph, "src", inputs, [d_k, d_v], q, v)
        return None, None, None, d_q, d_k, d_v, d_edge_q, d_edge_k, d_edge_v, None


def _by_autograd(ctx: Any, saved: Any, d_out: Tensor) -> list[Tensor | None]:
    again, needs = torch.is_grad_enabled(), ctx.needs_input_grad[3:9]
    with torch.enable_grad():
        # Views, so that a tensor that is given twice gets each of its two gradients once.
        tensors: list[Any] = [None if t is None else t.view_as(t) for t in saved]
        wanted = [t for t, needed in zip(tensors, needs, strict=False) if needed]
        found = iter(torch.autograd.grad(ctx.unfused(*tensors), wanted, d_out, create_graph=again))
    return [next(found) if needed else None for needed in needs]
