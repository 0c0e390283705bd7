"""The manual's throwaway lesson, added to a copy of the project, and to nothing that it had."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
BUILD = "import tools.build_lessons as b; b.build(b.sources()[-1])"


@pytest.mark.before_release
def test_new_lesson_needs_only_its_source_and_its_own_folder(tmp_path):
    for name in ("gtutor", "tools"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("address.toml", "conftest.py", "pyproject.toml", "notebooks/nbval.cfg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    manual = (ROOT / "docs" / "writing-lessons.md").read_text("utf-8")
    for name, text in re.findall(r"(?s)```\w+\n(?:#|//) (\S+\.(?:py|js))\n(.*?)```", manual):
        assert name.startswith(("notebooks/src/42_", "gtutor/lessons/l42/"))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "check": True}
    subprocess.run([sys.executable, "-c", BUILD], **options)
    _, colab, drawn, shown, checked = nbformat.read(
        tmp_path / "notebooks/42_doubling.ipynb", 4
    ).cells
    assert "On Colab" in colab.source
    assert all("image/png" in cell.outputs[0].data for cell in (drawn, shown))
    assert "Double it: passed" in checked.outputs[0].data["text/plain"]
    nbval = ["-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    subprocess.run([sys.executable, *nbval], **options)
