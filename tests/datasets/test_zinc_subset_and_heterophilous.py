"""`zinc_subset`, `minesweeper` and `tolokers`."""

import dataclasses
import functools
import gzip

import numpy as np
import pandas as pd
import pytest
import torch

from gtutor.datasets import DataUnavailable, heterophilous, load, load_results, zinc_subset
from gtutor.datasets.catalogue import DOWNLOADED
from gtutor.datasets.zinc_subset import STEMS, TARGET

SUBSET = zinc_subset.ZINC_SUBSET
PUBLISHED = SUBSET.find() and SUBSET.find() / "sources"


def small_subset(folder, address):
    for part, stem in STEMS.items():
        (folder / f"{part}.txt").write_text("CCO\nC1CCCCCCC1\nc1ccccc1\n")
        (folder / f"{stem}.index").write_text("2,1\n")
    read = functools.partial(
        zinc_subset.read_subset, dict.fromkeys(STEMS, 2), dict.fromkeys(STEMS, 3)
    )
    singles = {name: f"{address}/{name}" for name in SUBSET.singles}
    return dataclasses.replace(SUBSET, read=read, singles=singles)


def test_subset_is_derived_once_and_then_needs_only_its_table(site, no_data):
    source = small_subset(*site)
    first = source.load()
    assert first.smiles == ("c1ccccc1", "C1CCCCCCC1") * 3
    assert first.labels[0] - first.labels[1] > 5  # a ring of eight costs about 7
    for name in source.singles:
        (no_data / "zinc_subset" / name).unlink()
        (site[0] / name).unlink()
    assert torch.equal(source.load().labels, first.labels)


@pytest.mark.parametrize(
    ("name", "text"), [("valid.txt", "CCO\nC1CCCCCCC1\n"), ("test.index", "2")]
)
def test_subset_from_a_cut_file_is_refused_and_leaves_nothing(name, text, site, no_data):
    source = small_subset(*site)
    (site[0] / name).write_text(text)
    with pytest.raises(DataUnavailable, match="molecules"):
        source.load()
    assert not list(no_data.iterdir())


def test_message_names_both_publishers_of_the_subset(no_data, monkeypatch):
    monkeypatch.setenv("GTUTOR_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match=r"test\.txt from \S+jtnn.*test\.index from \S+gnns"):
        load("zinc_subset")


@pytest.mark.skipif(not (PUBLISHED and PUBLISHED.is_dir()), reason="no data")
def test_derived_rows_equal_the_table_that_was_checked_against_the_benchmark(tmp_path):
    for part, stem in STEMS.items():
        (tmp_path / f"{part}.txt").write_bytes(
            gzip.decompress((PUBLISHED / f"{part}.txt.gz").read_bytes())
        )
        (tmp_path / f"{stem}.index").write_text(
            ",".join((PUBLISHED / f"{stem}.index").read_text().split(",")[:150])
        )
    got = zinc_subset.read_subset(dict.fromkeys(STEMS, 150), zinc_subset.LINES, tmp_path)
    wanted = pd.read_csv(SUBSET.find() / zinc_subset.TABLE).groupby("split").head(150)
    assert list(got.smiles) == wanted.smiles.tolist()
    np.testing.assert_allclose(got.labels[:, 0], wanted[TARGET], atol=1e-5)


def test_network_is_downloaded_with_its_first_split_and_edges_both_ways(site):
    folder, address = site
    masks = np.eye(3, dtype=bool)
    np.savez(
        folder / "toy.npz",
        edges=np.array([[0, 1], [1, 2]]),
        node_features=np.ones((3, 2), np.float32),
        node_labels=np.array([0, 1, 0]),
        **{key: np.roll(masks, i, axis=1) for i, key in enumerate(heterophilous.MASKS.values())},
    )
    with pytest.raises(DataUnavailable, match="3 nodes and 2 pairs"):
        heterophilous.source("toy", "y", (3, 5), address).load()
    data = heterophilous.source("toy", "y", (3, 2), address).load()
    assert [ids.tolist() for ids in data.split.values()] == [[0], [1], [2]]
    assert data.graph.num_edges == 4 and data.task.metric == "roc_auc"


@pytest.mark.parametrize(("name", "homophily"), [("minesweeper", 0.68), ("tolokers", 0.59)])
def test_network_has_the_homophily_that_its_paper_gives(name, homophily):
    if not DOWNLOADED[name].find():
        pytest.skip("no data")
    data = load(name)
    same = data.labels[data.graph.src] == data.labels[data.graph.dst]
    assert same.float().mean().item() == pytest.approx(homophily, abs=0.006)
    stored = load_results("lesson07_datasets").set_index("dataset").homophily[name]
    assert stored == pytest.approx(same.float().mean().item(), abs=1e-4)
