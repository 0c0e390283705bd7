import io
import json
from pathlib import Path

import pytest
import safetensors.torch
import torch

from experiments import lesson03_search
from gtutor import Graph, batch
from gtutor.datasets import load, load_results
from gtutor.models import build_model
from gtutor.models.gt import GT
from gtutor.models.registry import MODELS
from gtutor.training import (
    Recipe,
    evaluate,
    load_model,
    load_pretrained,
    predict,
    recipe_for,
    save_model,
    train,
)
from tests.helpers import needs_molhiv

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def saved(tiny, tmp_path):
    save_model(build_model("gt", tiny), tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def edit_header(path, **changes):
    with safetensors.safe_open(path, "pt") as file:
        header = json.loads(file.metadata()["gtutor"]) | changes
    tensors = safetensors.torch.load(path.read_bytes())
    path.write_bytes(safetensors.torch.save(tensors, {"gtutor": json.dumps(header)}))


@pytest.mark.parametrize("name", MODELS)
def test_loaded_model_predicts_the_same(name, tiny, tmp_path):
    model = build_model(name, tiny, layers=1, width=16)
    train(model, tiny, Recipe(epochs=1))
    model.set_scale([0.0], [1.0], logit_correction=-1.5)
    save_model(model, tmp_path / "é model")
    loaded = load_model(str(tmp_path / "é model"))
    assert torch.equal(predict(loaded, tiny.graph), predict(model, tiny.graph))
    assert (loaded.options, loaded.task, loaded.features) == (
        model.options,
        tiny.task,
        tiny.features,
    )


def test_checkpoint_survives_a_change_of_defaults(saved, tiny, monkeypatch):
    before = predict(load_model(saved), tiny.graph)
    monkeypatch.setitem(GT.__init__.__kwdefaults__, "heads", 1)
    assert build_model("gt", tiny).options["heads"] == 1
    assert torch.equal(predict(load_model(saved), tiny.graph), before)


def test_files_of_format_1_still_predict_what_they_did():
    wanted = json.loads((FIXTURES / "format1.json").read_text())
    graph = batch(map(Graph.from_smiles, wanted.pop("smiles")))
    assert wanted
    for name, predictions in wanted.items():
        got = predict(load_model(FIXTURES / name), graph)[:, 0].tolist()
        assert got == pytest.approx(predictions, rel=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: torch.save({"weight": torch.ones(2)}, path), "not a gtutor model"),
        (
            lambda path: safetensors.torch.save_file({"w": torch.ones(2)}, path),
            "not a gtutor model",
        ),
        (lambda path: path.unlink(), "no file"),
        (lambda path: edit_header(path, format_version=4), "newer gtutor"),
        (lambda path: edit_header(path, model="other"), "no model 'other'"),
        (lambda path: edit_header(path, options={"width": 8}), "size mismatch"),
        (lambda path: edit_header(path, task=None), "does not describe"),
    ],
)
def test_bad_file_gets_a_clear_error(saved, damage, message):
    damage(saved)
    with pytest.raises(ValueError, match=message):
        load_model(saved)


def test_failed_save_keeps_the_old_file(saved, tiny, monkeypatch):
    class FullDisk(io.FileIO):
        def write(self, content):
            super().write(content[:10])
            raise OSError("No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(Path, "open", lambda path, mode="r", **_: FullDisk(path, mode))
    with pytest.raises(OSError, match="No space"):
        save_model(build_model("gt", tiny, seed=1), saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_saving_never_replaces_another_kind_of_file(tiny, tmp_path):
    (tmp_path / "notes.ipynb").write_text("my work")
    with pytest.raises(ValueError, match="no gtutor model"):
        save_model(build_model("gt", tiny), tmp_path / "notes.ipynb")
    assert (tmp_path / "notes.ipynb").read_text() == "my work"


@pytest.mark.parametrize("name", ["bace", pytest.param("molhiv", marks=needs_molhiv)])
def test_shipped_model_is_todays_default_and_scores_what_the_table_says(name):
    model, dataset = load_pretrained(name), load(name)
    row = load_results("lesson03_runs").query(
        "dataset == @name and experiment == 'gt' and seed == 0"
    )
    assert model.options == build_model("gt", dataset).options
    assert evaluate(model, dataset, "test") == pytest.approx(row.test.item(), abs=0.002)


def test_defaults_are_within_a_standard_error_of_the_best_on_validation_data(tiny, monkeypatch):
    monkeypatch.setattr("gtutor.models.settings.FEW_GRAPHS", 0)  # as molhiv is large
    runs = load_results("lesson03_search").eval("both = (valid + held_out) / 2")
    assert set(runs.candidate) == set(lesson03_search.CANDIDATES)
    scores = runs.groupby(list(lesson03_search.START)).both.agg(["mean", "sem"])
    best, model = scores.loc[scores["mean"].idxmax()], build_model("gt", tiny)
    ours = model.options | vars(recipe_for(tiny, model))
    ours["pooling"] = "+".join(ours["pooling"])
    assert (
        scores["mean"][tuple(ours[key] for key in lesson03_search.START)]
        >= best["mean"] - best["sem"]
    )
