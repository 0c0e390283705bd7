"""Whole journeys in new environments. `python start.py test --all` runs them."""

import os
import shutil
import sys

import pytest
from filelock import FileLock

from tests.journeys.machines import ROOT, run
from tools import build_site, set_address
from tools.browser import chromium, firefox


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The working tree as a git repository, with its own file:// address set and tagged."""
    folder = tmp_path_factory.mktemp("published")
    for name in ("gtutor", "data", "notebooks", "tools"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "address.toml"):
        shutil.copy(ROOT / name, folder)
    set_address.main([folder.as_uri(), "term-1"], folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", "-C", folder]
    for command in ("init", "add .", "commit --no-gpg-sign -m course", "tag --no-sign term-1"):
        run(*git, *command.split())
    # Work goes on after the tag, and a term's course must not get it.
    (folder / "gtutor" / "__init__.py").write_text("raise ImportError('not the tagged version')")
    run(*git, "commit", "--no-gpg-sign", "-am", "later")
    return folder


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("gtutor-*.whl"))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """It is built once, by whichever of the run's processes needs it first."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.environ.get("PYTEST_XDIST_WORKER") else base) / "site"
    with FileLock(folder.with_suffix(".lock")):
        assert folder.exists() or build_site.main([str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def browser(request):
    start = firefox if request.config.option.firefox else chromium
    with start() as running:
        yield running


@pytest.fixture
def only_some_lessons(request):
    """A browser takes seconds for each lesson, so without --every-lesson it opens only a few."""

    def skip_unless_chosen(name):
        is_chosen = not name[:2].isdigit() or name[:2] in ("00", "01", "05", "14")
        if not is_chosen and not request.config.option.every_lesson:
            pytest.skip("needs --every-lesson")

    return skip_unless_chosen
