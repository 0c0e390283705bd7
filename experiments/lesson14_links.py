"""Models of links against the best heuristic, over five splits, and what the attention adds.

A split's number is also its model's seed. Every model gets its default options and recipe.
"""

import time

from experiments.common import grid, load
from experiments.runner import Row
from gtutor.datasets import link_task
from gtutor.models import build_model
from gtutor.training import link_ranks, mrr, train
from gtutor.training.network_rivals import best_heuristic
from gtutor.training.ranking import Method

NETWORKS = ["flights", "cora", "citeseer"]


def jobs(done: list[Row]) -> list[Row]:
    methods = ["pair-attention", "best heuristic", "no attention", "gcn"]
    return grid(method=methods, dataset=NETWORKS, split=range(5))


def row(method: str, dataset: str, split: int) -> Row:
    data = link_task(load(dataset), seed=split)
    start = time.process_time()
    found: Method
    if method == "best heuristic":
        found = best_heuristic(data)
        valid = mrr(link_ranks(found, data, "valid"))
    else:
        options = {"attention": False} if method == "no attention" else {}
        found = build_model("pair-attention" if options else method, data, seed=split, **options)
        valid = max(each.valid or 0 for each in train(found, data, seed=split, device="cpu"))
    ranks = link_ranks(found, data, "test")
    return {
        "heuristic": found if isinstance(found, str) else "",
        "valid": valid,
        "test": mrr(ranks),
        "hits_at_10": float((ranks <= 10).float().mean()),
        "cpu_seconds": round(time.process_time() - start, 1),
    }
