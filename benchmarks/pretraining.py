"""The default `gtutor train` on a table of 1,000 molecules, and the memory of pre-training.

Each runs in a process of its own. The million molecules are copies of 500 of BACE's,
which are made to count as different, so that their targets need computing only once.
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from _timing import Row, main, summary

from gtutor.datasets import corpus, example_table, load
from gtutor.training.pretraining import PRETRAINING, pretrain

MILLION = 1_000_000


def hold_a_million() -> None:
    """Twenty steps of pre-training, after which it prints its peak memory in MB."""
    smiles = load("bace").smiles[: corpus.PIECE]
    piece = corpus.with_targets(smiles)

    def copy(number: int) -> corpus.Piece:
        names = np.char.mod("%024d", number * len(smiles) + np.arange(len(smiles))).astype(bytes)
        return {name: x.copy() for name, x in piece.items()} | {"identities": names}

    corpus._computed = lambda pieces, cache: list(map(copy, range(len(pieces))))
    texts = "\n".join(smiles * (MILLION // len(smiles))).split()  # each a string of its own
    pretrain(texts, recipe=replace(PRETRAINING, steps=20))
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def timed(*arguments: object) -> tuple[Row, str]:
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return summary([time.perf_counter() - start]), printed


def measure(quick: bool) -> list[Row]:
    lines = example_table().read_text().splitlines()
    lines = [lines[0], *lines[1 :: 10 if quick else 1]][:1001]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "table.csv")).write_text("\n".join(lines))
        for model in ["gt-pretrained"] if quick else ["gt-pretrained", "gt"]:
            options = ["--epochs", 1] if quick else []
            times, _ = timed("-m", "gtutor", "train", table, "--model", model, *options)
            rows.append({"work": model, "molecules": len(lines) - 1, "MB": None, **times})
    if not quick:
        times, peak = timed(__file__, "--hold-a-million")
        rows.append({"work": "pretrain", "molecules": MILLION, "MB": int(peak), **times})
    return rows


if __name__ == "__main__":
    if "--hold-a-million" in sys.argv:
        hold_a_million()
    else:
        main(__doc__, measure)
