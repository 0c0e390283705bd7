"""The course folder for students, and the notebooks for lectures."""

import subprocess
import sys
import tomllib
from pathlib import Path

import nbformat
import pytest

import gtutor
from gtutor.cli import main
from tools.build_lessons import built, sources


def test_course_folder_works_and_has_no_masters_answers_or_history(tmp_path):
    assert main(["course", "--out", str(tmp_path)]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {
        "LICENSE",
        *("README.md", "start.py", "environment.yml", "pyproject.toml", "constraints.txt"),
        *("gtutor", "notebooks", "data", "docs", "tools"),
    }
    root = Path(gtutor.__file__).parents[1]
    settings = tomllib.loads((tmp_path / "pyproject.toml").read_text("utf-8"))
    needed = [*settings["tool"]["hatch"]["build"]["targets"]["wheel"]["shared-data"]]
    needed += [p.relative_to(root) for p in root.glob("gtutor/**/*.*") if p.suffix != ".pyc"]
    assert [
        path for path in needed if "__pycache__" not in str(path) and not (tmp_path / path).exists()
    ] == []
    assert not [p for p in tmp_path.rglob("*.*") if b"def softmax_with_sink" in p.read_bytes()]
    command = [sys.executable, "-m", "gtutor"]
    subprocess.run([*command, "lab", "--copy-only"], cwd=tmp_path, check=True)
    assert len(list((tmp_path / "my-course").iterdir())) == len(sources())
    done = subprocess.run(
        [*command, "assign", "a1", "--out", "x"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 2 and b"only in gtutor's repository" in done.stderr


def lecture(source, folder):
    assert main(["lecture", source.name[:2], "--out", str(folder / "l.ipynb")]) == 0
    return nbformat.read(folder / "l.ipynb", 4)


@pytest.mark.parametrize("source", sources(), ids=lambda path: path.stem)
def test_lecture_has_the_headings_and_every_picture_and_no_prose(source, tmp_path):
    notebook = lecture(source, tmp_path)
    nbformat.validate(notebook)
    lines = [x for c in notebook.cells if c.cell_type == "markdown" for x in c.source.splitlines()]
    assert len(lines) > 3 and all(line.startswith("#") for line in lines if line)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert all(c.metadata.jupyter.source_hidden and "\ncheck(" not in c.source for c in code)
    original = nbformat.read(built(source), 4).cells
    pictures = [
        c for c in original if "\nfigure(" in f"\n{c.source}" or "\nwidget(" in f"\n{c.source}"
    ]
    assert sum(len(cell.outputs) for cell in code) == len(pictures)


def test_lecture_runs_and_prints_nothing(tmp_path, capsys):
    notebook, namespace = lecture(sources()[1], tmp_path), {}
    capsys.readouterr()
    for cell in notebook.cells:
        exec(cell.source * (cell.cell_type == "code"), namespace)
    printed = capsys.readouterr().out.splitlines()
    assert [line[:7] for line in printed if "DGL" not in line] == ["<Widget"] * 3
