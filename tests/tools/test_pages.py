"""What the site's pages are made from. tests/journeys/ opens the pages themselves."""

import doctest
import inspect
import re
import tempfile

import nbformat
import pytest

from gtutor.datasets.catalogue import EMBEDDED
from gtutor.models import build_model
from gtutor.models.registry import BUILT_IN
from tools.build_lessons import NOTEBOOKS, built, published
from tools.pages import api, front, lessons
from tools.site.docstrings import arguments_of, homes, with_imports, with_links

ROOT = NOTEBOOKS.parent
LISTED = front.listed_lessons((ROOT / "README.md").read_text("utf-8"))
ENTRIES = api.entries()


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


@pytest.fixture
def paste(no_data, bace, tmp_path, monkeypatch):
    """Runs an example in a new namespace and an empty folder, with only the data that ships."""
    folder = tmp_path / "empty"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.delenv("GTUTOR_PROGRESS")
    monkeypatch.setitem(EMBEDDED, "bace", lambda: bace)  # read once, and not for each example

    def run(name, text):
        assert set(re.findall(r">>> (?:from|import) (gtutor\S*)", text)) <= set(homes().values())
        test = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
        result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
        assert result.attempted > 1 and result.failed == 0
        assert not any(folder.iterdir())

    return run


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("module", api.introductions())
def test_example_of_the_api_reference_is_true(module, paste):
    if module == "gtutor.compat":
        from gtutor.compat import dgl  # noqa: F401  (the first import says which one it is)
    paste(module, api.introductions()[module]["example"])


def docstring(name):
    """Its own, and never one that it inherits."""
    return inspect.cleandoc(ENTRIES[name].__doc__ or "")


@pytest.mark.parametrize("name", [name for name in ENTRIES if ">>> " in docstring(name)])
def test_example_of_an_entry_runs_when_pasted_into_a_new_namespace(name, paste):
    paste(name, "\n".join(with_imports(docstring(name).splitlines())))


def explained(name):
    """What an entry names in backticks or under Args, and its fields with a `#:` comment."""
    prose = re.sub(r"(?ms)^>>> .*?(\n\n|\Z)", "", docstring(name))
    named = re.findall(r"`([^`]+)`", prose)
    named += re.findall(r"(?m)^    ([\w, ]+): ", prose.partition("Args:")[2])
    if isinstance(ENTRIES[name], type):
        source = inspect.getsource(ENTRIES[name])
        named += re.findall(r"(?m)^    (\w+): .*  #: ", source)
        named += re.findall(r"(?m)^    #: .*\n    (\w+): ", source)
    return set(re.findall(r"\w+", " ".join(named)))


@pytest.mark.parametrize("name", ENTRIES)
def test_entry_explains_its_arguments_and_has_an_example(name):
    text = docstring(name)
    assert text, f"Give {name} a docstring."
    assert "." in name or ">>> " in text, f"Give {name} an example."
    missing = set(arguments_of(ENTRIES[name])) - explained(name)
    for other in re.findall(r"other arguments are as for `(\w+)`", " ".join(text.split())):
        missing -= explained(other)
    assert not missing, f"Say in the docstring of {name} what these are: {sorted(missing)}."


def test_no_field_or_property_begins_with_what_napoleon_takes_for_a_type():
    for name, entry in ENTRIES.items():
        if isinstance(entry, property):
            assert ":" not in docstring(name).partition("\n")[0], name
        if isinstance(entry, type):
            assert not re.findall(r"#: .*:.*", inspect.getsource(entry)), name


def test_example_gets_imports_from_public_modules_and_an_end_to_each_block():
    lines = [">>> for n in (1, 2):", "...     batch([Graph([], [], n)]).to(torch.device('cpu'))"]
    imports = [">>> import torch", ">>> from gtutor import Graph, batch"]
    assert with_imports(lines) == [*imports, *lines, "..."]


def test_public_name_is_a_link_unless_it_is_an_argument():
    assert with_links("`Graph.select`") == ":py:obj:`Graph.select <gtutor.Graph.select>`"
    assert with_links("`to(x)`", owner="Graph") == ":py:obj:`to(x) <gtutor.Graph.to>`"
    assert with_links("`train` of `graph`", ["train"]) == "`train` of `graph`"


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
