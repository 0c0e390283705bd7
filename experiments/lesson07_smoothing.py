"""The two runs that `train` makes on a node task, without smoothing and with it.

`train` keeps the one that validates better, whose test score is the column `test`.
"""

from experiments.common import grid, load, trained
from experiments.runner import Row
from gtutor.models import build_model

FIVE_SEEDS = ["mlp", "gcn", "gt", "gps", "lsat", "sapdgt-softmin"]
TWO_SEEDS = ["gt-reference", "sat", "lsat-subgraph", "graphormer", "sapdgt", "gps-no-gnn"]
TWO_SEEDS += ["gkat", "dgt"]


def jobs(done: list[Row]) -> list[Row]:
    citations = ["cora", "citeseer"]
    return [
        *grid(dataset=citations, model=FIVE_SEEDS, seed=range(5)),
        *grid(dataset=citations, model=TWO_SEEDS, seed=range(2)),
        *grid(dataset=["minesweeper"], model=["gt", "mlp"], seed=range(2)),  # where it might harm
    ]


def row(dataset: str, model: str, seed: int) -> Row:
    data = load(dataset)
    found: Row = {}
    for arm, rounds in {"plain": 0, "smoothed": 10}.items():
        network = build_model(model, data, seed=seed)
        network.smoothing = rounds
        scores = trained(network, data, seed)
        found |= {f"{part}_{arm}": scores[part] for part in ("valid", "test")}
    chosen = "smoothed" if found["valid_smoothed"] >= found["valid_plain"] else "plain"
    return found | {"chosen": chosen, "test": found[f"test_{chosen}"]}
