"""The test scores of `gt-distilled` and `gt+forest`, as `gtutor train` gets them."""

from experiments.common import grid, load, trained
from experiments.runner import Row
from gtutor.models import BlendedGT, build_model
from gtutor.training import evaluate


def jobs(done: list[Row]) -> list[Row]:
    on_tables = grid(dataset=["ESOL", "BBBP", "BACE"], model=["gt+forest"], seed=range(5))
    return on_tables + grid(dataset=["molhiv"], model=["gt-distilled", "gt+forest"], seed=range(10))


def row(dataset: str, model: str, seed: int) -> Row:
    data = load(dataset)
    network = build_model(model, data, seed=seed)
    scores: Row = {"metric": data.task.metric} | trained(network, data, seed)
    if isinstance(network.body, BlendedGT):
        for name, blend in [("forest_alone", 1.0), ("transformer_alone", 0.0)]:
            network.body.blend = blend
            scores[name] = evaluate(network, data, "test")
    return scores
