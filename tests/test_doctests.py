"""The examples in private docstrings. tests/tools/test_pages.py runs the public ones."""

import doctest
import importlib
import inspect
from pathlib import Path

import pytest

import gtutor
from gtutor import attention, models
from gtutor.models.registry import MODELS
from tools.pages import api

ROOT = Path(gtutor.__file__).parent.parent
FILES = [path for path in sorted(ROOT.glob("gtutor/**/*.py")) if ">>> " in path.read_text("utf-8")]
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in FILES]


def private_examples():
    public = {entry.__doc__ for entry in api.entries().values()}
    for name in MODULES:
        for test in doctest.DocTestFinder().find(
            importlib.import_module(name.removesuffix(".__init__"))
        ):
            if test.examples and test.docstring not in public:
                yield test


@pytest.mark.parametrize("test", list(private_examples()), ids=lambda test: test.name)
def test_examples_give_what_they_show(test):
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("name", MODELS)
def test_models_class_is_public_and_shows_its_equation_shapes_and_an_example(name):
    cls = getattr(MODELS[name], "func", MODELS[name])
    assert cls.__name__ in models.__all__
    assert all(part in cls.__doc__ for part in ("::", "[nodes, ", f">>> body = {cls.__name__}("))


@pytest.mark.parametrize("name", [n for n in attention.__all__ if n.endswith("_attention")])
def test_attentions_help_begins_with_its_plain_form(name):
    assert "The plain form" in inspect.getdoc(getattr(attention, name)).splitlines()[2]
