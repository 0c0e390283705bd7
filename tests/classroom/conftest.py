import pytest

from tests.classroom.classes import EXAMPLE


@pytest.fixture
def mine(tmp_path):
    """The path of a master of one's own: `double` has 2 + 1 points, `summed` 1, and `why` 3."""
    (tmp_path / "mine.py").write_text(EXAMPLE, "utf-8")
    return str(tmp_path / "mine.py")
