"""Settings for the whole test run, the lessons under nbval included."""

import os
from pathlib import Path
from unittest import mock

import jupytext
import pytest
from hypothesis import HealthCheck, settings
from nbval.plugin import IPyNbFile

from tools.build_lessons import what_is_missing

os.environ["GTUTOR_OFFLINE"] = "1"  # no test downloads anything, except from its own server
for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):  # kernels and some tests run in other folders
    if os.environ.get(name):
        os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())

# The same examples in every run, and no verdict that depends on the machine's speed.
QUICK = {"derandomize": True, "database": None, "deadline": None, "max_examples": 50}
settings.register_profile("gtutor", **QUICK, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("gtutor")


def pytest_configure(config):
    """Compare the lessons' outputs where they were made; elsewhere still run every cell."""
    config.option.nbval_sanitize_with = str(config.rootpath / "notebooks" / "nbval.cfg")
    config.option.nbval_cell_timeout = 900
    if getattr(config.option, "numprocesses", None):
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # or one worker's idle threads slow the other
    if config.option.nbval and what_is_missing():
        config.option.nbval, config.option.nbval_lax = False, True


class Master(IPyNbFile):
    """An assignment's master under nbval. It stores no outputs, and ends by verifying itself."""

    def collect(self):
        self.compare_outputs = False
        with mock.patch("nbformat.read", return_value=jupytext.read(self.path)):
            return list(super().collect())


def pytest_collect_file(file_path, parent):
    wanted = parent.config.option.nbval or parent.config.option.nbval_lax
    if wanted and file_path.match("instructor/*.py"):
        return Master.from_parent(parent, path=file_path)


def pytest_report_header(config):
    if config.option.nbval_lax:
        return f"lessons: run, but outputs not compared, because {what_is_missing()}"
    return "lessons: outputs compared strictly" if config.option.nbval else "lessons: not run"


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.manual_seed(0)
