"""A rehearsal for Colab: its old widgets, no DGL, and each notebook alone in an empty folder."""

import re
import shutil

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from tests.classroom.classes import solved
from tests.journeys.machines import LESSONS, ROOT, Machine
from tools import set_address

TORCH = re.search(r"^torch==[\d.]+", (ROOT / "constraints.txt").read_text(), re.M)[0]
PREINSTALLED = [TORCH, "ipywidgets==7.7.1", "ipython==7.34.0", "ipykernel==6.17.1", "numpy==2.1.*"]
PREINSTALLED += ["matplotlib", "networkx", "numba", "pandas", "scikit-learn", "scipy", "tqdm"]
PREINSTALLED += ["anywidget==0.9.21", "charset-normalizer", "pooch", "urllib3"]
AS_ON_COLAB = """
import shutil, sys, types
sys.modules["google"] = types.ModuleType("google")
sys.modules["google.colab"] = types.SimpleNamespace(
    files=types.SimpleNamespace(upload=lambda: [shutil.copy(path, ".") for path in {}])
)
"""


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("colab"))
    machine.pip("install", *PREINSTALLED)
    machine.original = set(machine.pip("list", "--format=freeze").split())
    return machine


@pytest.fixture
def colab(runtime):
    def added():
        now = set(runtime.pip("list", "--format=freeze").split())
        assert runtime.original <= now, "one of Colab's own packages has changed"
        return {line.split("==")[0] for line in now - runtime.original}

    runtime.added = added
    yield runtime
    if names := added():
        runtime.pip("uninstall", "--yes", *names)


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_installs_only_what_it_lacks_and_runs(lesson, colab, published, tmp_path):
    shutil.copy(published / "notebooks" / lesson, tmp_path)
    printed = colab.execute(tmp_path / lesson, before=AS_ON_COLAB.format([]))
    assert f"Lesson {lesson[:2]}: " in printed and "real DGL 2" not in printed
    chemistry = set() if lesson.startswith("04") else {"ogb", "rdkit"}
    assert colab.added() - {"platformdirs"} == {"gtutor", "safetensors"} | chemistry


def test_assignment_runs_and_checks_with_only_what_its_first_cell_installs(colab, wheel, tmp_path):
    notebook = solved("a2", "ada")
    notebook.cells[1].source = set_address.first_cell("01", "", "")
    nbformat.write(notebook, tmp_path / "ada.ipynb")
    printed = colab.execute(tmp_path / "ada.ipynb", before=AS_ON_COLAB.format([str(wheel)]))
    assert "Assignment a2: 7 of 7 done" in printed


def test_without_an_address_it_asks_for_a_wheel_once(colab, wheel, tmp_path):
    notebook = tmp_path / LESSONS[4]
    notebook.write_text(
        set_address.rewritten(ROOT, "", "")[ROOT / "notebooks" / LESSONS[4]], "utf-8"
    )
    (tmp_path / "gtutor").mkdir()  # what `git clone` leaves is not an installed package
    with pytest.raises(CellExecutionError, match=r"RuntimeError.*Upload gtutor"):
        colab.execute(notebook, before=AS_ON_COLAB.format([]), cells=2)
    assert colab.added() == set()
    assert "pip wheel" in colab.execute(notebook, before=AS_ON_COLAB.format([str(wheel)]), cells=3)
    (tmp_path / wheel.name).unlink()
    assert colab.execute(notebook, before=AS_ON_COLAB.format([]), cells=3) == ""
