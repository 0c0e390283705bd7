"""What the manual shows is what is public: its examples run, and its names and commands exist."""

import pkgutil
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import gtutor.cli
from gtutor import datasets
from gtutor.cli.changes import Changes

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages' examples are whole files or masters, which have tests of their own.
WITH_PROGRAMS = ["architecture.md", "data.md", "models.md", "own-data.md", "training.md"]
WITH_PROGRAMS += ["pretraining.md"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


@pytest.mark.parametrize("name", WITH_PROGRAMS)
def test_examples_run(name, tiny, club, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets, "load", lambda name: club if name == "cora" else tiny)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"))
    assert blocks
    scope = {}
    for code in blocks:
        exec(code, scope)


def test_the_page_on_networks_goes_from_two_files_to_labels_and_links(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "networks.md").read_text("utf-8")
    scope = {}
    for language, code in re.findall(r"(?s)```(python|)\n(.*?)```", page):
        if language:
            exec(code, scope)
            keep = pd.read_csv("airports.csv").query("10 < longitude < 40 and latitude > 5")
            routes = pd.read_csv("routes.csv")
            keep.to_csv("airports.csv", index=False)  # a tenth of the world, to be quick
            routes[routes.isin(keep.id.tolist()).all(axis=1)].to_csv("routes.csv", index=False)
            continue
        for line in code.splitlines():
            quick = ["--set", "steps=30"] if " train " in line else []
            assert gtutor.cli.main(shlex.split(line)[1:] + quick) == 0, line
    regions = pd.read_csv("regions.csv")
    assert (regions.prediction == regions.region).mean() > 0.9
    new = pd.read_csv("new_routes.csv")
    assert (new.groupby("source").size() == 3).all() and new.merge(pd.read_csv("routes.csv")).empty
    assert set(pd.read_csv("scored.csv").reason) == {"They are linked already."}


@pytest.mark.parametrize("page", PAGES[2:], ids=lambda path: path.name)
def test_dotted_names_exist(page):
    names = re.findall(r"`(gtutor(?:\.\w+)+)", page.read_text("utf-8"))
    for name in set(names) - {"gtutor.fingerprints"}:  # a tensor's name in a checkpoint
        assert pkgutil.resolve_name(name)


@each_page
def test_commands_are_understood(page, monkeypatch):
    monkeypatch.setattr(
        "gtutor.cli.train.run", lambda args: Changes(args.model or "gt", args.set) and 0
    )
    for name in set(dir(gtutor.cli)) - {"train"}:
        if hasattr(command := getattr(gtutor.cli, name), "add_arguments"):
            monkeypatch.setattr(command, "run", lambda args: 0)
    for line in re.findall(r"(?m)^gtutor (?!.*\.py:)([a-z]+ .*--.*)", page.read_text("utf-8")):
        assert gtutor.cli.main(shlex.split(line, comments=True)) == 0, line
