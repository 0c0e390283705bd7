"""A model of one's own on the command line, and the manual's page about it."""

import ast
import importlib
import inspect
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from gtutor.cli import main
from gtutor.datasets import example_table, read_molecules
from gtutor.models import from_file, register_model
from gtutor.models.from_file import ModelFile
from gtutor.models.registry import REGISTERED
from gtutor.training import load_model, predict, run_cell
from tests import bodies

PAGE = (Path(__file__).parents[2] / "docs" / "own-model.md").read_text("utf-8")
SOURCE = f"import torch\nfrom torch import nn\nprint('loading')\n{inspect.getsource(bodies.Right)}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a model's file and a small table."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    lines = example_table().read_text().splitlines()
    Path("t.csv").write_text("\n".join([lines[0], *lines[1::12]]))
    Path("m.py").write_text(SOURCE)
    return tmp_path


def run(command):
    """As in a new process, which knows no model of anyone's own."""
    REGISTERED.clear()
    from_file._modules.clear()
    return main(shlex.split(command))


def test_manuals_page_runs_with_public_names_only(folder, capsys):
    blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", PAGE)
    assert len(blocks) * 2 == PAGE.count("```")
    Path("new.csv").write_text("smiles\nCCO\n")
    sys.path.insert(0, str(folder))
    scope = {}
    for language, code in blocks:
        if language == "shell":
            for line in code.splitlines():
                assert run(line.removeprefix("gtutor ")) == 0
            continue
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gtutor"):
                assert {a.name for a in node.names} <= {
                    *importlib.import_module(node.module).__all__
                }
            assert not re.match("_[a-z]", getattr(node, "attr", ""))
        if code.startswith("# mine.py"):
            Path("mine.py").write_text(code)
            assert len(code[code.index("class ") :].splitlines()) <= 15
        else:
            exec(code, scope)
    rows = scope["results"]
    assert rows.model.tolist() == ["Mine"] * 3 + ["gcn"] * 3 and set(rows.status) == {"ok"}
    assert rows.groupby("model").valid.mean().min() > 0.65
    assert re.search(r"^CCO,0\.\d+,", capsys.readouterr().out, re.M)


def test_model_from_a_file_is_trained_and_predicts_only_when_given_that_file(capsys):
    assert run("train t.csv --model m.py:Right --epochs 2 --out model --json") == 0
    assert json.loads(capsys.readouterr().out)["model"] == "Right"
    assert run("predict model t.csv") == 2
    printed = capsys.readouterr()
    assert "--model-file" in printed.err and "loading" not in printed.err + printed.out
    command = [sys.executable, "-m", "gtutor", "predict", "model", "t.csv", "--model-file", "m.py"]
    Path("p.csv").write_bytes(subprocess.check_output(command))
    register_model("under another name", bodies.Right)
    wanted = predict(load_model("model"), read_molecules("t.csv").graph)[:, 0]
    assert pd.read_csv("p.csv").prediction.tolist() == pytest.approx(wanted.tolist(), rel=1e-5)


@pytest.mark.parametrize(
    ("model", "old", "new", "message"),
    [
        ("gone.py:Right", "", "", "no file gone.py"),
        ("m.py", "", "", "FILE.py:CLASS. It defines Right"),
        ("m.py:Wrong", "", "", "no nn.Module 'Wrong'. It defines Right"),
        ("m.ipynb:Right", "", "", "no Python file"),
        ("m.py:Right", "(nn.Module):", "(nn.Module)", "m.py, line 4: SyntaxError"),
        ("m.py:Right", "import torch\n", "import toch\n", "line 1: ModuleNotFoundError"),
        ("m.py:Right", "print('loading')", "raise SystemExit(0)", "line 3: SystemExit"),
        ("m.py:Right", "Linear(width,", "Linear(3,", "m.py, line 11: RuntimeError"),
        ("m.py:Right", "self.width,", "self.size,", "has no `width`"),
        ("m.py:Right", "graph.src])", "graph.src]).sum(0)", "shape [nodes, width]"),
    ],
)
def test_mistake_in_the_file_gives_one_message_and_exit_2(model, old, new, message, capsys):
    Path("m.py").write_text(SOURCE.replace(old, new, 1))
    assert run(f"train t.csv --model {model} --json") == 2
    printed = capsys.readouterr()
    assert printed.out == "" and message in printed.err.splitlines()[-1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_file_as_windows_saves_it_may_lie_anywhere_and_import_its_neighbours(encoding):
    (place := Path("mes modèles")).mkdir()
    (place / "my_neighbour.py").write_text("WIDTH = 8")
    text = f"# é\nfrom my_neighbour import WIDTH\n{SOURCE}if __name__ == '__main__':\n    1 / 0\n"
    (place / "m.py").write_text(text, encoding, newline="\r\n")
    assert from_file.resolve_model("mes modèles/m.py:Right")[0] == "Right"
    assert from_file.split_file_and_class(r"C:\a\m.py:Right") == (r"C:\a\m.py", "Right")
    assert from_file.split_file_and_class(r"C:\a\m.py") == (r"C:\a\m.py", "")


def test_rows_are_made_anew_when_the_file_or_the_table_changes_and_the_old_are_kept(capsys):
    command = "compare --datasets t.csv --models gcn --model m.py:Right --budget 0.01 --out r.csv"

    def cells_run(seeds):
        assert run(f"{command} --seeds {seeds} --json") == 0
        printed = capsys.readouterr()
        assert json.loads(printed.out) == {"ok": 2 * seeds}
        return int(re.search(r"(\d+) of \d+ cells", printed.err)[1])

    assert (cells_run(2), cells_run(2)) == (4, 0)
    before = Path("r.csv").read_text()
    Path("m.py").write_text(SOURCE.replace("torch.relu", "torch.tanh"))
    assert cells_run(1) == 1 and Path("r-before-1.csv").read_text() == before
    assert pd.read_csv("r.csv").model.tolist() == ["Right", "gcn", "gcn"]
    Path("t.csv").write_text(Path("t.csv").read_text().replace(",1\n", ",0\n", 1))
    assert cells_run(1) == 2 and len(pd.read_csv("r.csv")) == 2


def test_two_classes_or_tables_of_one_name_are_refused(capsys):
    Path("b").mkdir()
    for name in ("m.py", "t.csv"):
        Path("b", name).write_text(Path(name).read_text() + "\n")
    assert run("compare --datasets t.csv --models m.py:Right b/m.py:Right --out r.csv") == 2
    assert run("compare --datasets t.csv b/t.csv --models gcn --out r.csv") == 2
    assert capsys.readouterr().err.count("Rename one") == 2


def test_worker_gets_the_model_and_the_table_without_their_files(folder):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    register_model("Right", bodies.Right)
    wanted = run_cell(read_molecules("t.csv"), "Right", 0, budget=0.05)["test"]
    # Reading the model's file, which comes after the table, removes both files.
    vanish = "import glob, os\nfor name in glob.glob('[mt].*'):\n    os.remove(name)\n"
    Path("m.py").write_text(vanish + SOURCE)
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        command = "compare --datasets t.csv --models m.py:Right --seeds 1 --budget 0.05 --out r.csv"
        assert run(f"{command} --scheduler {cluster.scheduler_address}") == 0
    assert not Path("m.py").exists() and not Path("t.csv").exists()
    assert pd.read_csv("r.csv").test.tolist() == pytest.approx([wanted], abs=1e-4)


def test_a_change_to_a_file_that_the_model_imports_outdates_its_results():
    alone = ModelFile.read("m.py")
    assert alone.digest_with_imports() == alone.digest()  # as in the tables that were stored
    Path("m.py").write_text(f"import near\n{SOURCE}")
    Path("near.py").write_text("from far import WIDTH")
    digests = set()
    for width in (8, 8, 16):
        Path("far.py").write_text(f"WIDTH = {width}")
        digests.add(ModelFile.read("m.py").digest_with_imports())
    assert len(digests) == 2
