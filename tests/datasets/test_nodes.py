"""The node data sets. Those not at hand are tried on small files of their format."""

import dataclasses
import json
import os
import pickle
import zipfile
from collections import defaultdict

import numpy as np
import pytest
import torch
from scipy.sparse import csr_matrix

from gtutor.datasets import DataUnavailable, lastfm, load, load_results, planetoid
from gtutor.datasets.catalogue import DOWNLOADED
from gtutor.datasets.pickles import read_pickle, to_array
from gtutor.models import build_model
from gtutor.training import evaluate, load_model, predict, save_model, train


def if_present(name):
    return pytest.param(
        name, marks=pytest.mark.skipif(not DOWNLOADED[name].find(), reason="no data")
    )


def edges(dataset):
    return sorted(zip(dataset.graph.src.tolist(), dataset.graph.dst.tolist(), strict=True))


@pytest.fixture
def pubmed(site):
    """Seven papers: 2 to train on, 2 to validate, and 2 to test, listed backwards around a gap."""
    folder, address = site
    x, y = (
        np.arange(21, dtype=np.float32).reshape(7, 3),
        np.eye(3, dtype=np.int32)[np.arange(7) % 3],
    )
    cited = defaultdict(list, {0: [1, 1, 0], 1: [0], 6: [2], 5: [4]})
    parts = {"graph": cited, "y": y[:2], "ally": y[:4], "ty": y[[6, 4]]}
    for part, value in (parts | {"allx": csr_matrix(x[:4]), "tx": csr_matrix(x[[6, 4]])}).items():
        (folder / f"ind.pubmed.{part}").write_bytes(pickle.dumps(value, protocol=2))
    (folder / "ind.pubmed.test.index").write_text("6\n4\n")
    return planetoid.source("pubmed", (7, 6), address)


def test_pubmed_is_downloaded_file_by_file_and_its_test_rows_are_put_in_place(pubmed, no_data):
    dataset = pubmed.load()
    assert dataset.graph.node_features[:, 0].tolist() == [0, 3, 6, 9, 12, 0, 18]
    assert dataset.labels[:, 0].nan_to_num(-1).tolist() == [0, 1, 2, 0, 1, -1, 0]
    assert [ids.tolist() for ids in dataset.split.values()] == [[0, 1], [2, 3], [4, 6]]
    assert edges(dataset) == [(0, 1), (1, 0), (2, 6), (4, 5), (5, 4), (6, 2)]
    assert pubmed.find() == no_data / "pubmed"


@pytest.mark.parametrize("part", ["graph", "allx", "ty", "test.index"])
@pytest.mark.parametrize("damage", ["gone", "cut", "page", "other"])
def test_one_bad_file_leaves_nothing_in_the_cache(pubmed, site, no_data, part, damage):
    file = site[0] / f"ind.pubmed.{part}"
    wrong = {"cut": file.read_bytes()[:-3], "page": b"<html>", "other": pickle.dumps([1])}
    file.unlink() if damage == "gone" else file.write_bytes(wrong[damage])
    with pytest.raises(DataUnavailable, match="download failed"):
        pubmed.load()
    assert list(no_data.iterdir()) == []


def test_copy_without_features_is_named_and_never_substituted(pubmed, site, tmp_path, monkeypatch):
    partial = site[0].rename(tmp_path / "planetoid")
    (partial / "ind.pubmed.allx").unlink()
    monkeypatch.setenv("GTUTOR_DATA", str(tmp_path))
    monkeypatch.setenv("GTUTOR_OFFLINE", "1")
    with pytest.raises(DataUnavailable, match=r"lacks ind\.pubmed\.allx"):
        pubmed.load()


def test_pickle_that_names_other_code_is_refused_and_not_run(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "data").write_bytes(pickle.dumps([Call()]))
    with pytest.raises(ValueError, match=r"asks to run \w+\.mkdir"):
        read_pickle(tmp_path / "data")
    assert not (tmp_path / "made").exists()


def test_array_of_objects_is_refused_too(tmp_path):
    (tmp_path / "data").write_bytes(pickle.dumps(np.array([{}])))
    with pytest.raises((TypeError, ValueError)):
        to_array(read_pickle(tmp_path / "data"))


@pytest.mark.parametrize("protocol", [2, 4])
def test_array_comes_back_as_it_was(protocol, tmp_path):
    array = np.arange(6.0).reshape(2, 3).T
    (tmp_path / "data").write_bytes(pickle.dumps(array, protocol))
    assert np.array_equal(to_array(read_pickle(tmp_path / "data")), array)


def test_lastfm_archive_gives_a_feature_for_each_liked_artist(site):
    with zipfile.ZipFile(site[0] / "a.zip", "w") as archive:
        for name, text in {
            "edges.csv": "node_1,node_2\n0,2\n1,2\n",
            "target.csv": "id,target\n1,0\n0,2\n2,1\n",
            "features.json": json.dumps({"2": [0, 3], "0": [1], "1": []}),
        }.items():
            archive.writestr(f"lasftm_asia/lastfm_asia_{name}", text)

    def source(counts):
        return dataclasses.replace(lastfm.source("lastfm_asia", counts), url=f"{site[1]}/a.zip")

    with pytest.raises(DataUnavailable, match="3 users and 2 pairs"):
        source((3, 5)).load()
    dataset = source((3, 2)).load()
    assert dataset.graph.node_features.tolist() == [[0, 1, 0, 0], [0] * 4, [1, 0, 0, 1]]
    assert dataset.labels[:, 0].tolist() == [2, 0, 1] and dataset.task.classes == 3
    assert edges(dataset) == [(0, 2), (1, 2), (2, 0), (2, 1)]


@pytest.mark.parametrize(
    "name",
    [if_present(name) for name in ("cora", "citeseer", "pubmed", "lastfm_asia_structure")],
)
def test_real_set_has_its_published_size_split_and_homophily(name):
    """Labels out of place would lower the homophily."""
    classes, split, homophily = {
        "cora": (7, [140, 500, 1000], 0.81),
        "citeseer": (6, [120, 500, 1000], 0.74),
        "pubmed": (3, [60, 500, 1000], 0.80),
        "lastfm_asia_structure": (18, [5336, 1144, 1144], 0.87),
    }[name]
    dataset = load(name.upper())
    assert (dataset.task.classes, [len(ids) for ids in dataset.split.values()]) == (classes, split)
    same = (dataset.labels[dataset.graph.src] == dataset.labels[dataset.graph.dst]).float().mean()
    assert same == pytest.approx(homophily, abs=0.01)
    row = load_results("lesson07_datasets").set_index("dataset").loc[name]
    assert row.nodes == len(dataset) and row.homophily == pytest.approx(same.item(), abs=0.005)


def test_node_model_is_saved_loaded_and_never_sees_the_test_labels(club, tmp_path):
    hidden = club.labels.clone()
    hidden[club.split["test"]] = torch.nan
    models = [build_model("gcn", club) for _ in range(2)]
    for model, dataset in zip(
        models, (club, dataclasses.replace(club, labels=hidden)), strict=True
    ):
        train(model, dataset)
    save_model(models[1], tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert torch.equal(predict(loaded, club.graph), predict(models[0], club.graph))
    assert evaluate(loaded, club, "test") > 0.85
    with pytest.raises(ValueError, match="node task"):
        club.sample(1, 1, 1)
    with pytest.raises(ValueError, match="34 columns"):
        predict(loaded, club.graph.replace(node_features=torch.ones(34, 2)))
