"""`gtutor grade` on 100 submissions of a1, each its own variant, and then on the same again.

A tenth are untouched, and one never ends, which costs half of the default time limit.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jupytext
import nbformat
from _timing import Row, main, summary

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.authoring.notebooks import assign


def measure(quick: bool) -> list[Row]:
    master, count, rows = Master("a1"), 2 if quick else 100, []
    solutions = [cell for cell in jupytext.read(master.path).cells if "SOLUTION" in cell.source]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "in")
        for number, path in enumerate(assign(master, folder, [f"s{i}" for i in range(count)])):
            notebook = nbformat.read(path, 4)
            code = [cell.source for cell in solutions] if number % 10 else []
            notebook.cells += map(
                nbformat.v4.new_code_cell, code + ["while True: pass"] * (number == 55)
            )
            nbformat.write(notebook, path)
        command = [
            sys.executable,
            "-m",
            "gtutor",
            "grade",
            "a1",
            str(folder),
            "--out",
            "grades.csv",
        ]
        command += ["--no-sandbox"] * (sys.platform == "win32")
        for work in ("first run", "unchanged"):
            start = time.perf_counter()
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            rows.append(
                {"work": work, "submissions": count, **summary([time.perf_counter() - start])}
            )
    return rows


if __name__ == "__main__":
    main(__doc__, measure)
