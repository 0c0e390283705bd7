import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="it is a script for bash")
def test_failing_run_leaves_nothing_running(tmp_path):
    programs = {"python3": 'echo $$ > "$0.pid"; sleep 1', "npm": "exit 7", "chromium": ""}
    for name, code in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{code}\n")
        (tmp_path / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.call(Path(__file__).parents[2] / ".ci" / "run", env=env) == 7
    assert not psutil.pid_exists(int((tmp_path / "python3.pid").read_text()))
