"""The compiled loops. Each works on a range of nodes, and writes only what those nodes own.

Tensors come flat, as one vector after another: head h of row r is number `r * heads + h`. One that
is not given is empty. `D` and `V` are tuples as long as a head of k and of v. A tuple's length is
part of its type, so numba compiles for each size.
"""

from typing import Any

import numba
import numpy as np

from gtutor.ops._fused._vectors import dot, exp, load, prefetch, store, zeros

AHEAD = 16  # edges, by which the fetching runs ahead of the arithmetic


def compiled(function: Any) -> Any:
    # `_nrt` counts the references to arrays, atomically, which costs more than the arithmetic.
    options = {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder can be written
        return numba.njit(**options)(function)


@compiled
def group(owner: Any, other: Any, start: Any, edge: Any, end: Any) -> None:
    """A counting sort. Node i's edges become `edge[start[i] : start[i + 1]]`, with ends `end[...]`.

    `start` comes as nodes + 2 zeros.
    """
    for i in owner:
        start[i + 2] += 1
    for i in range(len(start) - 2):
        start[i + 2] += start[i + 1]
    for e in range(len(owner)):
        place = start[owner[e] + 1]
        edge[place], end[place] = e, other[e]
        start[owner[e] + 1] += 1


@compiled
def forward(first: int, last: int, into: Any, inputs: Any, outputs: Any, sizes: Any) -> None:
    """The online softmax: a running top score, total and weighted sum."""
    (start, edge, src), (q, k, v, edge_q, edge_k, edge_v, keep, scale) = into, inputs
    (out, tops, shares), (heads, D, V) = outputs, sizes
    number = q.dtype.type
    for i in range(first, last):
        for h in range(heads):
            ih = i * heads + h
            query, mixed = load(q, ih, D), zeros(v, V)
            top, total = np.finfo(q.dtype).min, number(0)
            for place in range(start[i], start[i + 1]):
                soon = src[min(place + AHEAD, len(src) - 1)] * heads + h
                prefetch(k, soon, D)
                prefetch(v, soon, V)
                jh, eh = src[place] * heads + h, edge[place] * heads + h
                key, value = load(k, jh, D), load(v, jh, V)
                s = dot(query, key + load(edge_k, eh, D) if len(edge_k) else key)
                s = (s + dot(load(edge_q, eh, D), key) if len(edge_q) else s) * scale[0]
                # Either this edge shrinks or all before it do, so one exp is enough.
                small, rises = exp(-abs(s - top)), number(s > top)
                old, new, top = max(small, number(1) - rises), max(small, rises), max(top, s)
                total = total * old + new
                value = value + load(edge_v, eh, V) if len(edge_v) else value
                mixed = old * mixed + (new * keep[eh] if len(keep) else new) * value
            tops[ih], shares[ih] = top, number(1) / total if total else total
            store(out, ih, shares[ih] * mixed)


@compiled
def backward_in(first: int, last: int, into: Any, inputs: Any, outputs: Any, sizes: Any) -> None:
    """What belongs to a destination: its query's gradient, and those of its edges."""
    (start, edge, src), (heads, D, V) = into, sizes
    q, k, v, edge_q, edge_k, edge_v, keep, scale, out, tops, shares, d_out = inputs
    d_q, d_edge_q, d_edge_k, d_edge_v, notes = outputs
    for i in range(first, last):
        for h in range(heads):
            ih = i * heads + h
            query, pull, d_query = load(q, ih, D), load(d_out, ih, V), zeros(q, D)
            mean = dot(pull, load(out, ih, V))  # of the weights' gradients, with no loop
            top, share = tops[ih], shares[ih]
            for place in range(start[i], start[i + 1]):
                soon = src[min(place + AHEAD, len(src) - 1)] * heads + h
                prefetch(k, soon, D)
                prefetch(v, soon, V)
                jh, eh = src[place] * heads + h, edge[place] * heads + h
                own_key, value = load(k, jh, D), load(v, jh, V)
                key = own_key + load(edge_k, eh, D) if len(edge_k) else own_key
                value = value + load(edge_v, eh, V) if len(edge_v) else value
                s = dot(query, key)  # cheaper to compute again than to store
                s = (s + dot(load(edge_q, eh, D), own_key) if len(edge_q) else s) * scale[0]
                w = exp(min(s - top, q.dtype.type(0))) * share
                kept = w * keep[eh] if len(keep) else w
                d_s = (kept * dot(pull, value) - w * mean) * scale[0]
                notes[2 * eh], notes[2 * eh + 1] = kept, d_s
                d_query = d_query + d_s * key
                if len(d_edge_q):
                    store(d_edge_q, eh, d_s * own_key)
                if len(d_edge_v):
                    store(d_edge_v, eh, kept * pull)
                if len(d_edge_k) and len(edge_v) and not len(d_edge_v):  # one tensor is both
                    store(d_edge_k, eh, d_s * query + kept * load(d_out, ih, D))
                elif len(d_edge_k):
                    store(d_edge_k, eh, d_s * query)
            store(d_q, ih, d_query)


@compiled
def backward_out(first: int, last: int, out_of: Any, inputs: Any, outputs: Any, sizes: Any) -> None:
    """What belongs to a source. A pass of its own, so that no two threads add to one row."""
    (start, edge, dst), (q, edge_q, d_out, notes) = out_of, inputs
    (d_k, d_v), (heads, D, V) = outputs, sizes
    for j in range(first, last):
        for h in range(heads):
            d_key, d_value = zeros(q, D), zeros(q, V)
            for place in range(start[j], start[j + 1]):
                later = min(place + AHEAD, len(dst) - 1)
                prefetch(notes, edge[later] * heads + h, (0, 0))
                prefetch(q, dst[later] * heads + h, D)
                prefetch(d_out, dst[later] * heads + h, V)
                ih, eh = dst[place] * heads + h, edge[place] * heads + h
                query = load(q, ih, D) + load(edge_q, eh, D) if len(edge_q) else load(q, ih, D)
                d_key = d_key + notes[2 * eh + 1] * query
                d_value = d_value + notes[2 * eh] * load(d_out, ih, V)
            store(d_k, j * heads + h, d_key)
            store(d_v, j * heads + h, d_value)
