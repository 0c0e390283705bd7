"""What the code of commit 9532231 stored still opens, and means what it meant."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import start
from gtutor.cli import main
from gtutor.models import build_model
from gtutor.training import Recipe, evaluate, load_model, predict, save_model, train
from tests.classroom.classes import read_csv
from tests.released.write_fixtures import inputs, node_tasks

STORED = Path(__file__).parent.parent / "fixtures" / "9532231"
PREDICTIONS = json.loads((STORED / "checkpoints" / "predictions.json").read_bytes())
WEIGHTS = json.loads((STORED / "starting_weights.json").read_bytes())


def run_cells(path):
    namespace = {"__name__": "notebook"}
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    torch.set_printoptions(profile="default")
    return namespace


@pytest.mark.parametrize("name", PREDICTIONS)
def test_checkpoint_predicts_what_it_did_also_when_saved_again(name, tmp_path):
    model, graph = load_model(STORED / "checkpoints" / name), inputs()[name.split("-")[0]]
    save_model(model, tmp_path / name)
    for each in (model, load_model(tmp_path / name)):
        wanted = torch.tensor(PREDICTIONS[name])
        torch.testing.assert_close(predict(each, graph), wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", ["identity", "numbers"])
def test_node_checkpoint_is_scored_and_trains_on_with_its_data_set_made_today(kind):
    name, dataset = f"{kind}-gt.safetensors", node_tasks()[kind]
    model, ids = load_model(STORED / "checkpoints" / name), dataset.split["test"]
    right = torch.tensor(PREDICTIONS[name]).argmax(1)[ids] == dataset.labels[ids, 0]
    assert evaluate(model, dataset, "test") == pytest.approx(right.float().mean().item())
    assert len(train(model, dataset, Recipe(epochs=2))) == 2


@pytest.mark.parametrize("case", WEIGHTS)
def test_seed_gives_the_same_weights_under_the_same_keys(case, tiny):
    kind, name = case.split()
    model = build_model(name, tiny if kind == "bace" else node_tasks()[kind], seed=1)
    sums = {key: float(w.double().abs().sum()) for key, w in model.state_dict().items()}
    assert sums == pytest.approx(WEIGHTS[case], rel=1e-4, abs=1e-4)


def test_result_table_is_added_to_and_keeps_its_rows(tmp_path):
    table = Path(shutil.copy(STORED / "results.csv", tmp_path))
    before = table.read_text().splitlines()
    command = "compare --datasets bace --models gcn --seeds 2 --budget 0.01 --out"
    assert main([*command.split(), str(table)]) == 0
    assert set(before) < set(table.read_text().splitlines())
    assert pd.read_csv(table).status.tolist() == ["ok"] * 3


def test_handout_checks_answers(capsys):
    assignment = run_cells(STORED / "class" / "handout.ipynb")["assignment"]
    assignment.check("double", lambda x: x + x)
    assert "double: passed" in capsys.readouterr().out
    assignment.check("double", lambda x: x * x)
    assert "You multiplied x by itself" in capsys.readouterr().out


@pytest.mark.parametrize("remembered", [True, False])
def test_class_gets_the_same_grades_and_keeps_its_marks(remembered, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(STORED / "class", tmp_path / "class"))
    for path in [] if remembered else folder.glob("grades-cache/*.json"):
        path.unlink()
    assert main(["grade", "mine.py", "handed-in", "--roster=roster.csv", "--out=grades.csv"]) == 0
    for name in ("grades.csv", "grades-marks.csv"):
        for old, new in zip(
            read_csv(STORED / "class" / name), read_csv(folder / name), strict=True
        ):
            assert old.items() <= new.items()
    assert "Très bien" in (folder / "grades-feedback" / "ada.html").read_text("utf-8")
    assert not list(folder.glob("*edited*"))


def test_learners_folder_is_kept_and_their_lesson_runs(tmp_path, capsys):
    folder = shutil.copytree(STORED / "my-course", tmp_path / "my-course")
    mine = folder / "my first lesson.ipynb"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert mine.read_bytes() == (STORED / "my-course" / mine.name).read_bytes()
    editions = [
        json.loads(p.read_bytes())["metadata"]["gtutor"]["edition"] for p in folder.iterdir()
    ]
    assert len(set(editions)) == len(editions) >= 10  # none arrives that the learner has already
    run_cells(mine)
    assert "Lesson 00: 1 of 6 done" in capsys.readouterr().out


def test_environment_is_updated_in_place(tmp_path, monkeypatch):
    (env := tmp_path / ".venv").mkdir()
    text = (STORED / start.MARKER.name).read_text().replace('"/course/.venv"', json.dumps(str(env)))
    monkeypatch.setattr(start, "ENV", env)
    monkeypatch.setattr(start, "MARKER", env / start.MARKER.name)
    monkeypatch.setattr(start, "run", lambda *command: 0)
    start.MARKER.write_text(text)
    start.python().parent.mkdir()
    start.python().write_text("the learner's Python")
    start.set_up(force_pip=False)
    assert start.python().read_text() == "the learner's Python"
    assert start.read_marker()["recipes"] == start.fingerprint()
