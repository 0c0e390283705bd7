import pytest

from gtutor.datasets import load


@pytest.fixture(scope="session")
def bace():
    return load("bace")


@pytest.fixture(scope="session")
def molhiv():
    return load("molhiv")


@pytest.fixture(scope="session")
def tiny(bace):
    return bace.sample(48, 24, 24)


@pytest.fixture
def no_data(monkeypatch, tmp_path):
    """A computer with no data set on it. Gives the empty cache folder."""
    monkeypatch.delenv("GTUTOR_DATA", raising=False)
    monkeypatch.setenv("GTUTOR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
