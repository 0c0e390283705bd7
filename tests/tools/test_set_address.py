import shutil

import pytest

from tools import set_address
from tools.build_lessons import drift
from tools.set_address import ROOT


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    for name in ("README.md", "address.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def texts(root):
    return {path: path.read_text("utf-8") for path in set_address.rewritten(root, "", "")}


def test_every_file_has_the_configured_address():
    wanted = set_address.rewritten(ROOT, *set_address.setting())
    stale = [path.name for path, text in texts(ROOT).items() if text != wanted[path]]
    assert stale == [], "Run: python tools/set_address.py"


def test_one_command_sets_the_address_everywhere_and_another_takes_it_out(copy):
    set_address.main(["--unset"], copy)
    before = texts(copy)
    assert "colab.research" not in before[copy / "README.md"]
    set_address.main(["https://github.com/owner/course.git", "v2"], copy)
    assert all("owner/course" in text and "v2" in text for text in texts(copy).values())
    assert "/github/owner/course/blob/v2/notebooks/01_" in texts(copy)[copy / "README.md"]
    assert not any(map(drift, (copy / "notebooks" / "src").glob("*.py")))
    set_address.main(["--unset"], copy)
    assert texts(copy) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["gtutor", "v1"],
        ["https://host/a"],
        ["https://host/a", 'v"1'],
        ["https://me:key@host/a", "v1"],
    ],
)
def test_bad_address_changes_nothing(copy, arguments):
    before = texts(copy)
    with pytest.raises(SystemExit):
        set_address.main(arguments, copy)
    assert texts(copy) == before


def test_first_cell_does_nothing_outside_colab(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr("subprocess.run", lambda *args, **kwargs: pytest.fail("it ran pip"))
    exec(set_address.first_cell("01", "https://host/a", "v1"), names := {})
    assert "source" not in names
