"""The autograder on Gradescope's folders, with nothing but what its own setup.sh installs."""

import json
import os
import shutil
import zipfile

import pytest

from gtutor.cli import main
from tests.classroom.classes import hand_in, master, solved
from tests.journeys.machines import run


@pytest.mark.before_release
def test_autograder_installs_what_it_needs_and_grades(tmp_path):
    assert main(["autograder", "a2", "--out", str(tmp_path / "a.zip")]) == 0
    root = tmp_path / "autograder"
    zipfile.ZipFile(tmp_path / "a.zip").extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    hand_in(root / "submission", {"ada.ipynb": solved("a2", "ada")})
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run("bash", root / "source" / "setup.sh", cwd=tmp_path, env=env)
    assert (root / "source" / "env" / "bin" / "python").exists()
    run("bash", root / "run_autograder", cwd=root, env=env)
    results = json.loads((root / "results" / "results.json").read_bytes())
    assert results["score"] == sum(trial.points for trial in master("a2").trials(""))
