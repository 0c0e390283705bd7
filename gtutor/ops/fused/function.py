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

from gtutor.core.edges import CheckedEdges
from gtutor.core.threads import run_all
from gtutor.graph import Graph, checked_edges
from gtutor.ops.checks import is_transformed

MAX_DIM = 256  # of a head, which the kernels hold as one vector
BUNDLE = 64  # entries, of several heads; more would not fit into the registers
WORK_PER_THREAD = 50_000  # edges × width; less is not worth waking a thread for
MOST_PIECES = 64
MANY_GRAPHS = 16  # if no graph has more than one in so many nodes, threads can take whole graphs

Grouping = tuple[np.ndarray, np.ndarray, np.ndarray]  # start, edge and end, as `kernels.group` has
Shape = tuple[tuple[bool, ...], ...]  # of a vector; see vectors.py
Sizes = tuple[int, Shape, Shape, Shape]
NO_KINDS = np.zeros(0, np.int64)
_compiled: set[tuple[object, np.dtype, Sizes]] = set()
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
    if is_transformed() or any(unpack_dual(t).tangent is not None for t in tensors):
        return "torch.func, torch.compile and forward-mode derivatives cannot see into it"
    return _why_no_kernels()


def attend(
    graph: Graph,
    scale: float,
    unfused: Callable[..., Tensor],
    kinds: Tensor | None,
    *tensors: Tensor | None,
) -> Tensor:
    """`tensors` are q, k, v, edge_q, edge_k, edge_v, and dropout's factor for each weight.

    With `kinds` [edges], which must have been checked, there is no edge_q, and edge_k and edge_v
    are one table with a row for each kind. `unfused` computes the same from the tensors in plain
    torch, for second derivatives.
    """
    return _Attention.apply(checked_edges(graph), scale, unfused, kinds, *tensors)


def _bundled(heads: int, dim: int, value_dim: int) -> Sizes:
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


def _flat(
    tensors: Sequence[Tensor | np.ndarray | None], empty: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Flat arrays for the kernels. One that is not given is `empty`."""
    arrays = (t.numpy(force=True) if isinstance(t, Tensor) else t for t in tensors)
    return tuple(empty if array is None else array.ravel() for array in arrays)


def _cut(start: np.ndarray, width: int, sizes: np.ndarray | None = None) -> np.ndarray:
    """Where to cut the nodes into pieces with about equally many edges, from 0 to the last.

    Given the graphs' `sizes`, it cuts only between graphs. The pieces do not depend on the number
    of threads, and so neither do the bits of a sum.
    """
    edges = int(start[-1])
    pieces = min(MOST_PIECES, max(1, edges * width // WORK_PER_THREAD))
    cuts = start.searchsorted(np.arange(pieces + 1) * edges // pieces)
    if sizes is not None:
        ends = sizes.cumsum()
        cuts[1:] = ends[ends.searchsorted(cuts[1:])]
    cuts[-1] = len(start) - 2
    return cuts


def _launch(
    kernel: Callable[..., None],
    grouping: Grouping,
    cuts: np.ndarray,
    inputs: Sequence[Tensor | np.ndarray | None],
    outputs: Sequence[Tensor | None],
    sizes: Sizes,
) -> None:
    """Share the pieces out among the threads. `inputs` starts with q."""
    (q,) = _flat(inputs[:1], cuts)
    arguments = grouping, _flat(inputs, q[:0]), _flat(outputs, q[:0]), sizes
    pieces = len(cuts) - 1
    threads = min(torch.get_num_threads(), pieces)
    jobs = min(pieces, threads * (4 if threads > 1 and pieces == MOST_PIECES else 1))

    def job(first: int, last: int) -> None:
        kernel(first, last, *arguments)

    if (kernel, q.dtype, sizes) not in _compiled:
        job(0, 0)  # any compiling happens here, where Ctrl-C works
        _compiled.add((kernel, q.dtype, sizes))
    ends = cuts.tolist()
    run_all(job, list(pairwise(ends[n * pieces // jobs] for n in range(jobs + 1))), threads)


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
        kinds: Tensor | None,
        *tensors: Tensor,
    ) -> Tensor:
        q, _, v, _, edge_k, edge_v, _ = tensors
        out = _empty(v)
        results = out, q.new_empty(q.shape[:2]), q.new_empty(q.shape[:2])
        ctx.sizes = _bundled(q.shape[1], q.shape[2], v.shape[2])
        ctx.kinds = NO_KINDS if kinds is None else kinds.numpy()
        inputs = [*tensors, ctx.kinds, q.new_full((1,), scale)]
        into = _group(edges, "dst", len(q))
        cuts = _cut(into[0], q.shape[1] * q.shape[2])
        _launch(_kernels().forward, into, cuts, inputs, results, ctx.sizes)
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
        # Someone differentiates the gradients in turn, asks for many at once, or changed `out`.
        if (
            torch.is_grad_enabled()
            or not torch._C._has_storage(d_out)
            or ctx.out._version != ctx.version
        ):
            return None, None, None, None, *_by_autograd(ctx, saved[:7], d_out), None
        return None, None, None, None, *_by_kernels(ctx, saved, d_out.contiguous()), None


def _by_kernels(ctx: Any, saved: Sequence[Tensor], d_out: Tensor) -> list[Tensor | None]:
    q, k, v, edge_q, edge_k, edge_v = saved[:6]
    edges = ctx.edges
    nodes, heads, dim = q.shape
    graph_sizes = edges.sizes.numpy()
    one_pass = 0 < graph_sizes.max(initial=0) * MANY_GRAPHS <= nodes
    into = _group(edges, "dst", nodes)
    cuts = _cut(into[0], heads * dim, graph_sizes if one_pass else None)

    wanted = ctx.needs_input_grad[7:10]
    d_q, d_k, d_v = (_empty(t) for t in (q, k, v))
    d_edge_q = _empty(edge_q) if wanted[0] else None
    d_edge_k = _empty(edge_k) if wanted[1] else None
    # The kernel takes a gradient for edge_k and none for edge_v to mean that they are one.
    apart = edge_v is not None and not ctx.shared and (wanted[1] or wanted[2])
    d_edge_v = _empty(edge_v) if apart else None
    copy = NO_KINDS
    if len(ctx.kinds) and wanted[1]:
        d_edge_k = edge_k.new_zeros(len(cuts) - 1, *edge_k.shape)
        copy = np.repeat(np.arange(len(cuts) - 1) * len(edge_k), np.diff(cuts))
    # The weights, and the scores' gradients.
    notes = None if one_pass else _empty(q, len(edges.src), q.shape[1], 2)

    scale = q.new_full((1,), ctx.scale)
    inputs = [*saved[:7], ctx.kinds, scale, ctx.out, *saved[7:], d_out, copy]
    outputs = [
        d_q,
        d_edge_q,
        d_edge_k,
        d_edge_v,
        notes,
        *([d_k, d_v] if one_pass else [None, None]),
    ]
    _launch(_kernels().backward_in, into, cuts, inputs, outputs, ctx.sizes)
    if not one_pass:
        out_of = _group(edges, "src", len(q))
        cuts = _cut(out_of[0], heads * dim)
        kernel = _kernels().backward_out
        _launch(kernel, out_of, cuts, [q, edge_q, d_out, notes], [d_k, d_v], ctx.sizes)
    if len(copy) and d_edge_k is not None:
        d_edge_k = d_edge_k.sum(0)
    return [d_q, d_k, d_v, d_edge_q, d_edge_k, d_edge_v]


def _by_autograd(ctx: Any, saved: Sequence[Tensor | None], d_out: Tensor) -> list[Tensor | None]:
    again = torch.is_grad_enabled()
    needs = ctx.needs_input_grad[4:10]
    with torch.enable_grad():
        # Views, so that a tensor that is given twice gets each of its two gradients once.
        tensors = [None if t is None else t.view_as(t) for t in saved]
        wanted = [t for t, needed in zip(tensors, needs, strict=False) if needed and t is not None]
        found = iter(torch.autograd.grad(ctx.unfused(*tensors), wanted, d_out, create_graph=again))
    return [next(found) if needed else None for needed in needs]
