"""Cora, Citeseer and PubMed: papers, their words and citations, split by Yang et al. (2016)."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from gtutor.datasets import checksums
from gtutor.datasets.dataset import Dataset
from gtutor.datasets.download import Source
from gtutor.datasets.nodes import node_dataset
from gtutor.datasets.pickles import read_pickle, to_array

VALID = 500  # the nodes after the training nodes


def read_planetoid(name: str, counts: tuple[int, int], folder: Path) -> Dataset:
    """`counts` are the nodes and edges that a whole copy has."""
    stem = f"ind.{name}"
    nodes = counts[0]
    test = [int(line) for line in (folder / f"{stem}.test.index").read_text().split()]

    def array(part: str) -> np.ndarray:
        return to_array(read_pickle(folder / f"{stem}.{part}"))

    def by_node(first: str, tested: str) -> torch.Tensor:
        """The test nodes' rows come in the order of their index. Citeseer has 15 with no row."""
        head = array(first)
        if len(head) != min(test):
            raise ValueError(f"{stem}.{first} has {len(head)} rows, not {min(test)}")
        rows = np.zeros((nodes, head.shape[1]), np.float32)
        rows[: len(head)] = head
        rows[test] = array(tested)
        return torch.from_numpy(rows)

    cited = read_pickle(folder / f"{stem}.graph")
    pairs = torch.tensor([(u, v) for u, others in cited.items() for v in others])
    classes = by_node("ally", "ty")
    trained = len(array("y"))
    split = {
        "train": torch.arange(trained),
        "valid": torch.arange(trained, min(trained + VALID, min(test))),
        "test": torch.tensor(sorted(test)),
    }
    labels = classes.argmax(1).where(classes.any(1), torch.nan)
    features = by_node("allx", "tx")
    dataset = node_dataset(name, pairs, features, labels, split)
    if dataset.graph.num_edges != counts[1]:
        raise ValueError(f"{stem}.graph has {dataset.graph.num_edges} edges, not {counts[1]}")
    return dataset


def source(name: str, counts: tuple[int, int], address: str = checksums.PLANETOID) -> Source:
    parts = ["graph", "test.index", "y", "ally", "ty", "allx", "tx"]
    files = [f"ind.{name}.{part}" for part in parts]
    return Source(
        name=name,
        folder=name,
        url=None,
        folder_in_archive="planetoid",
        files=(),
        read=partial(read_planetoid, name, counts),
        singles={file: f"{address}/{file}" for file in files},
    )


PLANETOID = [
    source("cora", (2_708, 10_556)),
    source("citeseer", (3_327, 9_104)),
    source("pubmed", (19_717, 88_648)),
]
