"""from_graphs and from_pyg."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import FakeDataset, KarateClub

from gtutor import Graph, batch
from gtutor.datasets import from_graphs, from_pyg, load
from gtutor.datasets.catalogue import DOWNLOADED
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, load_model, predict, save_model, train
from tests.helpers import ON_ANY_TASK, WITH_FOREST

READ_EDGES = ["gt", "sat", "lsat", "lsat-subgraph", "gps", "graphormer"]
NAN = float("nan")


def ring(n, **features):
    ends = torch.stack([torch.arange(n), torch.arange(1, n + 1) % n], 1)
    return Graph(ends.flatten(), ends.flip(1).flatten(), n, **features)


def rings(count=20):
    return [ring(3 + i % 5) for i in range(count)]


@pytest.mark.parametrize(
    ("labels", "kind", "wanted", "names", "start"),
    [
        ([True, False] * 10, None, "binary", (), [1, 0]),
        (torch.tensor([0.0, 1] * 10), None, "binary", (), [0, 1]),
        ([-1, 1] * 10, None, "binary", ("-1", "1"), [0, 1]),
        (["yes", "no"] * 10, None, "binary", ("no", "yes"), [1, 0]),
        (["inactive", "active"] * 10, None, "binary", ("inactive", "active"), [0, 1]),
        (np.arange(20) % 3, None, "multiclass", ("0", "1", "2"), [0, 1]),
        (
            [torch.tensor([i % 3 + 1]) for i in range(20)],
            None,
            "multiclass",
            ("1", "2", "3"),
            [0, 1],
        ),
        ([3, None, 0, 1] * 5, None, "multiclass", ("0", "1", "2", "3"), [3, NAN]),
        (
            pd.Series([2, pd.NA, 0, 1] * 5, dtype="Int64"),
            None,
            "multiclass",
            tuple("012"),
            [2, NAN],
        ),
        (pd.Series(["b", None, "a", "c"] * 5), None, "multiclass", tuple("abc"), [1, NAN]),
        ([0, 1] * 10, "multiclass", "multiclass", ("0", "1"), [0, 1]),
        (np.arange(20) % 3, "regression", "regression", (), [0, 1]),
        (list(range(100, 120)), None, "regression", (), [100, 101]),
        (torch.arange(20.0) / 2, None, "regression", (), [0, 0.5]),
        ([0.5, 1, None, 2] * 5, None, "regression", (), [0.5, 1]),
    ],
)
def test_labels_decide_the_task(labels, kind, wanted, names, start):
    dataset = from_graphs(rings(), labels, kind=kind)
    assert (dataset.task.level, dataset.task.kind) == ("graph", wanted)
    assert dataset.task.class_names == names
    assert_close(dataset.labels[:2, 0], torch.tensor(start).float(), equal_nan=True)
    in_a_part = sorted(torch.cat(list(dataset.split.values())).tolist())
    assert in_a_part == (~dataset.labels[:, 0].isnan()).nonzero()[:, 0].tolist()


def test_rows_of_labels_are_several_targets_and_a_list_for_each_graph_is_a_node_task():
    assert from_graphs(rings(), [[i, 0.5] for i in range(20)]).task.targets == ("y0", "y1")
    each = [torch.arange(graph.num_nodes) % 2 for graph in rings()]
    for labels in (each, torch.cat(each), [x.tolist() for x in each]):
        dataset = from_graphs(rings(), labels)
        assert dataset.task.level == "node"
        assert dataset.labels[:, 0].tolist() == torch.cat(each).tolist()


def test_rare_class_reaches_every_part():
    dataset = from_graphs(rings(100), [i < 4 for i in range(100)])
    assert [int(dataset.labels[ids].sum()) for ids in dataset.split.values()] == [2, 1, 1]


@pytest.mark.parametrize(
    "form", [lambda m: m, torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.byte]
)
def test_masks_give_the_same_split_as_numbers(form):
    part = torch.arange(20) % 3
    masks = {name: form(part == i) for i, name in enumerate(["train", "valid", "test"])}
    dataset = from_graphs(rings(), [0, 1] * 10, split=masks)
    for each in (dataset, replace(dataset, split=masks)):
        assert each.split["valid"].tolist() == list(range(1, 20, 3))
        assert len(train(build_model("gcn", each), each, Recipe(epochs=1))) == 1


def test_bad_arguments_are_named():
    y, parts = [0, 1] * 10, {"train": [0, 1], "valid": [2, 3], "test": [4, 5]}

    def with_nodes(first, others=None):
        rest = first if others is None else others
        return [ring(3, node_features=x) for x in [first, *[rest] * 19]]

    for message, call in {
        "19 labels.*20 graphs.*100 nodes": lambda: from_graphs(rings(), y[1:]),
        "takes gtutor Graphs": lambda: from_graphs([Data()] * 20, y),
        "kind must be": lambda: from_graphs(rings(), y, kind="ranking"),
        "no binary task": lambda: from_graphs(rings(), np.arange(20) % 3, kind="binary"),
        "whole numbers or text": lambda: from_graphs(rings(), [0.5, 1] * 10, kind="multiclass"),
        "convert them to floats": lambda: from_graphs(rings(), [f"{i}.5" for i in range(20)]),
        "infinite": lambda: from_graphs(rings(), [np.inf, 1] * 10),
        "Graph 1 is in both": lambda: from_graphs(rings(), y, split=parts | {"test": [1]}),
        "is graph 20": lambda: from_graphs(rings(), y, split=parts | {"test": [20]}),
        "mask of shape": lambda: from_graphs(rings(), y, split=parts | {"test": [True]}),
        "must be a dictionary": lambda: from_graphs(rings(), y, split={"train": [0]}),
        "make them floats": lambda: from_graphs(with_nodes(torch.tensor([5, -1, 0])), y),
        "NaN or infinite": lambda: from_graphs(with_nodes(torch.tensor([5, NAN, 0])), y),
        "one dtype": lambda: from_graphs(with_nodes(torch.ones(3), torch.ones(3).long()), y),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("name", "level", "features"),
    [
        *product(ON_ANY_TASK, ["graph", "node"], ["none", "categories", "numbers"]),
        *product(WITH_FOREST, ["graph"], ["none", "categories"]),
    ],
)
def test_every_model_trains_saves_and_predicts_with_every_kind_of_features(
    name, level, features, tmp_path
):
    make = {
        "none": lambda rows: None,
        "categories": lambda rows: torch.arange(rows, dtype=torch.int32) % 3,
        "numbers": lambda rows: 1e9 + torch.randn(rows, 2, dtype=torch.double),
    }[features]
    graphs = [ring(n, node_features=make(n), edge_features=make(2 * n)) for n in [3, 4, 5, 6] * 3]
    graphs.append(Graph([], [], 1, node_features=make(1)))
    dataset = from_graphs(graphs, torch.randn(13 if level == "graph" else 55))
    model = build_model(name, dataset, width=8, layers=1)
    train(model, dataset, Recipe(epochs=1))
    save_model(model, tmp_path / "m")
    apart = [predict(load_model(tmp_path / "m"), graph) for graph in graphs[-2:]]
    assert_close(torch.cat(apart), predict(model, dataset.graph)[-len(torch.cat(apart)) :])


@pytest.mark.parametrize("name", [*READ_EDGES, "sgformer"])
def test_label_that_only_the_edges_numbers_give_away_is_learned_by_models_that_read_them(name):
    labels = torch.arange(120) % 2
    graphs = [
        ring(
            6,
            node_features=torch.tensor([1, 0, 0, 0, 0, 0]),
            edge_features=300 + 0.2 * long + 0.02 * torch.randn(12),
        )
        for long in labels
    ]
    dataset = from_graphs(graphs, labels)
    model = build_model(name, dataset, width=16, layers=1, dropout=0.0)
    train(model, dataset, Recipe(epochs=15, batch_size=32, learning_rate=0.02))
    score = evaluate(model, dataset, "test")
    assert score > 0.95 if name in READ_EDGES else score == 0.5


def test_numbers_are_standardised_by_the_training_graphs_alone():
    graphs = [ring(3, node_features=torch.tensor([[i, 0.0], [i, 1], [i, 0]])) for i in range(6)]
    split = {"train": [0, 2], "valid": [3], "test": [5]}
    dataset = from_graphs(graphs, torch.rand(6), split=split)
    x = build_model("gcn", dataset).prepare(dataset.graph).node_features
    assert_close(x[::3, 0], (torch.arange(6) - 1) / 1.2**0.5)
    assert x[:3, 1].tolist() == [0, 1, 0]  # a flag stays a flag


def test_model_of_molecules_has_room_for_atoms_that_its_data_lacks():
    dataset = from_graphs([Graph.from_smiles("C" * n) for n in range(1, 9)], torch.arange(8.0))
    assert predict(build_model("gt", dataset), Graph.from_smiles("N#CBr")).shape == (1, 1)


def test_pyg_data_set_list_and_batch_give_the_same_graph_task():
    theirs = FakeDataset(
        30, avg_num_nodes=8, avg_degree=2, num_channels=3, edge_dim=2, num_classes=3
    )
    whole = Batch.from_data_list(list(theirs))
    for form in (theirs, list(theirs), whole):
        dataset = from_pyg(form)
        assert (dataset.task.level, dataset.task.classes) == ("graph", 3)
        assert torch.equal(dataset.labels[:, 0].long(), whole.y)
        assert torch.equal(torch.stack([dataset.graph.src, dataset.graph.dst]), whole.edge_index)
        assert torch.equal(dataset.graph.edge_features, whole.edge_attr)
        assert (dataset.features.real_columns, dataset.features.real_edge_columns) == (3, 2)


def test_pyg_rows_of_labels_with_gaps_are_several_targets():
    items = [ring(3).to_pyg().update({"y": torch.tensor([[i % 2, NAN, 1]])}) for i in range(9)]
    assert from_pyg(items).labels.nan_to_num(-1)[:2].tolist() == [[0, -1, 1], [1, -1, 1]]


def test_pyg_masks_are_the_split_and_unlabelled_nodes_are_gaps():
    data, part = ring(12).to_pyg(), torch.arange(12) // 3
    data.y = torch.tensor([0, 1, 2] * 3 + [-1] * 3)
    data.train_mask = torch.stack([part == 0, part == 1], 1)
    data.val_mask, data.test_mask = part == 1, part == 2
    dataset = from_pyg(data)
    assert [ids.tolist() for ids in dataset.split.values()] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert dataset.task.classes == 3 and dataset.labels[9:].isnan().all()
    assert "train_mask has 2 splits" in dataset.notes[-1]


def test_pyg_node_data_with_only_a_training_mask_shares_out_the_rest():
    dataset = from_pyg(KarateClub())
    assert dataset.split["train"].tolist() == KarateClub()[0].train_mask.nonzero()[:, 0].tolist()
    assert [len(ids) for ids in dataset.split.values()] == [4, 15, 15]


@pytest.mark.skipif(not DOWNLOADED["cora"].find(), reason="needs Cora")
def test_cora_by_way_of_pyg_scores_what_our_own_copy_does():
    ours = load("cora")
    data = ours.graph.replace(edge_features=None).to_pyg()
    data.y = ours.labels[:, 0].long()
    for name, ids in zip(["train_mask", "val_mask", "test_mask"], ours.split.values(), strict=True):
        data[name] = torch.isin(torch.arange(len(ours)), ids)
    scores = []
    for dataset in (ours, from_pyg(data)):
        train(model := build_model("gcn", dataset), dataset)
        scores.append(evaluate(model, dataset, "valid"))
    assert scores[0] == pytest.approx(scores[1], abs=0.005)


def test_bad_pyg_data_is_named():
    for wrong, said in [
        ([ring(3).to_pyg()], "no labels"),
        (ring(3).to_pyg().update({"y": torch.ones(1)}), "for each node"),
        ([], "no graphs"),
        (batch(rings()), "Expected a PyG Data"),
    ]:
        with pytest.raises(ValueError, match=said):
            from_pyg(wrong)


def test_manuals_example_learns_the_mean_length(capsys):
    page = (Path(__file__).parents[2] / "docs" / "own-data.md").read_text("utf-8")
    exec(page.split("```python\n")[1].split("```")[0], scope := {})
    assert "gps beats the median" in capsys.readouterr().out
    assert evaluate(scope["model"], scope["data"], "test") < 0.4
