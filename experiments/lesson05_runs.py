"""Linear attention with each kind of bias from anchors, and the trivial answer."""

from experiments.common import grid, load, trained
from experiments.runner import Row
from gtutor.models import build_model
from gtutor.training.baselines import trivial_score

ARMS: dict[str, tuple[str, Row]] = {
    "no bias": ("sapdgt", {"distance_bias": False}),
    "as published": ("sapdgt", {}),
    "soft minimum": ("sapdgt-softmin", {}),
}


def jobs(done: list[Row]) -> list[Row]:
    datasets = ["proteins", "bace"]
    trivial = grid(dataset=datasets, experiment=["trivial"], seed=[0])
    return grid(dataset=datasets, experiment=ARMS, seed=range(5)) + trivial


def row(dataset: str, experiment: str, seed: int) -> Row:
    data = load(dataset)
    if experiment == "trivial":
        return {part: trivial_score(data, part) for part in ("valid", "test")}
    name, options = ARMS[experiment]
    return trained(build_model(name, data, seed=seed, **options), data, seed)
