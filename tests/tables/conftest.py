import pytest

from gtutor.datasets import read_molecules


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        data = content if isinstance(content, bytes) else content.encode()
        (tmp_path / "t.csv").write_bytes(data)
        return read_molecules(tmp_path / "t.csv", **options)

    return read
