"""Write an autograder for Gradescope. Run as a module, this is that autograder."""

import importlib.metadata
import io
import json
import sys
import zipfile
from pathlib import Path
from typing import cast

import gtutor
from gtutor.classroom.authoring.data_files import inside
from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.downloads import Download
from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.gather import gather
from gtutor.classroom.intake.latest import rank
from gtutor.classroom.intake.submission import safe_path
from gtutor.classroom.reporting.gradebook import handout_flags
from gtutor.classroom.running.grader import grade
from gtutor.classroom.running.supervisor import Limits, Sandbox
from gtutor.core.files import shipped, write_whole

# Gradescope takes output for HTML unless it is told otherwise.
TEXT = {"output_format": "text", "test_output_format": "text", "test_name_format": "text"}
SETUP = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] && cd source
for python in python3.11 python3.12 python3.13 ""; do
  [ -n "$python" ] && "$python" -c "import ensurepip" 2>/dev/null && break
done
if [ -z "$python" ]; then  # Ubuntu 22.04 comes with 3.10
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  apt-get install -y software-properties-common
  add-apt-repository -y ppa:deadsnakes/ppa
  apt-get install -y python3.12 python3.12-venv
  python=python3.12
fi
"$python" -m venv env
env/bin/python -m pip install --requirement requirements.txt --constraint constraints.txt
"""
RUN = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
[ -d source ] || cd ..
python=source/env/bin/python
[ -x "$python" ] || python=python3  # on an image that has the requirements already
export PYTHONPATH="$PWD/source"
# Where the container has no Landlock, students' code runs as nobody, to whom these are closed.
mkdir -p results
chmod go-rwx source/master submission results
"$python" -m gtutor.classroom.reporting.gradescope "$PWD" {seconds:g} {megabytes:g} {sandbox}
"""


def export(master: Master, path: Path, limits: Limits) -> None:
    """The zip carries this very gtutor, so it needs no public address."""
    if path.exists() and not (zipfile.is_zipfile(path) and _is_autograder(path)):
        raise ValueError(f"{path} exists and is no autograder. Choose another --out.")
    needs = [r for r in importlib.metadata.requires("gtutor") or [] if "extra ==" not in r]
    pins = shipped("constraints.txt")
    files = {
        "setup.sh": SETUP.encode(),
        "run_autograder": RUN.format(**vars(limits)).encode(),
        "requirements.txt": "\n".join(needs).encode(),
        "constraints.txt": pins.read_bytes() if pins.exists() else b"",
        f"master/master{master.path.suffix}": master.path.read_bytes(),
    }
    for name, content in master.data.read(master.files).items():
        if not inside(name):
            raise ValueError(
                f"The master reads {name}. Move that into its folder, to go in the zip."
            )
        files[f"master/{name}"] = content
    package = Path(gtutor.__file__).parent
    for root, prefix in [(package, "gtutor"), (shipped("data"), "gtutor/data")]:
        for file in sorted(root.rglob("*.*")):
            if file.is_file() and "__pycache__" not in file.parts:
                files[f"{prefix}/{file.relative_to(root).as_posix()}"] = file.read_bytes()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, so that the modes count even if Windows wrote them
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, buffer.getvalue())


def _is_autograder(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"run_autograder", "gtutor/__init__.py"} <= set(archive.namelist())


def results(root: Path, limits: Limits) -> dict[str, object]:
    master = Master(str(next((root / "source" / "master").glob("master.*"))))
    handed_in = Download("", True, files_in(root / "submission"))
    submissions, _ = gather([handed_in], master.name, None)
    if not submissions:
        return {"score": 0, "output": "There is no notebook here. Hand in your .ipynb file."} | TEXT
    submission = max(submissions, key=lambda each: rank(each, master.name))
    notebooks = {each.file.name for each in submissions}  # all else here is this student's
    submission.upload = None  # the names are the student's own, whatever they look like
    submission.beside = {safe_path(f.name): f for f in handed_in.files if f.name not in notebooks}
    secrets = [root / "submission", root / "results"]
    ((_, record, _),) = grade(master, [submission], None, limits, 1, secrets)
    notes = [f"Graded {submission.file.name}.", *record.notes]
    if not submission.problem:
        notes += [f"Note: {flag}." for flag in handout_flags(master, submission, False)]
    if submission.stamp and submission.stamp.student:
        notes.append(f"This is the variant of {submission.stamp.student}.")
    tests = [
        {
            "name": f"{test.problem}: {test.title}",
            "score": test.points,
            "max_score": test.of,
            "status": "passed" if test.passed else "failed",
            "output": "\n\n".join(
                filter(None, [record.remarks.get(test.problem), test.told, test.case])
            ),
            "visibility": "after_published" if test.hidden else "visible",
            "output_format": "text",
            "name_format": "text",
        }
        for test in record.tests
    ]
    return {"score": record.points(), "output": "\n".join(notes), "tests": tests} | TEXT


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    seconds, megabytes, sandbox = sys.argv[2:]
    outcome = results(folder, Limits(float(seconds), float(megabytes), cast(Sandbox, sandbox)))
    write_whole(folder / "results" / "results.json", json.dumps(outcome, indent=1).encode())
