"""`gt` with its defaults, its ablations and the forest. Seed 0 of `gt` is the model that ships."""

from experiments.common import forest, grid, load, trained
from experiments.runner import Row
from gtutor.core.files import shipped
from gtutor.models import build_model
from gtutor.training import save_model

ARMS: dict[str, tuple[str, Row]] = {
    "gt": ("gt", {}),
    "gt-reference": ("gt-reference", {}),
    "gt, Laplacian": ("gt", {"encoding": "laplacian", "encoding_size": 8, "rings": False}),
    "gt, no positions": ("gt", {"encoding": "none", "rings": False}),
}


def jobs(done: list[Row]) -> list[Row]:
    datasets = ["bace", "molhiv"]
    ablations = ["gt, Laplacian", "gt, no positions"]
    return [
        *grid(dataset=datasets, experiment=[*ARMS, "forest"], seed=range(3)),
        *grid(dataset=datasets, experiment=["gt"], seed=range(3, 10)),
        *grid(dataset=["molhiv"], experiment=ablations, seed=range(3, 10)),
    ]


def row(dataset: str, experiment: str, seed: int) -> Row:
    data = load(dataset)
    if experiment == "forest":
        return forest(data, seed)
    name, options = ARMS[experiment]
    model = build_model(name, data, seed=seed, **options)
    scores = trained(model, data, seed)
    if (experiment, seed) == ("gt", 0):
        save_model(model, shipped("data") / "checkpoints" / f"gt-{dataset}.safetensors")
    return scores
