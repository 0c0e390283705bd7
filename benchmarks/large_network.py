"""The default `gtutor train` on two CSV files of a million nodes and five million edges.

There are four classes. Each node has 32 noisy features, and 60% of the edges are drawn inside a
class. The command runs in a process of its own, and its time includes reading and the baselines.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from _timing import Row, main, summary

CLASSES = 4


def write(folder: Path, count: int) -> None:
    draw = np.random.default_rng(0)
    classes = np.arange(count) % CLASSES
    means = 0.2 * draw.normal(size=(CLASSES, 32))
    with (folder / "nodes.csv").open("w") as file:
        file.write(",".join(["id", *(f"x{i}" for i in range(32)), "class\n"]))
        for ids in np.array_split(np.arange(count), 100):
            x = means[classes[ids]] + draw.normal(size=(len(ids), 32))
            table = np.column_stack([ids, x, classes[ids]])
            np.savetxt(file, table, ["%d", *["%.3f"] * 32, "%d"], delimiter=",")
    source, target = draw.integers(count, size=(2, 5 * count))
    inside = draw.random(len(source)) < 0.6
    target[inside] += classes[source[inside]] - classes[target[inside]]
    pd.DataFrame({"source": source, "target": target}).to_csv(folder / "edges.csv", index=False)


def measure(quick: bool) -> list[Row]:
    count = 1_000 if quick else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), count)
        command = ["-m", "gtutor", "train", "nodes.csv", "--edges", "edges.csv"]
        command += ["--target", "class", "--json"]
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, *command], cwd=folder, check=True, stdout=subprocess.PIPE
        )
        times = summary([time.perf_counter() - start])
    result = json.loads(done.stdout)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024
    scores = {name: result[name] for name in ("model", "test", "no_edges", "label_propagation")}
    return [{"nodes": count, "MB": peak, **scores, **times}]


if __name__ == "__main__":
    main(__doc__, measure)
