"""Regenerate the result tables and checkpoints in data/ that lesson 3 reads.

    python tools/make_results.py [search] [runs] [small-sample]

With no argument it does all three. It needs molhiv; docs/benchmarks.md says how long each takes.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd

from gtutor._files import shipped, write_whole
from gtutor.datasets import Dataset, load
from gtutor.datasets._results import FORMAT_VERSION
from gtutor.models import build_model
from gtutor.training import (
    Recipe,
    bootstrap_interval,
    evaluate,
    predict,
    roc_auc,
    save_model,
    train,
)
from gtutor.training._baselines import forest_scores

Row = dict[str, Any]

# The recipe of DGL's tutorial: 2,000 / 1,000 / 1,000 molecules, and plain Adam at a fixed rate.
SMALL_SAMPLE = (2000, 1000, 1000)
SMALL_RECIPE = Recipe(
    batch_size=256, learning_rate=1e-3, weight_decay=0, one_cycle=False, negatives_per_positive=None
)


def search() -> Iterator[Row]:
    """The candidates for the defaults of `gt`. The test set is never scored here."""
    molhiv = load("molhiv")
    for width, layers in [(32, 2), (48, 2), (64, 3)]:
        for pooling in [("mean",), ("mean", "max")]:
            for dropout in [0.1, 0.3]:
                for seed in range(3):
                    options: Row = {"width": width, "layers": layers, "dropout": dropout}
                    model = build_model("gt", molhiv, seed=seed, pooling=pooling, **options)
                    valid = train(model, molhiv, seed=seed)[-1].valid
                    yield options | {"pooling": "+".join(pooling), "seed": seed, "valid": valid}


def runs() -> Iterator[Row]:
    """Each model on the whole split, over several seeds. Also writes the checkpoints."""
    experiments: list[tuple[str, str, Row, int]] = [
        ("gt", "gt", {}, 10),
        ("gt, Laplacian", "gt", {"encoding": "laplacian", "encoding_size": 8}, 5),
        ("gt, no positions", "gt", {"encoding": "none"}, 5),
        ("gt-reference", "gt-reference", {}, 3),
    ]
    for dataset in map(load, ["molhiv", "bace"]):
        for experiment, name, options, seeds in experiments:
            for seed in range(seeds):
                start = time.perf_counter()
                model = build_model(name, dataset, seed=seed, **options)
                valid = train(model, dataset, seed=seed)[-1].valid
                test = evaluate(model, dataset, "test")
                yield _run(dataset, experiment, seed, valid, test, start)
                if (experiment, seed) == ("gt", 0):
                    save_model(model, shipped("data") / f"checkpoints/gt-{dataset.name}.safetensors")
        for seed in range(3):
            start = time.perf_counter()
            scores = forest_scores(dataset, seed=seed)
            valid, test = (
                roc_auc(dataset.labels[ids], scores[ids])
                for ids in (dataset.split["valid"], dataset.split["test"])
            )
            yield _run(dataset, "forest", seed, valid, test, start)


def _run(
    dataset: Dataset, experiment: str, seed: int, valid: float | None, test: float, start: float
) -> Row:
    seconds = round(time.perf_counter() - start)
    names = {"dataset": dataset.name, "experiment": experiment, "seed": seed}
    return names | {"valid": valid, "test": test, "seconds": seconds}


def small_sample() -> Iterator[Row]:
    """The tutorial's model and recipe. Each seed draws its own sample of molhiv."""
    molhiv = load("molhiv")
    for seed in range(8):
        sample = molhiv.sample(*SMALL_SAMPLE, seed=seed)
        model = build_model("gt-reference", sample, seed=seed)
        train(model, sample, SMALL_RECIPE, seed=seed)
        ids = sample.split["test"]
        low, high = bootstrap_interval(sample.labels[ids], predict(model, sample.graph.select(ids)))
        yield {
            "seed": seed,
            **{f"{part}_actives": int(sample.labels[i].sum()) for part, i in sample.split.items()},
            **{part: evaluate(model, sample, part) for part in sample.split},
            "test_low": low,
            "test_high": high,
            "whole_test": evaluate(model, molhiv, "test"),
        }


TABLES = {"search": search, "runs": runs, "small-sample": small_sample}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    names = parser.parse_args().tables or list(TABLES)
    if unknown := set(names) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}; choose {', '.join(TABLES)}")
    for name in names:
        rows = []
        for row in TABLES[name]():
            print(row, flush=True)
            rows.append({"format_version": FORMAT_VERSION} | row)
        text = pd.DataFrame(rows).to_csv(index=False, float_format="%.4f", lineterminator="\n")
        path = shipped("data") / "results" / f"lesson03_{name.replace('-', '_')}.csv"
        write_whole(path, text.encode())


if __name__ == "__main__":
    main()
