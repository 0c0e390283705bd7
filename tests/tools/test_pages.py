"""What the site's pages are made from. tests/journeys/ opens the pages themselves."""

import doctest
import importlib
import inspect
import re

import nbformat
import pytest
import torch

from gtutor.models import build_model
from gtutor.models.registry import BUILT_IN
from tools.build_lessons import NOTEBOOKS, built, published
from tools.pages import api, front, lessons
from tools.site.docstrings import with_imports

ROOT = NOTEBOOKS.parent
LISTED = front.listed_lessons((ROOT / "README.md").read_text("utf-8"))


def test_each_lesson_is_on_the_map_after_lessons_that_it_says_it_needs():
    assert [lesson.stem for lesson in LISTED] == [source.stem for source in published()]
    xy, _ = front.places(LISTED)
    assert len(set(xy.values())) == len(xy)
    for lesson, source in zip(LISTED[1:], published()[1:], strict=True):
        needs = re.search(r"(?s)\*\*You need.*?\*\*It", source.read_text("utf-8"))[0]
        assert lesson.after and all(f"({n:02}_" in needs for n in lesson.after)


def test_every_public_module_has_an_introduction_and_somewhere_to_read_on():
    about = api.introductions()
    assert set(about) == set(api.public_modules())
    assert all(own.get("lessons") or own.get("pages") for own in about.values())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("module", api.introductions())
def test_example_of_the_api_reference_is_true(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if module == "gtutor.compat":
        from gtutor.compat import dgl  # noqa: F401  (the first import says which one it is)
    example = api.introductions()[module]["example"]
    test = doctest.DocTestParser().get_doctest(example, {}, module, None, 0)
    torch.manual_seed(0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert result.attempted > 1 and result.failed == 0


def documented():
    for module, names in api.public_modules().items():
        for name in set(names) - {"dgl"}:
            value = getattr(importlib.import_module(module), name)
            members = vars(value) if isinstance(value, type) else {}
            for each in [value, *(getattr(value, m) for m in members if not m.startswith("_"))]:
                if callable(each) and ">>> " in (each.__doc__ or ""):
                    yield each


@pytest.mark.parametrize("entry", sorted(set(documented()), key=lambda x: x.__qualname__))
def test_example_of_an_entry_runs_when_pasted_into_a_new_namespace(entry):
    lines = with_imports(inspect.getdoc(entry).splitlines(), entry)
    test = doctest.DocTestParser().get_doctest("\n".join(lines), {}, entry.__name__, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_build_model_lists_every_model():
    assert set(BUILT_IN) <= set(re.findall(r"[\w+-]+", build_model.__doc__))


@pytest.mark.parametrize(
    ("code", "later", "folded"),
    [
        ("import torch\ntorch.manual_seed(0)", [], "the imports"),
        ("import torch\nx = 1", [], None),
        ("title = 't'\nfigure('lines', title)", ["title = 'u'\nprint(title)"], lessons.DRAWING),
        ("x = f()\nfigure('lines', x)", ["y = 1", "print(x)"], None),
        ("x = f()\nassert_close(x, g())\nfigure('lines', x)", [], None),
        ("for x in y:\n    z(x)\nfigure('lines', y)", [], None),
    ],
)
def test_only_cells_that_import_or_draw_are_folded(code, later, folded):
    assert lessons.what_to_fold(code, later) == folded


@pytest.mark.parametrize("source", published(), ids=lambda path: path.stem)
def test_article_loses_no_line_of_code(source):
    def lines(cells):
        code = [c.source for c in cells if c.cell_type == "code"]
        code = [text for text in code if not text.startswith(("# @title", "quiz(", "tally("))]
        return [line for text in code for line in text.splitlines() if line.strip()]

    before, after = (nbformat.read(built(source), 4) for _ in range(2))
    assert lines(lessons.for_reading(after, "x.ipynb").cells) == lines(before.cells)
