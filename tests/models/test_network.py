"""What the shared network must do, whatever its body: scales, precisions and wrong arguments."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.testing import assert_close

from gtutor import Graph, batch
from gtutor.datasets import Task, from_graphs
from gtutor.measure import megabytes
from gtutor.models import GraphTransformerLayer, build_model
from gtutor.models.registry import MODELS
from gtutor.training import (
    Recipe,
    calibrate,
    evaluate,
    load_model,
    predict,
    recipe_for,
    report,
    run_cell,
    save_model,
    train,
)


@pytest.fixture(scope="module")
def masses(tiny):
    task = Task("graph", "regression", ("mass",), "mae")
    return replace(tiny, labels=13.0 * tiny.graph.sizes[:, None], task=task)


def trained(dataset):
    model = build_model("gcn", dataset)
    few_negatives = {"negatives_per_positive": 1} if dataset.task.kind == "binary" else {}
    train(model, dataset, Recipe(epochs=2, **few_negatives))
    return model


def rare(tiny):
    return replace(tiny, labels=(torch.arange(96) % 8 == 0).float()[:, None])


@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_plain_dictionary_carries_the_scale(kind, masses, tiny):
    dataset = masses if kind == "regression" else rare(tiny)
    model, fresh = trained(dataset), build_model("gcn", dataset, seed=1)
    fresh.load_state_dict(safetensors.torch.load(safetensors.torch.save(model.state_dict())))
    assert model.scale.shift != 0
    assert torch.equal(predict(fresh, tiny.graph), predict(model, tiny.graph))


def test_plain_dictionary_carries_the_scale_of_the_inputs():
    def numbers(shift):
        graphs = [Graph([], [], 2, node_features=shift + torch.randn(2)) for _ in range(20)]
        return from_graphs(graphs, torch.randn(20))

    dataset, fresh = numbers(0), build_model("gcn", numbers(50))
    fresh.load_state_dict(dict((model := trained(dataset)).state_dict()))
    assert torch.equal(predict(fresh, dataset.graph), predict(model, dataset.graph))


def test_scale_keeps_its_digits_in_half_precision(tiny):
    times = replace(tiny, task=Task("graph", "regression", ("time",), "mae"))
    (model := build_model("gcn", times)).set_scale([1.7e9 + 1], [0.1])
    assert model.half().in_units(torch.full((1, 1), 10.0).double()).item() == 1.7e9 + 2


@pytest.mark.parametrize("part", ["whole", "body"])
def test_compiled_model_is_saved_as_the_plain_one(part, masses, tmp_path):
    model = trained(masses)
    wanted = predict(model, masses.graph)
    if part == "body":
        model.body = torch.compile(model.body, backend="eager")
    save_model(torch.compile(model, backend="eager") if part == "whole" else model, tmp_path / "m")
    assert torch.equal(predict(load_model(tmp_path / "m"), masses.graph), wanted)


def test_options_from_numpy_are_saved(tiny, tmp_path):
    model = build_model("gt", tiny, seed=np.int64(1), width=np.int64(8), dropout=np.float32(0.5))
    save_model(model, tmp_path / "m")
    assert load_model(tmp_path / "m").options == model.options


@pytest.mark.parametrize(
    ("name", "level"), [*product(MODELS, ["graph"]), *product(["gt", "gine"], ["node"])]
)
def test_model_trains_and_predicts_under_autocast(name, level, tiny, club):
    dataset = tiny.sample(8, 8, 4) if level == "graph" else club
    model = build_model(name, dataset, layers=2, width=16)
    wanted = predict(model, dataset.graph)
    with torch.autocast("cpu"):
        assert_close(predict(model, dataset.graph), wanted, atol=0.03, rtol=0)
        out = model.train()(model.prepare(dataset.graph))
    out.float().square().sum().backward()
    assert all(p.grad.isfinite().all() for p in model.parameters())


def test_model_is_scored_only_on_its_own_kind_of_question(tiny, masses, club):
    model = build_model("gcn", tiny)
    named = replace(tiny, task=replace(tiny.task, class_names=("a", "b")))
    swapped = replace(tiny, task=replace(tiny.task, class_names=("b", "a")))
    foreign = replace(tiny, features=replace(tiny.features, featuriser="other"))
    for scored, dataset, said in [
        (model, masses, "predicts yes or no.*has numbers"),
        (build_model("gcn", masses), tiny, "predicts numbers.*has yes or no"),
        (model, club, "for each node"),
        (build_model("gcn", named), swapped, r"\(a, b\).*\(b, a\)"),
        (model, foreign, "categories differ"),
    ]:
        for call in (lambda m, d: evaluate(m, d, "test"), report):
            with pytest.raises(ValueError, match=said):
                call(scored, dataset)
    other_assay = replace(tiny, task=replace(tiny.task, targets=("other",)))
    assert evaluate(model, other_assay, "test") == evaluate(model, tiny, "test")


def test_name_or_bare_layer_is_told_what_to_pass(tiny, tmp_path):
    model, layer = build_model("gcn", tiny), GraphTransformerLayer(8, 2)
    for call in (train, calibrate, report, lambda m, d: evaluate(m, d, "test")):
        for arguments, said in [
            ((model, "bace"), r"load\('bace'\)"),
            ((model, tiny.graph), "from_graphs"),
            ((layer, tiny), "register_model"),
            (("gcn", tiny), "build_model"),
        ]:
            with pytest.raises(ValueError, match=said):
                call(*arguments)
    for call in (
        lambda: build_model("gcn", "bace"),
        lambda: run_cell("bace", "gcn", 0),
        lambda: recipe_for("bace"),
        lambda: predict(layer, tiny.graph),
        lambda: save_model(layer, tmp_path / "m"),
        lambda: train(model, tiny, 10),
    ):
        with pytest.raises(ValueError, match=r"Expected a|must be a Recipe"):
            call()


def test_predicting_on_many_large_graphs_takes_the_memory_of_a_few(tiny):
    peptide = Graph.from_smiles("N" + "C(C)C(=O)N" * 66)
    model = build_model("graphormer", tiny, layers=1)
    few, many = (megabytes(predict, model, batch([peptide] * n)) for n in (9, 54))
    assert peptide.num_nodes == 331 and many < 1.5 * few


def test_batches_by_cost_keep_the_order(tiny, monkeypatch):
    model = build_model("graphormer", tiny, layers=1)
    wanted = predict(model, tiny.graph)
    monkeypatch.setattr("gtutor.training.inference.PAIRS_TO_PREPARE", 20_000)
    monkeypatch.setattr("gtutor.training.inference.PAIRS_TO_RUN", 2_000)
    assert_close(predict(model, tiny.graph), wanted)


def test_whole_training_inside_autocast_follows_the_one_outside(tiny):
    def last_loss():
        model = build_model("gcn", tiny, dropout=0.0)
        return train(model, tiny, Recipe(epochs=1, steps=20, keep_best_of=1, learning_rate=0.02))[
            -1
        ].loss

    with torch.autocast("cpu"):
        inside = last_loss()
    assert inside == pytest.approx(last_loss(), abs=0.05) and inside < 0.55
