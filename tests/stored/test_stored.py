"""What the code of each release stored still opens, and means what it meant."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import start
from gtutor.cli import main
from gtutor.training import (
    Recipe,
    evaluate,
    load_model,
    nearest_similarity,
    predict,
    save_model,
    train,
)
from gtutor.widgets import TableUpload
from tests.classroom.classes import read_csv, totals
from tests.stored.inputs import SMILES, inputs, node_tasks, register_own

FIXTURES = Path(__file__).parent.parent / "fixtures"
FIRST, SECOND = FIXTURES / "9532231", FIXTURES / "da7e4f5"
each_release = pytest.mark.parametrize("stored", [FIRST, SECOND], ids=lambda path: path.name)
PREDICTIONS = {
    f"{stored.name}/checkpoints/{name}": wanted
    for stored in (FIRST, SECOND)
    for name, wanted in json.loads((stored / "checkpoints/predictions.json").read_bytes()).items()
}
SIMILARITIES = json.loads((SECOND / "checkpoints/similarities.json").read_bytes())


def run_cells(path):
    namespace = {"__name__": "notebook"}
    for cell in json.loads(path.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    torch.set_printoptions(profile="default")
    return namespace


@pytest.mark.parametrize("name", PREDICTIONS)
def test_checkpoint_predicts_what_it_did_also_when_saved_again(name, tmp_path):
    register_own()
    model, graph = load_model(FIXTURES / name), inputs()[Path(name).name.split("-")[0]]
    save_model(model, tmp_path / "again")
    for each in (model, load_model(tmp_path / "again")):
        wanted = torch.tensor(PREDICTIONS[name])
        torch.testing.assert_close(predict(each, graph), wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", SIMILARITIES)
def test_checkpoint_keeps_its_fingerprints_and_how_its_table_was_read(name, tmp_path):
    save_model(load_model(SECOND / "checkpoints" / name), tmp_path / name)
    model = load_model(tmp_path / name)
    assert nearest_similarity(model, SMILES).tolist() == pytest.approx(SIMILARITIES[name])
    assert model.reading.strip_salts == model.task.log == ("-log-" in name)


@pytest.mark.parametrize(
    "name",
    [
        "9532231/checkpoints/identity-gt.safetensors",
        "9532231/checkpoints/numbers-sat.safetensors",
        "da7e4f5/checkpoints/numbers-smoothed-gps.safetensors",
        "da7e4f5/checkpoints/numbers-smoothed-exphormer.safetensors",
    ],
)
def test_node_checkpoint_is_scored_and_trains_on_with_its_data_set_made_today(name):
    model = load_model(FIXTURES / name)
    dataset = node_tasks(weight=None)[Path(name).name.split("-")[0]]
    ids = dataset.split["test"]
    right = torch.tensor(PREDICTIONS[name]).argmax(1)[ids] == dataset.labels[ids, 0]
    assert evaluate(model, dataset, "test") == pytest.approx(right.float().mean().item())
    assert len(train(model, dataset, Recipe(epochs=2))) == 2
    assert model.smoothing == (10 if "smoothed" in name else 0)


@each_release
def test_result_table_is_added_to_and_keeps_its_rows(stored, tmp_path):
    table = Path(shutil.copy(stored / "results.csv", tmp_path))
    before = table.read_text().splitlines()
    command = "compare --datasets bace --models gcn --seeds 2 --budget 0.01 --out"
    assert main([*command.split(), str(table)]) == 0
    assert set(before) < set(table.read_text().splitlines())
    assert pd.read_csv(table).status.tolist() == ["ok"] * 3


def test_rows_of_a_model_that_has_changed_stay_until_new_ones_would_join_them(tmp_path):
    table = Path(shutil.copy(SECOND / "results.csv", tmp_path))
    before = table.read_bytes()
    command = f"compare --datasets bace --models gcn gps --budget 0.01 --out {table} --seeds"
    assert main([*command.split(), "1"]) == 0 and table.read_bytes() == before
    assert main([*command.split(), "2"]) == 0
    assert (tmp_path / "results-before-1.csv").read_bytes() == before
    versions = pd.read_csv(table).groupby("model").format_version.agg(list)
    assert versions.to_dict() == {"gcn": [1, 2], "gps": [2, 2]}


@each_release
def test_handout_checks_answers(stored, capsys):
    assignment = run_cells(stored / "class" / "handout.ipynb")["assignment"]
    assignment.check("double", lambda x: x + x)
    assert "double: passed" in capsys.readouterr().out
    assignment.check("double", lambda x: x * x)
    assert "You multiplied x by itself" in capsys.readouterr().out


@pytest.mark.parametrize("remembered", [True, False])
def test_class_gets_the_same_grades_and_keeps_its_marks(remembered, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(FIRST / "class", tmp_path / "class"))
    for path in [] if remembered else folder.glob("grades-cache/*.json"):
        path.unlink()
    assert main(["grade", "mine.py", "handed-in", "--roster=roster.csv", "--out=grades.csv"]) == 0
    for name in ("grades.csv", "grades-marks.csv"):
        for old, new in zip(read_csv(FIRST / "class" / name), read_csv(folder / name), strict=True):
            assert old.items() <= new.items()
    assert "Très bien" in (folder / "grades-feedback" / "ada.html").read_text("utf-8")
    assert not list(folder.glob("*edited*"))


@pytest.mark.parametrize("remembered", [True, False])
def test_term_goes_on_with_the_same_grades_and_takes_saved_marks(remembered, tmp_path, monkeypatch):
    monkeypatch.chdir(folder := shutil.copytree(SECOND / "class", tmp_path / "class"))
    if not remembered:
        shutil.rmtree("grades-cache")
    grade = ["grade", "mine.py", "later.zip", "--roster=roster.csv", "--out=grades.csv"]
    assert main([word for word in grade if "roster" not in word]) == 2  # it kept no copy of that
    assert main(grade) == 0  # ada's work is only in grades-term/
    for name in ("grades.csv", "grades-marks.csv"):
        assert read_csv(folder / name) == read_csv(SECOND / "class" / name)
    assert "Très bien" in (folder / "grades-feedback" / "ada.html").read_text("utf-8")
    assert main([*grade, "--marks=new-marks.json"]) == 0
    assert totals(read_csv(folder / "grades.csv")) == {
        "ada": "6.5",
        "bo": "5",
        "cy": "4",
        "di": "0",
    }


def test_chosen_upload_is_still_in_use(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SECOND / "my-course", tmp_path / "my-course"))
    assert TableUpload().path.read_text() == "smiles,y\nCCN,2\n"


@each_release
def test_learners_folder_is_kept_and_their_lesson_runs(stored, tmp_path, capsys):
    folder = shutil.copytree(stored / "my-course", tmp_path / "my-course")
    mine = folder / "my first lesson.ipynb"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert mine.read_bytes() == (stored / "my-course" / mine.name).read_bytes()
    copies = [json.loads(path.read_bytes()) for path in folder.glob("*.ipynb")]
    editions = [copy["metadata"]["gtutor"]["edition"] for copy in copies]
    assert len(set(editions)) == len(editions) >= 10  # none arrives that the learner has already
    run_cells(mine)
    assert "Lesson 00: 1 of 6 done" in capsys.readouterr().out


@each_release
def test_environment_is_updated_in_place(stored, tmp_path, monkeypatch):
    (env := tmp_path / ".venv").mkdir()
    text = (stored / start.MARKER.name).read_text().replace('"/course/.venv"', json.dumps(str(env)))
    monkeypatch.setattr(start, "ENV", env)
    monkeypatch.setattr(start, "MARKER", env / start.MARKER.name)
    monkeypatch.setattr(start, "run", lambda *command: 0)
    start.MARKER.write_text(text)
    start.python().parent.mkdir()
    start.python().write_text("the learner's Python")
    start.set_up(force_pip=False)
    assert start.python().read_text() == "the learner's Python"
    assert start.read_marker()["recipes"] == start.fingerprint()
