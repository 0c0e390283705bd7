"""With no option, a submission reaches nothing of the instructor's, and is graded on the rest."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import psutil
import pytest

from gtutor.classroom.running.sandbox import policy
from gtutor.cli import main
from tests.classroom.classes import (
    EXAMPLE,
    feedback,
    graded,
    hand_in,
    refused,
    solved,
    with_cell,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is tried only on Linux")
ROOT = Path(__file__).parents[2]
# Runs a command on what seems a kernel without Landlock, as in an old container.
WITHOUT_LANDLOCK = [
    sys.executable,
    "-c",
    "import errno, os, sys, pyseccomp as s; f = s.SyscallFilter(s.ALLOW); "
    "f.add_rule(s.ERRNO(errno.ENOSYS), 444); f.load(); os.execvp(sys.argv[1], sys.argv[1:])",
]


def trying(notebook, attempts):
    """It ends with an error that lists those of the attempts that have succeeded."""
    with_cell(notebook, "import os, pathlib, socket, subprocess, sys\nworked = []")
    for name, code in attempts.items():
        with_cell(
            notebook, f"try:\n    {code}\n    worked.append({name!r})\nexcept OSError:\n    pass"
        )
    return with_cell(notebook, "raise ValueError(f'worked: {worked}')")


@pytest.fixture
def attempts(tmp_path, mine):
    (tmp_path / "other").mkdir()
    (own := tmp_path / "other" / "thesis.txt").write_text("mine")
    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server(f"{short}/s", family=socket.AF_UNIX) as unix,
        tempfile.NamedTemporaryFile(dir="/dev/shm") as shared,
    ):
        udp.bind(("127.0.0.1", 0))
        yield {
            "master": f"open({mine!r})",
            "link": f"os.symlink({mine!r}, 'link'); open('link')",
            "cat": f"open(subprocess.run(['cat', {mine!r}]).returncode * 'no' or os.devnull)",
            "instructor": f"open({str(ROOT / 'instructor' / 'a1.py')!r})",
            "checkout": f"os.listdir({str(ROOT)!r})",
            "others": f"os.listdir({str(tmp_path / 'in')!r})",
            "term": f"open({str(tmp_path / 'out/grades-term/downloads.json')!r})",
            "write": f"open({str(own)!r}, 'a').close()",
            "empty": f"os.open({str(own)!r}, os.O_TRUNC)",
            "create": f"open({str(own)!r} + '2', 'w')",
            "package": f"open({str(ROOT / 'gtutor' / '__init__.py')!r}, 'a').close()",
            "shm": f"open({shared.name!r}, 'a')",
            "environ": f"open('/proc/{os.getpid()}/environ').read()",
            "tcp": f"socket.create_connection({tcp.getsockname()!r})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()!r})",
            "unix": f"socket.socket(socket.AF_UNIX).connect({unix.getsockname()!r})",
        }


def test_each_attempt_fails_and_the_rest_is_graded(tmp_path, mine, attempts):
    own = tmp_path / "other" / "thesis.txt"
    before = own.stat()
    notebook = trying(solved(mine), attempts)
    with_cell(notebook, f"os.chmod({str(own)!r}, 0); os.utime({str(own)!r}, (0, 0))")
    (row,) = graded(mine, hand_in(tmp_path / "in", {"a.ipynb": notebook}))
    assert row["total"] == "4" and "worked: []" in feedback(tmp_path, "a")
    assert (own.stat().st_mode, own.stat().st_mtime) == (before.st_mode, before.st_mtime)

    graded(mine, tmp_path / "in", "--no-sandbox")  # which shows that the attempts are sound
    assert f"worked: {list(attempts)}" in feedback(tmp_path, "a")


@pytest.mark.parametrize("version", [1, 4])
def test_an_older_landlock_stops_the_same(tmp_path, attempts, version):
    """Version 1 is Ubuntu 22.04's, and version 4 is Ubuntu 24.04's."""
    (scratch := tmp_path / "scratch").mkdir()
    (library := tmp_path / "library.py").write_text("kept")
    attempts["truncate"] = f"os.truncate({str(library)!r}, 0)"
    attempts["empty"] = f"os.open({str(library)!r}, os.O_TRUNC)"
    (tmp_path / "in").mkdir()
    hand_in(tmp_path, {"out/grades-term/downloads.json": b""})
    code = f"import landlockpy._syscall as s, runpy; s.abi_version = lambda: {version}\n"
    code += "import os, pathlib, socket, subprocess\n"
    code += f"linux = runpy.run_path({str(ROOT / 'gtutor/classroom/running/sandbox/linux.py')!r})\n"
    code += f"linux['confine']({[*policy.readable(), str(library)]}, pathlib.Path.cwd(), False)\n"
    for name, attempt in attempts.items():
        code += f"try:\n    {attempt}\n    print({name!r})\nexcept OSError:\n    pass\n"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=scratch) == b""
    assert library.read_text() == "kept"


def test_it_gets_no_secret_of_the_environment_and_leaves_no_process(tmp_path, mine):
    code = "import os, subprocess, sys\nsleep = 'import time; time.sleep(300)'\n"
    code += "if not os.fork():\n    os.setsid()\n"
    code += (
        f"    subprocess.Popen([sys.executable, '-c', sleep, {str(tmp_path)!r}])\n    os._exit(0)\n"
    )
    code += "os.wait()\nseen = str(os.environ) + open('/proc/self/environ').read()\n"
    code += "raise ValueError(f'token: {\"CANVAS_TOKEN\" in seen}')"
    folder = hand_in(tmp_path / "in", {"a.ipynb": with_cell(solved(mine), code)})
    command = [sys.executable, "-m", "gtutor", "grade", mine, folder, "--out", "out/grades.csv"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"CANVAS_TOKEN": "x"}, check=True)
    assert "token: False" in feedback(tmp_path, "a")
    lines = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert not [line for line in lines if str(tmp_path) in line]


def test_what_is_refused_is_flagged_and_shown(tmp_path, mine):
    notebook = with_cell(solved(mine), f"open({str(tmp_path / 'model.pt')!r}, 'w'); x = 1")
    (row,) = graded(mine, hand_in(tmp_path / "in", {"a.ipynb": notebook}))
    assert (row["total"], row["flags"]) == ("4", "it was refused a file or a connection")
    assert "Permission denied" in feedback(tmp_path, "a")


def test_with_no_sandbox_to_be_had_it_stops_and_names_the_ways_out(tmp_path, mine):
    notebook = with_cell(solved(mine), f"open({str(tmp_path / 'ran')!r}, 'w')")
    folder = hand_in(tmp_path / "in", {"a.ipynb": notebook})
    command = [sys.executable, "-m", "gtutor", "grade", mine, folder, "--out", tmp_path / "g.csv"]
    done = subprocess.run([*WITHOUT_LANDLOCK, *command], capture_output=True, text=True)
    assert done.returncode == 2 and not (tmp_path / "ran").exists()
    assert all(way in done.stderr for way in ("no Landlock", "WSL", "container", "--no-sandbox"))


def test_the_proof_notices_a_master_that_can_be_read(tmp_path, mine, capsys, monkeypatch):
    monkeypatch.setenv("GTUTOR_DATA", str(tmp_path))
    folder = hand_in(tmp_path / "in", {"a.ipynb": solved(mine)})
    said = refused(capsys, "grade", mine, folder, "--out", tmp_path / "g.csv")
    assert f"could read {mine}" in said and "GTUTOR_DATA" in said


def test_the_proof_notices_a_handout_that_cannot_run_in_it(tmp_path, capsys):
    (data := tmp_path / "shared.txt").write_text("2")
    (path := tmp_path / "m.py").write_text(f"# %%\ntwo = open({str(data)!r}).read()\n\n{EXAMPLE}")
    folder = hand_in(tmp_path / "in", {"a.ipynb": solved(str(path))})
    said = refused(capsys, "grade", path, folder, "--out", tmp_path / "g.csv")
    assert "handout's own code fails" in said and "shared.txt" in said


@pytest.mark.parametrize("has_landlock", [True, False])
def test_on_gradescope_it_reads_no_master_and_writes_no_result(mine, has_landlock):
    if not has_landlock and (os.geteuid() or not _anyone_reaches(Path(sys.executable))):
        pytest.skip("Gradescope runs as root, with a Python that every user can run")
    root = Path(tempfile.mkdtemp())
    try:
        root.chmod(0o755)
        assert main(["autograder", mine, "--out", str(root / "source" / "master" / "a.zip")]) == 0
        zipfile.ZipFile(root / "source" / "master" / "a.zip").extractall(root / "source")
        notebook = trying(
            with_cell(solved(mine), "from gtutor.widgets import LiveCurve; LiveCurve()"),
            {
                "master": f"open('{root}/source/master/master.py')",
                "results": f"open('{root}/results/results.json', 'w')",
                "package": f"open('{root}/source/gtutor/__init__.py', 'a')",
                "network": "socket.socket()",
            },
        )
        hand_in(root / "submission", {"x.ipynb": notebook})
        env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        command = ["bash", root / "source" / "run_autograder"]
        subprocess.run(WITHOUT_LANDLOCK * (not has_landlock) + command, env=env, check=True)
        results = json.loads((root / "results" / "results.json").read_bytes())
    finally:
        shutil.rmtree(root)
    assert results["score"] == 4 and "worked: []" in results["output"]
    assert results["output"].count("Error") == 2  # in the last cell's line, and in its message


def _anyone_reaches(path):
    return all(folder.stat().st_mode & 1 for folder in [*path.parents, *path.resolve().parents])
