"""Whole journeys in new environments. `python start.py test --all` runs them."""

import shutil
import sys

import pytest

from tests.journeys.machines import ROOT, run
from tools import set_address


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The working tree as a git repository, with its own file:// address set and tagged."""
    folder = tmp_path_factory.mktemp("published")
    for name in ("gtutor", "data", "notebooks"):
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
