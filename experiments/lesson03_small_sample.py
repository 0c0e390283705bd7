"""The model and the recipe of DGL's tutorial. Each seed draws its own sample of molhiv."""

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.models import build_model
from gtutor.training import Recipe, bootstrap_interval, evaluate, predict, train

RECIPE = Recipe(
    batch_size=256, learning_rate=1e-3, weight_decay=0, one_cycle=False, negatives_per_positive=None
)


def jobs(done: list[Row]) -> list[Row]:
    return grid(seed=range(8))


def row(seed: int) -> Row:
    sample = load("molhiv").sample(2000, 1000, 1000, seed=seed)
    model = build_model("gt-reference", sample, seed=seed)
    train(model, sample, RECIPE, seed=seed, device="cpu")
    ids = sample.split["test"]
    low, high = bootstrap_interval(sample.labels[ids], predict(model, sample.graph.select(ids)))
    return {
        **{f"{part}_actives": int(sample.labels[i].sum()) for part, i in sample.split.items()},
        **{part: evaluate(model, sample, part) for part in sample.split},
        "test_low": low,
        "test_high": high,
        "whole_test": evaluate(model, load("molhiv"), "test"),
    }
