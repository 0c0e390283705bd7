"""Python, `train_and_score` and the command make one model, and take the same changes."""

import inspect
import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import pytest
import safetensors.torch
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from gtutor import Graph, workflow
from gtutor.cli import main
from gtutor.datasets import Task, example_table, from_graphs, from_networkx, load, read_molecules
from gtutor.datasets.catalogue import DOWNLOADED
from gtutor.models import Settings, build_model, register_model
from gtutor.training import Recipe, evaluate, load_model, predict, recipe_for, train
from gtutor.workflow import train_and_score
from tests.bodies import Right


@pytest.fixture
def sources(tiny, tmp_path, monkeypatch):
    """For each kind of data, its name on the command line, and the same data in Python."""
    monkeypatch.chdir(tmp_path)
    lines = example_table().read_text().splitlines()
    Path("t.csv").write_text("\n".join([lines[0], *lines[1::24]]))
    Path("m.py").write_text(f"import torch\nfrom torch import nn\n{inspect.getsource(Right)}")
    club = replace(from_networkx(nx.karate_club_graph(), "club"), name="cora")
    named = {"bace": tiny.sample(24, 24, 24), "cora": club}
    monkeypatch.setattr(workflow, "load", named.get)
    return named | {"t.csv": read_molecules("t.csv")}


def command(capsys, line):
    assert main(["train", *line.split(), "--json", "--out", "out.safetensors"]) == 0
    return load_model("out.safetensors"), json.loads(capsys.readouterr().out)


def assert_same(a, b):
    assert a.options == b.options
    assert_close(a.state_dict(), b.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize("name", ["gt", "m.py:Right"])
@pytest.mark.parametrize("source", ["bace", "cora", "t.csv"], ids=["graphs", "nodes", "table"])
def test_python_makes_the_very_model_of_the_command(source, name, sources, capsys):
    wanted, printed = command(capsys, f"{source} --model {name} --seed 3")
    data, name = sources[source], printed["model"]
    model = build_model(name, data, seed=3)
    train(model, data, seed=3)
    assert_same(model, wanted)
    assert evaluate(model, data, "test") == pytest.approx(printed["test"])
    assert_same(train_and_score(data, name, seed=3).model, wanted)
    if source == "cora":
        assert printed["recipe"]["smoothing"] == [0, 10]
    if source == "t.csv":
        assert model.scale.gain != 1  # it is calibrated


def test_set_changes_only_what_it_names_as_replace_does(sources, capsys):
    changes = "--set layers=2 --set learning-rate=1e-3 --set pooling=mean,max --set rings=no"
    wanted, printed = command(capsys, f"t.csv {changes} --set encoding=none --epochs 2")
    data = sources["t.csv"]
    model = build_model("gt", data, layers=2, pooling=("mean", "max"), rings=False, encoding="none")
    recipe = replace(recipe_for(data, model), learning_rate=0.001, epochs=2)
    assert train_and_score(data, model, recipe=recipe).model is model
    assert_same(model, wanted)
    assert printed["recipe"]["batch_size"] == 32


def test_name_that_model_and_recipe_share_is_set_with_its_owner(sources, capsys):
    model, printed = command(capsys, "cora --model gkat --set model.steps=1 --set recipe.steps=3")
    assert (model.options["steps"], printed["recipe"]["steps"]) == (1, 3)


@pytest.mark.parametrize("rounds", [0, 3])
def test_smoothing_that_was_set_is_the_only_one_tried(rounds, sources, capsys):
    model = build_model("gcn", sources["cora"])
    model.smoothing = rounds
    assert train(model, sources["cora"])[-1].steps == 60 and model.smoothing == rounds
    assert_same(command(capsys, f"cora --model gcn --set smoothing={rounds}")[0], model)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("bace --set depth=3", ["no setting 'depth'", "layers", "learning_rate"]),
        ("bace --model gcn --set heads=2", ["no setting 'heads'", "batch_norm"]),
        ("bace --set layers", ["NAME=VALUE"]),
        ("bace --set layers=2.5", ["layers must be a whole number"]),
        ("bace --set dropout=0,3", ["dropout must be a number"]),
        ("bace --set dropout=3", ["dropout"]),
        ("bace --set rings=maybe", ["true or false"]),
        ("bace --set patience=soon", ["patience must be a whole number"]),
        ("bace --model lsat --set length=long", ["length"]),
        ("bace --set pooling=median", ["'sum', 'mean' and 'max'"]),
        ("bace --set epochs=2 --epochs 3", ["epochs is set twice"]),
        ("bace --set steps=2 --epochs 3", ["epochs cannot apply", "batch_size"]),
        ("bace --set smoothing=10", ["for node tasks", "batch_size"]),
        ("bace --model gkat --set steps=2", ["model.steps or recipe.steps"]),
        ("cora --set fan_out=5", ["whole graph", "smoothing"]),
        ("cora --set pooling=sum", ["pooling cannot apply", "layers"]),
        ("cora --set validate_every=2", ["keep_best_of"]),
        ("cora --similarity", ["no SMILES"]),
    ],
)
def test_setting_that_cannot_apply_is_refused_with_those_that_can(line, said, sources, capsys):
    assert main(["train", *line.split()]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert all(part in message for part in said), message


def test_python_refuses_such_settings_and_unknown_metrics_too(tiny, club):
    numbers = replace(tiny, task=Task("graph", "regression", ("y",), "mae"))
    for data, recipe in [
        (club, Recipe(fan_out=8)),
        (tiny, Recipe(smoothing=(10,))),
        (numbers, Recipe(negatives_per_positive=1)),
        (numbers, Recipe(calibrate=True)),
    ]:
        with pytest.raises(ValueError, match=r"cannot apply.*These can: epochs"):
            train(build_model("gcn", data), data, recipe)
    with pytest.raises(ValueError, match="for node tasks"):
        build_model("gcn", tiny).smoothing = 10
    for metric in ("f1", "mae"):
        with pytest.raises(ValueError, match="Choose roc_auc, average_precision, accuracy"):
            replace(tiny, task=replace(tiny.task, metric=metric))


def test_body_says_what_it_needs(tiny, club, monkeypatch):
    wishes = Settings({"width": 4, "absent": 1}, {"learning_rate": 0.5})
    register_model("mine", type("Mine", (Right,), {"with_few_labels": wishes, "epochs": 7}))
    on_nodes, on_graphs = build_model("mine", club), build_model("mine", tiny)
    assert (on_nodes.width, on_graphs.width, build_model("mine", club, width=6).width) == (4, 16, 6)
    assert recipe_for(club, on_nodes) == replace(recipe_for(club), learning_rate=0.5)
    assert recipe_for(tiny, on_graphs) == replace(recipe_for(tiny), epochs=7)
    monkeypatch.setattr("gtutor.models.settings.FEW_GRAPHS", 10)
    assert recipe_for(tiny, build_model("gt", tiny)) == Recipe(epochs=30)


def alike(labels, **options):
    """One graph many times over, so that a model can only learn one answer."""
    ids = range(len(labels))
    data = from_graphs([Graph([0], [1], 2)] * len(labels), labels, **options)
    return replace(data, split={"train": ids, "valid": ids})


def answers(data, **options):
    model = build_model("mlp", data, dropout=0.0)
    train(
        model, data, Recipe(epochs=150, learning_rate=0.02, negatives_per_positive=None), **options
    )
    return predict(model, Graph([0], [1], 2))[0].tolist()


def test_squared_error_learns_each_targets_mean_and_the_default_its_median_despite_gaps():
    column = torch.tensor([0.0, 0, 0, 0, 100] * 4)
    other = torch.tensor([torch.nan, 5, 5, 5, 25] * 4)
    data = alike(torch.stack([column, other], 1), kind="regression")
    assert answers(data, loss=F.mse_loss) == pytest.approx([20, 10], abs=0.5)
    assert answers(data) == pytest.approx([0, 5], abs=0.5)


def test_torchs_losses_for_classes_work_as_they_are():
    weighted = torch.nn.BCEWithLogitsLoss(pos_weight=torch.tensor([3.0]))
    assert answers(alike([0, 0, 0, 1] * 5), loss=weighted) == pytest.approx([0.5], abs=0.02)
    shares = answers(alike(list("aabc") * 5), loss=F.cross_entropy)
    assert shares == pytest.approx([0.5, 0.25, 0.25], abs=0.02)


@pytest.mark.parametrize("loss", ["mse", lambda out, y: out - y, lambda out, y: 1.0])
def test_what_is_no_loss_is_named(loss, tiny):
    with pytest.raises(ValueError, match=r"loss.* must"):
        train(build_model("gcn", tiny), tiny, loss=loss)


def scripted(monkeypatch, scores):
    """Validation gives these scores. Returns the weights that it saw."""
    seen, scores = [], iter(scores)

    def score(model, *_):
        seen.append(model.head[-1].weight.detach().clone())
        return next(scores)

    monkeypatch.setattr("gtutor.training.loop.score_part", score)
    return seen


def test_patience_counts_validations_with_no_gain_and_keeps_the_best(tiny, monkeypatch):
    seen = scripted(monkeypatch, [0.5, 0.4, 0.7, 0.6, 0.7, 0.1, 0.9])
    outcome = train_and_score(tiny, "gcn", recipe=Recipe(patience=3))
    assert len(seen) == 6 and outcome.valid == 0.7
    assert torch.equal(outcome.model.head[-1].weight, seen[4])


def test_patience_ends_each_smoothing_and_the_reports_count_on_to_the_end(club, monkeypatch):
    scripted(monkeypatch, [0.8, 0.1, 0.5, 0.6, 0.2])
    model = build_model("gcn", club)
    history = train(model, club, Recipe(epochs=9, patience=1, smoothing=(0, 10)))
    assert [(r.step, r.steps) for r in history] == [(1, 18), (2, 11), (3, 11), (4, 11), (5, 5)]
    assert model.smoothing == 0


def test_file_holds_fingerprints_only_when_asked(sources, capsys):
    for flag, kept in [("", False), ("--no-similarity", False), ("--similarity", True)]:
        command(capsys, f"t.csv --model gcn --epochs 1 {flag}")
        assert ("gtutor.fingerprints" in safetensors.torch.load_file("out.safetensors")) == kept
    assert train_and_score("t.csv", "gcn", epochs=1).model.fingerprints is None


@pytest.mark.skipif(not DOWNLOADED["cora"].find(), reason="no data")
def test_gt_with_no_setting_has_its_score_on_cora():
    data = load("cora")
    train(model := build_model("gt", data), data)
    assert model.smoothing == 10 and evaluate(model, data, "test") >= 0.79
