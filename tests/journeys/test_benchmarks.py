import json
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = sorted((Path(__file__).parents[2] / "benchmarks").glob("[a-z]*.py"))


@pytest.mark.parametrize("script", BENCHMARKS, ids=lambda path: path.stem)
def test_benchmark_runs_and_prints_one_json_table(script, tmp_path, request):
    if not request.config.option.every_lesson and script.stem != "dominating_set":
        pytest.skip("needs --every-lesson")
    command = [sys.executable, script, "--quick", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)
    assert rows and all(row["fastest"] <= row["ms"] <= row["slowest"] for row in rows)
