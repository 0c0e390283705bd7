"""A rehearsal for Colab: its Python and packages, no DGL, and each notebook alone in a folder."""

import ast
import shutil

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from tests.classroom.classes import solved
from tests.journeys.machines import LESSONS, ROOT, Machine
from tools import set_address

# pip's torch for this Python would bring gigabytes of CUDA. Colab's is 2.11.
FROM_CONDA = ["python=3.13", "pip", "numpy=2.1", "pytorch[version='>=2.10,<2.12',build='cpu*']"]
PREINSTALLED = ["ipywidgets==7.7.1", "ipython==7.34.0", "ipykernel==6.17.1", "numpy==2.1.*"]
PREINSTALLED += ["anywidget==0.9.21", "numba==0.61.2", "pandas==2.2.3"]
PREINSTALLED += ["matplotlib", "networkx", "scikit-learn", "scipy", "tqdm"]
PREINSTALLED += ["charset-normalizer", "pooch", "urllib3"]
# These take another path there, with no DGL or no chemistry. Lessons 2, 3 and 9 do too, but are
# left to --every-lesson, to keep the tests short.
DIFFER = ("00", "01", "04")
AS_ON_COLAB = """
import shutil, sys, types
sys.modules["google"] = types.ModuleType("google")
sys.modules["google.colab"] = types.SimpleNamespace(
    files=types.SimpleNamespace(upload=lambda: [shutil.copy(path, ".") for path in {}])
)
"""


class Colab(Machine):
    def __init__(self, folder):
        super().__init__(folder, FROM_CONDA)
        self.pip("install", *PREINSTALLED)
        self.original = set(self.pip("list", "--format=freeze").split())
        self.first_cell = None  # of the lesson whose packages are installed

    def added(self):
        now = set(self.pip("list", "--format=freeze").split())
        assert self.original <= now, "one of Colab's own packages has changed"
        return {line.split("==")[0] for line in now - self.original}

    def reset(self, first_cell=None):
        if first_cell and first_cell == self.first_cell:  # it would only install the same again
            return
        if names := self.added():
            self.pip("uninstall", "--yes", *names)
        self.first_cell = first_cell


@pytest.fixture(scope="module")
def colab(tmp_path_factory):
    if not shutil.which("micromamba"):
        pytest.skip("Colab's Python comes from conda-forge, by micromamba")
    return Colab(tmp_path_factory.mktemp("colab"))


def pytest_generate_tests(metafunc):
    if "lesson" in metafunc.fixturenames:
        every = metafunc.config.option.every_lesson
        lessons = [name for name in LESSONS if every or name.startswith(DIFFER)]
        metafunc.parametrize("lesson", sorted(lessons, key=lambda name: name[:2] != "04"))


def test_lesson_installs_only_what_it_lacks_and_runs(lesson, colab, published, tmp_path):
    shutil.copy(published / "notebooks" / lesson, tmp_path)
    first_cell = nbformat.read(tmp_path / lesson, 4).cells[1].source
    colab.reset(first_cell)
    if lesson.startswith("00"):  # someone's folders, which are no packages
        for name in ("ogb", "rdkit"):
            (tmp_path / name).mkdir()
    printed = colab.execute(tmp_path / lesson, before=AS_ON_COLAB.format([]))
    assert f"Lesson {lesson[:2]}: " in printed and "real DGL 2" not in printed
    chemistry = set() if lesson.startswith("04") else {"ogb", "rdkit"}
    assert colab.added() - {"platformdirs"} == {"gtutor", "safetensors"} | chemistry


def test_every_lessons_imports_are_there(colab, published, tmp_path):
    notebooks = [nbformat.read(published / "notebooks" / name, 4) for name in LESSONS]
    code = [cell.source for n in notebooks for cell in n.cells if cell.cell_type == "code"]
    imports = [
        ast.unparse(node)
        for source in code
        for node in ast.parse(source).body
        if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    cells = [notebooks[0].cells[1], nbformat.v4.new_code_cell("\n".join([*imports, "print(1)"]))]
    colab.reset(cells[0].source)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "imports.ipynb")
    assert colab.execute(tmp_path / "imports.ipynb", before=AS_ON_COLAB.format([])).endswith("1\n")


def test_assignment_runs_and_checks_with_only_what_its_first_cell_installs(colab, wheel, tmp_path):
    colab.reset()
    notebook = solved("a2", "ada")
    notebook.cells[1].source = set_address.first_cell("01", "", "")
    nbformat.write(notebook, tmp_path / "ada.ipynb")
    printed = colab.execute(tmp_path / "ada.ipynb", before=AS_ON_COLAB.format([str(wheel)]))
    assert "Assignment a2: 7 of 7 done" in printed
    assert "gtutor" in colab.added()


def test_without_an_address_it_asks_for_a_wheel_once(colab, wheel, tmp_path):
    colab.reset()
    notebook = tmp_path / LESSONS[4]
    notebook.write_text(
        set_address.rewritten(ROOT, "", "")[ROOT / "notebooks" / LESSONS[4]], "utf-8"
    )
    for name in ("gtutor", "safetensors"):  # what `git clone` leaves is not an installed package
        (tmp_path / name).mkdir()
    with pytest.raises(CellExecutionError, match=r"RuntimeError.*Upload gtutor"):
        colab.execute(notebook, before=AS_ON_COLAB.format([]), cells=2)
    assert colab.added() == set()
    assert "pip wheel" in colab.execute(notebook, before=AS_ON_COLAB.format([str(wheel)]), cells=3)
    assert {"gtutor", "safetensors"} <= colab.added()
    (tmp_path / wheel.name).unlink()
    assert colab.execute(notebook, before=AS_ON_COLAB.format([]), cells=3) == ""
