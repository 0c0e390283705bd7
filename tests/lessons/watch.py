"""Runs inside a lesson's kernel under nbval, which compares only text."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from gtutor.widgets.explorable import View
from tools.build_lessons import stored_widgets


def begin():
    """Move to an empty folder. From now on, each widget's data goes into the dictionary."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.chdir(folder)
    shown, show = {}, View.show

    def keep_and_show(view, *args, **options):
        shown[view._module] = view.data
        show(view, *args, **options)

    mock.patch.object(View, "show", keep_and_show).start()
    return shown


def fields(data, path=""):
    """The paths to all values, as in /graphs/[]/name."""
    if isinstance(data, dict):
        return {found for name, x in data.items() for found in fields(x, f"{path}/{name}")}
    if isinstance(data, list) and data and isinstance(data[0], dict | list):
        return {found for x in data for found in fields(x, f"{path}/[]")}
    return {path}


def compare(shown, notebook):
    """The site and the browser tests use the stored data, so it must have today's form."""
    for module, stored in stored_widgets(Path(notebook)).items():
        assert fields(shown[module]) == fields(stored), f"Rebuild the lesson that has {module}."
