"""Settings for the whole test run, the lessons under nbval included."""

import os
from pathlib import Path

import pytest

from tools.build_lessons import what_is_missing

os.environ["GTUTOR_OFFLINE"] = "1"  # no test downloads anything, except from its own server
for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):  # kernels and some tests run in other folders
    if os.environ.get(name):
        os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())


def pytest_configure(config):
    """Compare the lessons' outputs where they were made; elsewhere still run every cell."""
    config.option.nbval_sanitize_with = str(config.rootpath / "notebooks" / "nbval.cfg")
    config.option.nbval_cell_timeout = 900
    if config.option.nbval and what_is_missing():
        config.option.nbval, config.option.nbval_lax = False, True


def pytest_report_header(config):
    if config.option.nbval_lax:
        return f"lessons: run, but outputs not compared, because {what_is_missing()}"
    return "lessons: outputs compared strictly" if config.option.nbval else "lessons: not run"


@pytest.fixture(autouse=True)
def _seeded():
    import torch

    torch.manual_seed(0)
