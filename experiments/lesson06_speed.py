"""The times of benchmarks/lsat.py, for lesson 6. The machine should be idle."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

from experiments.common import grid
from experiments.runner import Row

ALONE = True


def jobs(done: list[Row]) -> list[Row]:
    sizes = [round(2 ** (half / 2)) for half in range(22, 29)]
    return grid(width=[32, 64, 128], nodes=sizes, mode=["evaluation", "training"])


@cache
def measured() -> list[Row]:
    script = Path(__file__).parent.parent / "benchmarks" / "lsat.py"
    return json.loads(subprocess.check_output([sys.executable, script, "--json"]))


def row(**job: object) -> Row:
    return next(each for each in measured() if job.items() <= each.items())
