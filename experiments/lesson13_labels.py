"""How many labels is pre-training worth? Each model learns from a part of one large table."""

from experiments.common import grid, load
from experiments.lesson13_tables import answers
from experiments.runner import Row
from gtutor.training import score

TABLE = "chembl234_ki"
FROM_SCRATCH = 800  # steps at least, since a few epochs of a few labels teach a new model little


def jobs(done: list[Row]) -> list[Row]:
    models = ["gaussian process", "gt-large", "gt-pretrained"]
    return grid(model=models, labels=[100, 200, 400, 800, 1600], seed=range(2))


def row(model: str, labels: int, seed: int) -> Row:
    """The seed also draws the molecules, which are the same for each model."""
    data = load(TABLE)
    data = data.sample(labels, 32, len(data.split["test"]), seed=seed)
    test = data.split["test"]
    found = answers(data, model, seed, FROM_SCRATCH)
    return {"test": score("rmse", data.labels[test], found[test])}
