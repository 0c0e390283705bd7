"""A training step of a one-layer LSAT (width 64, 4 heads, r = 64) on a million nodes."""

import time

import torch
from _regular import prepared, training_step
from _timing import Row, main, peak_bytes, summary


def measure(quick: bool, device: str) -> list[Row]:
    nodes = 1000 if quick else 1_000_000
    setting = prepared("lsat", nodes, 64, device)
    start = time.perf_counter()
    training_step(*setting)
    row: Row = {"nodes": nodes, **summary([time.perf_counter() - start])}
    row["process's peak, GB"] = round(peak_bytes() / 1e9, 1)
    if setting[2].is_cuda:
        row["GPU's peak, GB"] = round(torch.cuda.max_memory_allocated() / 1e9, 1)
    return [row]


if __name__ == "__main__":
    main(__doc__, measure, device=True)
