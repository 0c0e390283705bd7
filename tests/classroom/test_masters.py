"""Each kind of problem that a master can set, and the files that travel with a handout."""

import json
import re

import nbformat
import pytest
import torch

from gtutor.classroom.values import as_value, difference
from gtutor.cli import main
from tests.classroom.classes import (
    CASES,
    EXAMPLE,
    by_student,
    example_in,
    feedback,
    graded,
    hand_in,
    handout,
    replacing,
    run,
    solved,
    totals,
)

MASTERS = CASES / "masters"


@pytest.mark.parametrize(
    ("name", "right", "also_right", "wrong"),
    [
        ("choice", '"b"', '" B"', '"c"'),
        ("dict", "{int(s): 1 for s in src}", "dict.fromkeys(src.tolist()[::-1], 1.0)", "{}"),
        ("flatlist", "list(range(n))", "torch.arange(n)", "[list(range(n))]"),
        ("module", "x + self.lin(x).relu()", "self.lin(x).clamp(min=0) + x", "x + self.lin(x)"),
        ("module-factory", "nn.Linear(d, d)", "nn.Linear(d, d, True)", "nn.Linear(d, d, False)"),
        ("module-wrapper", "x + self.lin(x).relu()", "self.lin(x).clamp(min=0) + x", "x"),
        ("ragged", "list(range(i))", "torch.arange(i)", "[]"),
        ("string", '"ring"', '"ri" + "ng"', '"rings"'),
        ("tuple", "x, x.sum(0)", "[x, sum(x)]", "x, x.sum(0, keepdim=True)"),
    ],
)
def test_each_kind_is_checked_and_graded(tmp_path, capsys, name, right, also_right, wrong):
    path = str(MASTERS / f"{name}.py")
    notebooks = {
        "right": solved(path),
        "also right": replacing(solved(path), right, also_right),
        "wrong": replacing(solved(path), right, wrong),
        "untouched": handout(path),
    }
    states = ["passed", "passed", "not yet right", "not attempted"]
    if name == "choice":  # a check must not tell which is right
        states[:3] = ["answered"] * 3
    for notebook, state in zip(notebooks.values(), states, strict=True):
        capsys.readouterr()
        run(notebook)
        assert re.search(rf"^\w+(, .*)?: {state}$", capsys.readouterr().out, re.M)
    files = {f"{who}.ipynb": notebook for who, notebook in notebooks.items()}
    most = "1" if name == "choice" else "2"
    expected = {"right": most, "also right": most, "wrong": "0", "untouched": "0"}
    assert totals(graded(path, hand_in(tmp_path / "in", files))) == expected


def test_a_list_of_empty_lists_earns_nothing(tmp_path):
    (row,) = graded(MASTERS / "ragged.py", MASTERS / "ragged-wrong-answer.ipynb", under=tmp_path)
    assert (row["status"], row["total"]) == ("ok", "0")


@pytest.mark.parametrize(
    ("got", "expected"),
    [
        (torch.ones(3, 1), torch.ones(3)),
        (torch.ones(1), torch.tensor(1.0)),
        (1.0, torch.ones(3)),
        (torch.ones(2, 3), torch.ones(3, 2)),
        ([[], []], []),
        ([[1], [2, 3]], [[1, 2], [3]]),
        ({"1": 2}, {1: 2}),
        ({1: 2, 3: 4}, {1: 2}),
        ("1", 1),
        (100_001, 100_000),
    ],
)
def test_values_that_only_look_alike_differ(got, expected):
    assert difference(as_value(got), as_value(expected))
    assert not difference(as_value(expected), as_value(expected))


def test_the_reference_example_with_a_module_a_choice_and_a_test_for_no_points(tmp_path):
    (tmp_path / "more.py").write_text(example_in("grading.md"), "utf-8")
    path = str(tmp_path / "more.py")
    assert "**b**: the edges" in json.dumps(handout(path))

    def choosing(letter):
        return replacing(solved(path), "cost = None", f"cost = {letter!r}")

    no_bias = replacing(choosing("a"), "self.linear(x)", "(x @ self.linear.weight.T)")
    rows = graded(path, hand_in(tmp_path / "in", {"a.ipynb": choosing("(B)"), "b.ipynb": no_bias}))
    assert totals(rows) == {"a": "4", "b": "0"} and not by_student(rows)["a"]["flags"]
    assert "passed, for no points" in feedback(tmp_path, "a")
    assert "That is dense attention." in feedback(tmp_path, "b")


def test_a_data_file_travels_inside_the_handout_and_overwrites_nothing(
    tmp_path, monkeypatch, capsys
):
    notebook = solved(str(MASTERS / "datafile.py"))
    monkeypatch.chdir(tmp_path)
    assert run(notebook)["count"] == 4
    assert (tmp_path / "edges.csv").read_bytes() == (MASTERS / "edges.csv").read_bytes()
    (tmp_path / "edges.csv").write_text("0,1\n1,0\n")
    assert (
        run(notebook)["count"] == 2 and "differs from the assignment's" in capsys.readouterr().out
    )


def test_a_large_data_file_goes_beside_the_handout(tmp_path, capsys):
    (tmp_path / "big.bin").write_bytes(bytes(5_000_001))
    text = EXAMPLE.replace('Assignment("mine")', 'Assignment("mine", files=["big.bin"])')
    (tmp_path / "m.py").write_text(text, "utf-8")
    assert main(["assign", str(tmp_path / "m.py"), "--out", str(tmp_path / "out")]) == 0
    assert (tmp_path / "out" / "big.bin").stat().st_size == 5_000_001
    assert "To hand out beside them: big.bin" in capsys.readouterr().out


def test_pictures_travel_whether_attached_or_beside_the_master(tmp_path, capsys):
    original = nbformat.read(MASTERS / "picture.ipynb", 4).cells[0]
    assert handout(str(MASTERS / "picture.ipynb")).cells[0].attachments == original.attachments

    (tmp_path / "ring.png").write_bytes(b"\x89PNG")
    text = EXAMPLE.replace("# # Doubling", "# # Doubling\n# ![](ring.png) ![](gone.png)")
    (tmp_path / "m.py").write_text(text, "utf-8")
    assert main(["assign", str(tmp_path / "m.py"), "--out", str(tmp_path / "out")]) == 0
    cell = nbformat.read(tmp_path / "out" / "mine.ipynb", 4).cells[0]
    assert cell.attachments == {"ring.png": {"image/png": "iVBORw=="}}
    assert "(attachment:ring.png)" in cell.source and "gone.png" in capsys.readouterr().err
