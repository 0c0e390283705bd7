"""Whole models, LSAT against SAT: one layer, 4 heads, r = 64, 5 classes, on 6-regular graphs.

A training step includes the optimiser's. SAT is held to torch's fused attention, or fails.
"""

from collections.abc import Callable
from functools import partial

from _regular import evaluation_step, prepared, training_step
from _timing import Row, interleaved, main
from torch.nn.attention import SDPBackend, sdpa_kernel

FUSED = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
STEPS: dict[str, Callable[..., float]] = {"evaluation": evaluation_step, "training": training_step}


def measure(quick: bool, device: str) -> list[Row]:
    sizes = [256] if quick else [round(2 ** (half / 2)) for half in range(22, 29)]
    rows = []
    for width in [32] if quick else [32, 64, 128]:
        for nodes in sizes:
            models = {name: prepared(name, nodes, width, device) for name in ("sat", "lsat")}
            for mode, step in STEPS.items():
                sides = {name: partial(step, *setting) for name, setting in models.items()}
                with sdpa_kernel(FUSED):
                    times = interleaved(sides, 3 if nodes > 5000 else 7)
                row: Row = {"width": width, "nodes": nodes, "mode": mode, **times["lsat"]}
                speedup = round(times["sat"]["ms"] / row["ms"], 1)
                rows.append(row | {"sat_ms": times["sat"]["ms"], "speedup": speedup})
    return rows


if __name__ == "__main__":
    main(__doc__, measure, device=True)
