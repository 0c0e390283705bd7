"""The built notebooks: in step with their sources, and up to the course's standards."""

import ast
import importlib
import re
import shutil

import nbformat
import pytest

from gtutor.exercises.lookup import exercises_of, quizzes_of
from gtutor.keys import functions, lessons
from tools.build_lessons import COMMAND, built, drift, published, sources

every_lesson = pytest.mark.parametrize("source", sources(), ids=lambda path: path.stem)


def cells(source, kind):
    return [cell for cell in nbformat.read(built(source), 4).cells if cell.cell_type == kind]


def keys(source, function):
    return re.findall(rf'^{function}\(\s*"([^"]+)"', source.read_text(encoding="utf-8"), re.M)


@every_lesson
def test_notebook_matches_its_source(source):
    assert (problem := drift(source)) is None, problem


def test_every_notebook_has_a_source():
    assert sorted(built(sources()[0]).parent.glob("*.ipynb")) == [built(s) for s in sources()]


def test_edited_source_is_noticed_and_the_command_is_named(tmp_path):
    (tmp_path / "src").mkdir()
    source = shutil.copy(sources()[0], tmp_path / "src" / sources()[0].name)
    shutil.copy(built(sources()[0]), tmp_path)
    assert drift(source) is None
    source.write_bytes(source.read_bytes().replace(b"glycine", b"alanine", 1))
    assert COMMAND in drift(source)


@every_lesson
def test_notebook_is_executed_small_and_reads_without_a_kernel(source):
    text = built(source).read_text(encoding="utf-8")
    assert (
        len(text.encode()) < 2_000_000 and "widget-view" not in text and "widget-state" not in text
    )
    assert "running on BACE" not in text and "stand-in for DGL, because" not in text
    code = cells(source, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr"
            if "image/png" in output.get("data", {}):
                assert len(output.metadata["image/png"]["alt"]) > 40
        if re.search(r"^widget\(", cell.source, re.M):
            assert "image/png" in cell.outputs[-1].data
            assert "run this cell and those above it" in cell.outputs[-1].data["text/plain"]


@pytest.mark.parametrize("source", published()[1:], ids=lambda path: path.stem)
def test_lesson_meets_the_floors(source):
    prose = re.sub(
        r"\$\$?[^$]+\$\$?", "", " ".join(cell.source for cell in cells(source, "markdown"))
    )
    assert len(re.findall(r"[A-Za-z']+", prose)) >= 2000
    assert len(keys(source, "figure")) >= 8 and len(keys(source, "widget")) >= 2
    assert len(keys(source, "check")) >= 5 and len(keys(source, "quiz")) >= 3


@every_lesson
def test_lesson_uses_each_of_its_exercises_and_quizzes_once(source):
    number = source.name[:2]
    assert sorted(keys(source, "check")) == sorted(
        f"{number}.{name}" for name in exercises_of(number)
    )
    assert sorted(keys(source, "quiz")) == sorted(f"{number}.{name}" for name in quizzes_of(number))
    assert keys(source, "tally") == [number] or source not in published()
    assert set(keys(source, "widget")) == set(functions("widgets", number))


@every_lesson
def test_cells_are_short_and_those_that_nbval_does_not_compare_assert(source):
    for cell in cells(source, "code"):
        assert len([line for line in cell.source.splitlines() if line.strip()]) <= 28, cell.source
        if tags := cell.metadata.get("tags"):
            assert tags == ["nbval-ignore-output"] and "assert" in cell.source


@every_lesson
def test_lesson_imports_only_public_names_and_links_to_lessons_that_exist(source):
    text = source.read_text(encoding="utf-8")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gtutor"):
            assert "._" not in node.module
            assert {a.name for a in node.names} <= set(importlib.import_module(node.module).__all__)
    assert set(re.findall(r"\((\w+\.ipynb)\)", text)) <= {built(s).name for s in sources()}


@every_lesson
def test_formulas_are_closed_and_there_is_one_title(source):
    texts = [cell.source for cell in cells(source, "markdown")]
    for text in texts:
        assert text.count("$$") % 2 == text.count("$") % 2 == 0, text
    assert len(re.findall(r"^# ", "\n".join(texts), re.M)) == 1


def test_every_lessons_folder_has_a_source_and_the_released_lessons_are_published():
    assert set(lessons()) <= {source.name[:2] for source in sources()}
    assert {f"{n:02}" for n in range(10)} <= {source.name[:2] for source in published()}
