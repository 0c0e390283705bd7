"""Do batches with neighbour sampling score as well as steps on the whole graph?

Both get the default recipe, with the changes in BATCHES for batches. Smoothing is not tried on
tolokers, whose neighbours' labels differ. nagphormer samples nothing, and always gets batches.
"""

from dataclasses import replace

from experiments.common import grid, load, trained
from experiments.runner import Row
from gtutor.models import build_model
from gtutor.training import recipe_for

BATCHES = {"pubmed": (30, 30, 10), "tolokers": (1024, 20, 30)}  # batch_size, epochs, fan_out
SEEDS = {"pubmed": 3, "tolokers": 1}


def jobs(done: list[Row]) -> list[Row]:
    found = []
    for name, seeds in SEEDS.items():
        for model in ("gt", "gcn", "nagphormer"):
            ways = ["batches"] if model == "nagphormer" else ["batches", "whole graph"]
            found += grid(dataset=[name], model=[model], steps_on=ways, seed=range(seeds))
    return found


def row(dataset: str, model: str, steps_on: str, seed: int) -> Row:
    data = load(dataset)
    network = build_model(model, data, seed=seed)
    recipe = recipe_for(data, network)
    if dataset == "tolokers":
        recipe = replace(recipe, smoothing=())
    if steps_on == "batches" and model != "nagphormer":
        size, epochs, fan_out = BATCHES[dataset]
        recipe = replace(recipe, batch_size=size, epochs=epochs, fan_out=fan_out)
    return {"metric": data.task.metric} | trained(network, data, seed, recipe)
