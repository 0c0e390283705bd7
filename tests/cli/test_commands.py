import json
import shutil

import nbformat
import pytest

from gtutor.cli import learners_copy, main
from gtutor.compat.detect import find_dgl
from gtutor.core.files import shipped
from gtutor.datasets.molhiv import MOLHIV
from gtutor.training import evaluate, load_model


@pytest.fixture
def originals(tmp_path, monkeypatch):
    folder = shutil.copytree(shipped("notebooks"), tmp_path / "originals")
    monkeypatch.setattr(learners_copy, "shipped", lambda _: folder)
    return folder


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(path, text):
    notebook = nbformat.read(path, 4)
    notebook.cells[0].source += text
    nbformat.write(notebook, path)


def test_train_prints_one_json_value_and_saves_the_model_that_it_scored(bace, tmp_path, capsys):
    out = tmp_path / "model.safetensors"
    assert main(["train", "BACE", "--epochs", "3", "--seed", "1", "--out", str(out), "--json"]) == 0
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert {
        "dataset": "bace",
        "graphs": 1513,
        "skipped": 0,
        "metric": "roc_auc",
    }.items() <= result.items()
    for part in ("valid", "test"):
        assert result[part] == pytest.approx(evaluate(load_model(out), bace, part), abs=1e-3)
    assert result["seconds"] > 0 and "100%" in printed.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train nothing", "no data set 'nothing'"),
        ("train molhiv", "GTUTOR_DATA"),
        ("train bace --model nothing", "no model 'nothing'"),
        ("train bace --epochs 0", "epochs must be"),
        ("train bace --seed -1", "seed must be"),
        ("train bace --out no/such/folder/model", "does not exist"),
        ("train bace --out .", "is a folder"),
        ("lab notes.txt", "is a file"),
    ],
)
def test_mistake_gives_one_message_and_exit_2(arguments, message, no_data, monkeypatch, capsys):
    monkeypatch.chdir(no_data.parent)
    (no_data.parent / "notes.txt").touch()
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert printed.out == "" and message in printed.err and printed.err.count("\n") == 1


def test_doctor_reports_what_is_usable_and_what_to_do(no_data, capsys):
    assert main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    real = find_dgl().module is not None
    assert report["ready"]
    assert report["backends"] == {"torch": True, "fused": True, "dgl.ops": real, "dgl.sparse": real}
    assert (report["datasets"]["bace"], report["datasets"]["molhiv"]) == ("included", "missing")
    for name in MOLHIV.files:
        (no_data / "ogbg_molhiv" / name).parent.mkdir(parents=True, exist_ok=True)
        (no_data / "ogbg_molhiv" / name).touch()
    assert main(["doctor"]) == 0
    printed = capsys.readouterr().out
    assert "molhiv (unreadable)" in printed and "Move that folder away" in printed


def test_lab_copies_valid_lessons_without_outputs(tmp_path):
    folder = tmp_path / "mes leçons" / "course"
    assert main(["lab", str(folder), "--copy-only"]) == 0
    assert set(contents(folder)) == {path.name for path in shipped("notebooks").glob("*.ipynb")}
    for path in folder.iterdir():
        nbformat.validate(notebook := nbformat.read(path, 4))
        assert not any(cell.get("outputs") for cell in notebook.cells)


def test_lab_keeps_edits_and_brings_an_update_beside_them_once(originals, tmp_path):
    folder = tmp_path / "mine"
    learners_copy.copy_lessons(folder)
    edit(folder / "00_start_here.ipynb", "my notes")
    (folder / "01_sparse_attention.ipynb").rename(folder / "my lesson 1.ipynb")
    before = contents(folder)
    assert learners_copy.copy_lessons(folder) == [] and contents(folder) == before

    edit(originals / "00_start_here.ipynb", "a new paragraph")
    assert learners_copy.copy_lessons(folder) == [(folder / "00_start_here_v2.ipynb", True)]
    assert learners_copy.copy_lessons(folder) == [] and before.items() < contents(folder).items()


@pytest.mark.parametrize("content", [b"", b"{}", b"[1]", b"\xff\x00 not a notebook"])
def test_lab_never_replaces_a_file_that_it_cannot_read(content, tmp_path):
    (tmp_path / "00_start_here.ipynb").write_bytes(content)
    assert (tmp_path / "00_start_here_v2.ipynb", True) in learners_copy.copy_lessons(tmp_path)
    assert (tmp_path / "00_start_here.ipynb").read_bytes() == content


def test_lab_refuses_the_folder_of_the_originals(originals):
    with pytest.raises(ValueError, match="holds the originals"):
        learners_copy.copy_lessons(originals)
