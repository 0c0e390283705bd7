"""The expected winners, their rivals and the controls get ten seeds, and the other arms three."""

from functools import lru_cache

import torch
from torch import nn

from experiments.common import grid, trained
from experiments.runner import Row
from gtutor.datasets import Dataset, probe
from gtutor.models import Network, build_model
from gtutor.training import Recipe, evaluate
from gtutor.training.baselines import trivial_score

BLIND: Row = {"encoding": "none"}
ARMS: dict[str, tuple[str, Row]] = {
    "GCN, 6 layers": ("gcn", {"layers": 6}),
    "GINE": ("gine", BLIND | {"layers": 2}),
    "GINE, random walks": ("gine", {"layers": 2}),
    "GINE, 6 layers, virtual node": ("gine", BLIND | {"layers": 6, "virtual_node": True}),
    "GINE, 6 layers": ("gine", BLIND | {"layers": 6}),
    "GINE, 16 layers": ("gine", BLIND | {"layers": 16}),
    "linear attention": ("gps-no-gnn", BLIND),
    "Graphormer": ("graphormer", {"heads": 8, "max_distance": 47, "local_start": False}),
    "SAPDGT": ("sapdgt", {}),
    "SAPDGT, softmin": ("sapdgt-softmin", {}),
}
DEEP = ["GCN, 6 layers", "GINE, 6 layers, virtual node"]
CAST = {
    "neighbours": {"winner": ["GINE"], "rival": ["linear attention"]},
    "twins": {"winner": ["Graphormer"], "rival": DEEP, "other": ["GINE, random walks"]},
    "distance": {
        "winner": ["Graphormer"],
        "rival": DEEP,
        "other": ["SAPDGT", "SAPDGT, softmin", "GINE, 6 layers", "GINE, 16 layers"],
    },
    "lookup": {"winner": ["linear attention"], "rival": DEEP, "other": ["Graphormer", "SAPDGT"]},
    "lookup-wide": {"control": ["GINE, 6 layers"]},
    "lookup-narrow": {"control": ["GINE, 6 layers"]},
}
STEPS = {
    "neighbours": 300,
    "twins": 800,
    "distance": 1000,
    "lookup": 1500,
    "lookup-wide": 1500,
    "lookup-narrow": 1500,
}
GRAPHS = dict.fromkeys(CAST, 20_000) | {"distance": 5_000}  # it has only 24 different graphs
make_probe = lru_cache(maxsize=1)(probe)


def jobs(done: list[Row]) -> list[Row]:
    found = []
    for name, cast in CAST.items():
        for role, arms in cast.items():
            seeds = range(3 if role == "other" else 10)
            found += grid(probe=[name], role=[role], arm=arms, seed=seeds)
    return found


@torch.no_grad()
def recompute_norms(model: Network, data: Dataset) -> None:
    """Give each BatchNorm the statistics of one batch of 500 training graphs.

    Most nodes of a ring have the same vector, so some columns hardly vary. The small errors in the
    running averages from training then grow from layer to layer.
    """
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d):
            module.momentum = 1.0
    model.train()(model.prepare(data.graph.select(data.split["train"][:500])))


def row(probe: str, role: str, arm: str, seed: int) -> Row:
    """An error is a mean absolute error, or the share of wrong answers."""
    data = make_probe(probe, GRAPHS[probe])
    name, options = ARMS[arm]
    model = build_model(name, data, seed=seed, width=32, dropout=0.0, **options)
    recipe = Recipe(
        steps=STEPS[probe],
        batch_size=32,
        learning_rate=0.004,
        negatives_per_positive=None,
        validate_every=STEPS[probe],
    )
    scores = trained(model, data, seed, recipe) | {"trivial": trivial_score(data, "test")}
    if probe == "distance":
        scores["test_with_running_averages"] = scores["test"]
        recompute_norms(model, data)
        scores |= {part: evaluate(model, data, part) for part in ("valid", "test")}
    if data.task.metric == "accuracy":
        scores |= {part: 1 - scores[part] for part in ("valid", "test", "trivial")}
    return {"model": name} | scores
