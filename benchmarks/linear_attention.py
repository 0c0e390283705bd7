"""Linear attention against torch's exact attention, forward, with 4 heads of 16 and r = 64."""

from functools import partial

import torch
from _timing import Row, interleaved, main
from torch.nn.functional import scaled_dot_product_attention

from gtutor.attention import linear_attention, random_features
from gtutor.measure import megabytes


def measure(quick: bool) -> list[Row]:
    middle = 1024 if quick else 16_384
    features, sides = random_features(16, 64), {}
    for nodes in (middle // 10, middle, 10 * middle):
        q, k, v = torch.randn(3, nodes, 4, 16)
        sides[f"linear, {nodes:,} nodes"] = partial(linear_attention, q, k, v, features)
    # [batch, heads, nodes, dim] and contiguous, so that torch uses its fused kernel.
    exact = f"exact, {middle:,} nodes"
    sides[exact] = partial(scaled_dot_product_attention, *torch.randn(3, 1, 4, middle, 16))
    times = interleaved(sides, 2 if quick else 11)
    rows: list[Row] = [{"work": w, **times[w], "MB": round(megabytes(sides[w]), 2)} for w in sides]
    rows[1]["speed against exact"] = round(times[exact]["ms"] / rows[1]["ms"], 1)
    for smaller, larger in [rows[:2], rows[1:3]]:
        larger["time growth"] = round(larger["ms"] / smaller["ms"], 1)
        larger["memory growth"] = round(larger["MB"] / smaller["MB"], 1)
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
