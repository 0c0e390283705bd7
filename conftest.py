"""Settings for the whole test run, the lessons under nbval included."""

import os
import sys
from pathlib import Path
from unittest import mock

import jupytext
import nbformat
import pytest
from hypothesis import HealthCheck, settings
from nbformat.v4 import new_code_cell
from nbval.plugin import IPyNbFile

from tools.build_lessons import what_is_missing

os.environ["GTUTOR_OFFLINE"] = "1"  # no test downloads anything, except from its own server
os.environ["GTUTOR_PROGRESS"] = "off"  # nor touches a learner's progress, except in its own folder
for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):  # kernels and some tests run in other folders
    if os.environ.get(name):
        os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())

# The tests start hundreds of Pythons and install torch twice. Compile what is imported, and once.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PIP_COMPILE"] = "0"

# The same examples in every run, and no verdict that depends on the machine's speed.
QUICK = {"derandomize": True, "database": None, "deadline": None, "max_examples": 50}
settings.register_profile("gtutor", **QUICK, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("gtutor")

# The slowest files start first, so that neither of two processes is left with one at the end.
SLOW = ["test_colab.py", "test_explorables.py", "test_installed.py", "03_"]
SLOW += ["test_in_the_page.py", "test_train_and_predict.py", "notebooks/"]
SLOW += ["test_assignments.py", "test_models.py"]
SLOW += ["journeys/", "test_grid.py", "test_grading.py", "test_one_way.py", "test_from_file.py"]


def pytest_addoption(parser):
    parser.addoption("--journeys", action="store_true", help="also run tests/journeys")
    parser.addoption("--every-lesson", action="store_true", help="the slowest checks too")
    parser.addoption("--firefox", action="store_true", help="the journeys' browser is Firefox")


def pytest_ignore_collect(collection_path, config):
    """Unless they are named, or asked for."""
    return True if collection_path.name == "journeys" and not config.option.journeys else None


def pytest_configure(config):
    """Compare the lessons' outputs where they were made; elsewhere still run every cell."""
    config.option.nbval_sanitize_with = str(config.rootpath / "notebooks" / "nbval.cfg")
    config.option.nbval_cell_timeout = 900
    if getattr(config.option, "numprocesses", None):
        os.environ["OMP_NUM_THREADS"] = "1"  # a second process does more than a second thread
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # for the tests that ask for more threads
    if config.option.nbval and what_is_missing():
        config.option.nbval, config.option.nbval_lax = False, True


class Lesson(IPyNbFile):
    """A lesson under nbval. It runs in an empty folder, since a lesson may read and write there."""

    def collect(self):
        notebook = nbformat.read(self.path, 4)
        before = f"import sys; sys.path.append({str(self.config.rootpath)!r})\n"
        before += "import tests.lessons.watch as _watch; _shown = _watch.begin()"
        after = f"_watch.compare(_shown, {str(self.path)!r})"
        notebook.cells = [new_code_cell(before), *notebook.cells, new_code_cell(after)]
        with mock.patch("nbformat.read", return_value=notebook):
            return list(super().collect())


class Master(IPyNbFile):
    """An assignment's master under nbval. It stores no outputs, and ends by verifying itself."""

    def collect(self):
        self.compare_outputs = False
        with mock.patch("nbformat.read", return_value=jupytext.read(self.path)):
            return list(super().collect())


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(file_path, parent):
    found = yield
    wanted = parent.config.option.nbval or parent.config.option.nbval_lax
    if wanted and file_path.match("instructor/*.py"):
        return [Master.from_parent(parent, path=file_path)]
    if wanted and file_path.suffix == ".ipynb":
        return [Lesson.from_parent(parent, path=file_path)]
    return found


def pytest_collection_modifyitems(items):
    def place(item):
        file = item.nodeid.partition("::")[0]
        return next((i for i, part in enumerate(SLOW) if part in file), len(SLOW))

    items.sort(key=place)


def pytest_runtest_setup(item):
    if item.get_closest_marker("before_release") and not item.config.option.every_lesson:
        pytest.skip("needs --every-lesson")


def pytest_report_header(config):
    if config.option.nbval_lax:
        return f"lessons: run, but outputs not compared, because {what_is_missing()}"
    return "lessons: outputs compared strictly" if config.option.nbval else "lessons: not run"


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _graded_on_windows_too(monkeypatch):
    """Windows has no sandbox, and the tests' own notebooks need none."""
    if sys.platform == "win32":
        without = property(lambda _: "none", lambda *_: None)
        monkeypatch.setattr("gtutor.classroom.running.supervisor.Limits.sandbox", without)
