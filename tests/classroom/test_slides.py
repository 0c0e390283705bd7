"""`gtutor lecture`'s slides. tests/journeys/test_decks.py pages through them in a browser."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gtutor.classroom.slides import deck
from gtutor.classroom.slides.outline import outline
from gtutor.cli import main
from tools.build_lessons import built, sources


@pytest.mark.parametrize("source", sources(), ids=lambda path: path.stem)
def test_each_formula_picture_explorable_and_quiz_has_a_slide_and_no_prose_is_lost(source):
    text, cells = source.read_text("utf-8"), nbformat.read(built(source), 4).cells
    slides = outline(cells)
    kinds = [slide.kind for slide in slides]
    assert kinds[0] == "title" and slides[0].text
    assert kinds.count("live") == len(re.findall(r"^(widget|quiz)\(", text, re.M))
    assert kinds.count("picture") >= len(re.findall(r"^figure\(", text, re.M))
    formulas = [slide.text.count("$$") for slide in slides if "$$" in slide.text]
    assert formulas == [2] * (text.count("$$") // 2)
    kept = set(" ".join(f"{s.heading} {s.text} {' '.join(s.notes)}" for s in slides).split())
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    prose = re.sub(r"(?s)\*\*Exercise.*?(\n\n|$)|<details>.*?</summary>|</details>", " ", prose)
    prose = re.sub(r"<!-- slide code:.*?-->", " ", prose)
    assert set(re.findall(r"(?<!\S)[a-z]+(?!\S)", prose)) <= kept


def test_claims_questions_and_long_tables_are_cut_as_the_manual_says():
    picture = nbformat.v4.new_output("display_data", {"image/png": ""})
    rows = "".join(f"| {n} |\n" for n in range(8))
    cells = [
        new_markdown_cell("## Part\n\nSome **term**. **This is the thing to remember.**"),
        new_markdown_cell("Will it rise? Guess first."),
        new_code_cell("figure('lines')", outputs=[picture]),
        new_markdown_cell(f"It rose.\n\nThe numbers:\n\n| n |\n|---|\n{rows}"),
    ]
    _, claim, question, figure, *tables = outline(cells)
    assert (claim.text, question.text) == ("This is the thing to remember.", "Will it rise?")
    assert figure.notes == ["It rose."]
    assert [table.text.count("\n| ") for table in tables] == [5, 5]


CELL = "def helper():\n    return 1\n\nclass Model:\n    def forward(self):\n        return 2"


@pytest.mark.parametrize(
    ("comment", "shown"),
    [
        ("", ["Look.\n\n```python\ndef helper():\n    return 1\n```"]),
        (
            "<!-- slide: The step. -->\n\n<!-- slide code: forward -->",
            ["The step.\n\n```python\ndef forward(self):\n    return 2\n```"],
        ),
        ("<!-- slide: Only this. -->\n\n<!-- slide code: none -->", ["Only this."]),
    ],
)
def test_source_chooses_a_slides_text_and_code(comment, shown):
    cells = [new_markdown_cell(f"Look.\n\n{comment}"), new_code_cell(CELL)]
    assert [slide.text for slide in outline(cells)] == shown


def test_code_that_the_cell_does_not_define_is_refused():
    with pytest.raises(ValueError, match="defines no backward"):
        outline([new_markdown_cell("<!-- slide code: backward -->"), new_code_cell(CELL)])


def test_lecture_writes_both_files_and_replaces_neither(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lecture", "0"]) == main(["lecture", "0"]) == 0
    slides = tmp_path / "00_start_here_lecture.html"
    assert "Reveal.initialize" in slides.read_text("utf-8")
    slides.write_text("mine")
    assert (main(["lecture", "0"]), main(["lecture", "0", "--out", str(slides)])) == (0, 2)
    assert slides.read_text() == "mine" and "Wrote no slides" in capsys.readouterr().err


def test_without_the_extra_the_notebook_is_still_written(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(deck, "REVEAL", ("not-installed", ""))
    assert main(["lecture", "0", "--out", str(tmp_path / "a.ipynb")]) == 0
    assert main(["lecture", "0", "--out", str(tmp_path / "b.html")]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["a.ipynb"]
    assert capsys.readouterr().err.count(".[slides]") == 2


def test_text_of_an_instructors_own_notebook_stays_text(tmp_path):
    tag = "</script><img src=x onerror=alert(1)>"
    about = {"image/png": {"alt": f'">{tag}'}, "gtutor": {"module": "../start.py", "data": "1"}}
    picture = nbformat.v4.new_output("display_data", {"image/png": "AAAA"}, metadata=about)
    cells = [
        new_markdown_cell(f"# {tag}\n\n{tag} ${tag}$\n\n$${tag}$$\n\n- [a](javascript:x) {tag}"),
        new_code_cell(f"def f():\n    return '{tag}'"),
        new_code_cell("%matplotlib inline", outputs=[picture]),
    ]
    nbformat.write(new_notebook(cells=cells), tmp_path / "mine.ipynb")
    assert main(["lecture", str(tmp_path / "mine.ipynb"), "--out", str(tmp_path / "m.html")]) == 0
    slides = (tmp_path / "m.html").read_text("utf-8").partition("</main>")[0]
    assert "<img src=x" not in slides and "<a " not in slides and "<div data-module" not in slides
    assert slides.count("&lt;img src=x") >= 7
