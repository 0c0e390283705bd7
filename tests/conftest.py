import itertools

import networkx as nx
import pytest
import torch

from gtutor.datasets import load
from gtutor.datasets.nodes import node_dataset
from gtutor.exercises.checker import judge
from gtutor.models.registry import REGISTERED


@pytest.fixture(scope="session")
def bace():
    return load("bace")


@pytest.fixture(scope="session")
def molhiv():
    return load("molhiv")


@pytest.fixture(scope="session")
def tiny(bace):
    return bace.sample(48, 24, 24)


@pytest.fixture(scope="session")
def club():
    """A node task: the karate club's two factions, with a column of features for each member."""
    g = nx.karate_club_graph()
    labels = torch.tensor([g.nodes[i]["club"] == "Officer" for i in g]).long()
    ids = torch.arange(34)
    split = {"train": ids[::2], "valid": ids[::2], "test": ids[1::2]}
    return node_dataset("club", torch.tensor(list(g.edges)), torch.eye(34), labels, split)


@pytest.fixture
def no_data(monkeypatch, tmp_path):
    """A computer with no data set on it. Gives the empty cache folder."""
    monkeypatch.delenv("GTUTOR_DATA", raising=False)
    monkeypatch.setenv("GTUTOR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def _no_registered_models():
    yield
    REGISTERED.clear()


@pytest.fixture(autouse=True)
def _seeded_checks(monkeypatch):
    """`check` still draws fresh cases at each call, but a test gets the same ones in every run."""
    seeds = itertools.count()
    monkeypatch.setattr("gtutor.exercises.judge", lambda *given: judge(*given, next(seeds)))


@pytest.fixture(autouse=True)
def _default_printing():
    """A test that runs a lesson's cells leaves torch printing two decimals."""
    torch.set_printoptions(profile="default")
