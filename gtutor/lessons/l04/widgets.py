"""The widgets of lesson 4. Each hands data to the file of JavaScript that has its name."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from gtutor.attention import random_features
from gtutor.keys import keyed
from gtutor.lessons.l04 import figures
from gtutor.widgets.explorable import Explorable
from gtutor.widgets.payload import Json, floats, levels

COUNTS = [4**n for n in range(7)]
SIZES = [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2]
DRAWS = 3  # of W
QUERIES = 32  # at most, in a heat map
SMALLEST_WEIGHT = 1e-6
RANKS = [1, 2, 4, 8, 12, 15, 24, 40]


@keyed
def bumps(x: Tensor) -> Explorable:
    """x is a vector of the plane, from which the reader starts."""
    if x.shape != (2,):
        raise ValueError(f"x must have 2 entries to be drawn, but has the shape {list(x.shape)}.")
    counts = [1, 2, 8, 32, 128, 512]
    draws = [random_features(2, counts[-1], orthogonal=False, seed=seed) for seed in range(6)]

    axis = torch.linspace(-2, 2, 81)
    y = torch.cartesian_prod(axis, axis).flip(1)  # every point of a grid
    products = torch.exp((x + y) @ draws[0][:8].T - (x @ x + (y**2).sum(1, keepdim=True)) / 2)
    panels = {"exact": torch.exp(y @ x).view(81, 81), "r = 8": products.mean(1).view(81, 81)}
    still = figures.kernel(x, axis, panels, title="The estimate is a sum of bumps")
    return Explorable({"x": x, "counts": counts, "draws": [floats(W) for W in draws]}, still)


@keyed
def features(
    compare: Callable[[int, float, bool, int], tuple[Tensor, Tensor, float, float]],
) -> Explorable:
    """`compare(r, size, orthogonal, seed)` gives the exact and the estimated weights, the error of
    the output, and the error of plain averaging."""

    def estimate(r: int, size: float, orthogonal: bool, seed: int) -> Json:
        _, weights, error, _ = compare(r, size, orthogonal, seed)
        return {"weights": levels(weights[:QUERIES], floor=SMALLEST_WEIGHT), "error": error}

    def at(size: float) -> Json:
        exact, _, _, averaging = compare(1, size, False, 0)
        estimates = [
            [[estimate(r, size, orthogonal, seed) for seed in range(DRAWS)] for r in COUNTS]
            for orthogonal in (False, True)
        ]
        packed = levels(exact[:QUERIES], floor=SMALLEST_WEIGHT)
        return {"size": size, "exact": packed, "averaging": averaging, "estimates": estimates}

    exact, weights, error, averaging = compare(64, 0.5, False, 0)
    verdict = "better" if error < averaging else "worse"
    title = f"Output error {error:.2f}: {verdict} than plain averaging, {averaging:.2f}"
    still = figures.comparison(exact, weights, title=title)
    return Explorable({"counts": COUNTS, "sizes": [at(size) for size in SIZES]}, still)


@keyed
def rank(biases: Mapping[str, Tensor], approximate: Callable[[Tensor, int], Tensor]) -> Explorable:
    """`approximate(bias, rank)` is the nearest matrix of that rank."""
    listed = []
    for name, bias in biases.items():
        ranks = [*(rank for rank in RANKS if rank < len(bias)), len(bias)]
        errors = [levels(approximate(bias, rank) - bias) for rank in ranks]
        listed.append({"name": name, "exact": floats(bias), "ranks": ranks, "errors": errors})

    name, bias = next(iter(biases.items()))
    estimate = approximate(bias, 4)
    title = f"{name} at rank 4: the worst entry is off by {(estimate - bias).abs().max():.2f}"
    still = figures.comparison(bias, estimate, title=title, label="bias", error_top=3)
    return Explorable({"biases": listed}, still)
