"""Today's models against `gine`. In one experiment, all arms have the same width and encodings."""

from dataclasses import replace
from typing import NamedTuple

from experiments.common import grid, load, trained
from experiments.runner import Row
from gtutor.models import build_model
from gtutor.training import Recipe


class Arm(NamedTuple):
    model: str
    options: Row
    recipe: Recipe


ZINC: Row = {"width": 64, "layers": 4, "dropout": 0.0, "rings": True, "pooling": ("sum",)}
WALKS = ZINC | {"encoding": "random_walk"}
VIRTUAL = ZINC | {"virtual_node": True}
SHORT = Recipe(
    epochs=12, batch_size=64, learning_rate=0.005, weight_decay=0.1, muon=True, validate_every=1000
)
DEEP: Row = {"width": 32, "layers": 8, "dropout": 0.5, "encoding": "none"}
NO_SHORTCUTS: Row = {"degree": 0, "virtual_nodes": 0}
BOARD = Recipe(epochs=200, learning_rate=0.02, negatives_per_positive=None, keep_best_of=10)
EXPERIMENTS = {
    "zinc_short": {
        "GINE": Arm("gine", VIRTUAL, SHORT),
        "GT": Arm("gt", ZINC, SHORT),
        "GRIT": Arm("grit", ZINC, SHORT),
        "Exphormer": Arm("exphormer", ZINC, SHORT),
        "SGFormer": Arm("sgformer", WALKS, SHORT),
        "SGFormer, no attention": Arm("sgformer", WALKS | {"attention": "none"}, SHORT),
    },
    "zinc_long": {  # the epochs are such that both take about the same time
        "GT": Arm("gt", ZINC, replace(SHORT, epochs=130, learning_rate=0.004)),
        "GINE": Arm("gine", VIRTUAL, replace(SHORT, epochs=160, learning_rate=0.006)),
    },
    "minesweeper": {
        "GINE": Arm("gine", DEEP, BOARD),
        "GINE, 2 layers": Arm("gine", DEEP | {"layers": 2}, BOARD),
        "Exphormer": Arm("exphormer", DEEP, BOARD),
        "Exphormer, 2 layers": Arm("exphormer", DEEP | {"layers": 2}, BOARD),
        "Exphormer, own edges only": Arm("exphormer", DEEP | NO_SHORTCUTS, BOARD),
        "SGFormer": Arm("sgformer", DEEP, BOARD),
        "SGFormer, each node scaled": Arm("sgformer", DEEP | {"attention": "node"}, BOARD),
        "SGFormer, no attention": Arm("sgformer", DEEP | {"attention": "none"}, BOARD),
    },
}


def jobs(done: list[Row]) -> list[Row]:
    grids = (grid(experiment=[name], arm=arms, seed=range(3)) for name, arms in EXPERIMENTS.items())
    return [job for each in grids for job in each]


def row(experiment: str, arm: str, seed: int) -> Row:
    if experiment == "minesweeper":
        data = load("minesweeper")
    else:  # the element, the charge and the bond's type, as in the benchmark
        data = load("zinc_subset").keep_columns(nodes=[0, 3], edges=[0])
    name, options, recipe = EXPERIMENTS[experiment][arm]
    model = build_model(name, data, seed=seed, **options)
    size = sum(weight.numel() for weight in model.parameters())
    about = {"model": name, "epochs": recipe.epochs, "parameters": size}
    return about | trained(model, data, seed, recipe)
