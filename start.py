"""Set up the course in .venv/, then open it, test it, or stop.

    python start.py          open your own copy of the lessons in JupyterLab
    python start.py test     run ruff, mypy, the import rules, pytest and nbval
                             (--all adds the Colab rehearsal, the wheel, a browser and the site)
    python start.py setup    only set up

It needs nothing but Python. With micromamba, mamba or conda on the path it installs real DGL from
conda-forge. Otherwise, or with --pip, it uses pip, and the lessons use a stand-in for DGL.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENV = ROOT / ".venv"
# Written before anything else goes into .venv/ and removed last: it is the proof that we made it.
MARKER = ENV / "gtutor-environment.json"
RECIPES = ("environment.yml", "pyproject.toml", "constraints.txt")
PIP_PYTHONS = ((3, 11), (3, 12), (3, 13), (3, 14))
# Windows allows a path 259 characters. torch's longest takes 167, and .venv/'s own folders 25.
LONGEST_ROOT = 66
HAS_TESTS = (ROOT / "tests").is_dir()  # the learners' zip has none
# Many systems have a python3 and no python, so advice names the one that is running.
COMMAND = f"{Path(sys.executable).name} start.py"
TORCH_PAGE = "https://pytorch.org/get-started/locally/"
CHECKS = (
    ["-m", "ruff", "check", "."],
    ["-m", "ruff", "format", "--check", "."],
    ["-m", "mypy"],
    ["-c", "from importlinter.cli import lint_imports; raise SystemExit(lint_imports())"],
)
# One run for the package and the lessons together keeps both of its processes busy to the end.
TESTS = ["-m", "pytest", "--nbval", "--nbval-current-env", "notebooks", "instructor", "tests"]
TESTS += ["--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"]
WITH_JOURNEYS = (
    ["-m", "pip", "install", "--quiet", "--editable", ".[site,browser]"],
    # A judge of our linear attention. Its other requirements would replace torch.
    ["-m", "pip", "install", "--quiet", "--no-deps", "performer-pytorch==1.1.4", "einops"],
    [*TESTS, "--journeys"],
)


class SetupError(Exception):
    """Something that the user can put right. The message says how."""


def say(message: str) -> None:
    print(f"start.py: {message}", file=sys.stderr, flush=True)


def python() -> Path:
    """The environment's interpreter; conda and venv put it in different places on Windows."""
    if os.name != "nt":
        return ENV / "bin" / "python"
    return ENV / "python.exe" if (ENV / "conda-meta").exists() else ENV / "Scripts" / "python.exe"


def run(*command: str | Path) -> int:
    """Run a command in the project's folder, as if the environment were active."""
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
    env["PATH"] = os.pathsep.join([str(python().parent), env.get("PATH", "")])
    env["PYTHONNOUSERSITE"] = "1"  # a conda Python would otherwise prefer the user's own packages
    try:
        process = subprocess.Popen([str(part) for part in command], cwd=ROOT, env=env)
    except OSError as error:
        say(f"cannot run {command[0]}: {error}")
        return 1
    # Ctrl-C reaches the child too. JupyterLab asks before it stops, so wait for the child's answer.
    interrupts: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: interrupts.append(number))
    try:
        code = process.wait()
    finally:
        signal.signal(signal.SIGINT, previous)
    if interrupts and code:
        raise KeyboardInterrupt
    return code


def read_marker() -> dict[str, object]:
    try:
        return dict(json.loads(MARKER.read_text(encoding="utf-8")))
    except (OSError, TypeError, ValueError):
        return {}


def write_marker(**state: object) -> None:
    MARKER.write_text(json.dumps({"format_version": 1, **state}), encoding="utf-8")


def fingerprint() -> str:
    return hashlib.sha256(b"".join((ROOT / name).read_bytes() for name in RECIPES)).hexdigest()


@contextlib.contextmanager
def only_one_at_a_time() -> Iterator[None]:
    """Keep a second start.py from taking a running set-up for an interrupted one."""
    with (ROOT / ".venv.lock").open("w") as lock:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise SetupError("another start.py is setting up. Wait for it to finish.") from None
        yield


def start_afresh() -> None:
    """Leave .venv/ with nothing in it but the marker of an unfinished set-up."""
    ENV.mkdir(exist_ok=True)
    write_marker()
    for entry in ENV.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry != MARKER:
            entry.unlink()


def find_conda() -> str | None:
    return next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def install_gtutor(*options: str) -> bool:
    return run(python(), "-m", "pip", "install", *options, "--editable", ".[lab,slides,dev]") == 0


def install_with_conda(tool: str) -> bool:
    # The tools refuse a folder with our marker in it, unless it looks like an empty environment.
    (ENV / "conda-meta").mkdir(exist_ok=True)
    (ENV / "conda-meta" / "history").touch()
    verb = ["env", "update"] if Path(tool).stem == "conda" else ["install", "--yes"]
    return run(tool, *verb, "--prefix", ENV, "--file", "environment.yml") == 0 and install_gtutor()


def check_platform() -> None:
    machine = platform.machine().lower()
    if sys.platform == "darwin" and machine == "x86_64":
        raise SetupError(
            "torch 2.3 and later have no build for Intel Macs, so use another computer or Colab. "
            "On an Apple-silicon Mac, run start.py with an arm64 Python."
        )
    if sys.maxsize < 2**32 or ("arm64" in sysconfig.get_platform() and sys.platform == "win32"):
        raise SetupError(
            "torch and RDKit have no build for this Python. Install a 64-bit one (on Windows, the "
            "x86-64 one, even on an ARM computer), or use Colab."
        )


def check_pip_can_work() -> None:
    if sys.version_info[:2] not in PIP_PYTHONS:
        raise SetupError(
            f"installing with pip needs Python 3.11 to 3.14, and this is "
            f"{platform.python_version()}. Install one from python.org, and run start.py with it."
        )
    if len(str(ROOT)) > LONGEST_ROOT and not allows_long_paths():
        raise SetupError(
            f"this folder's path has {len(str(ROOT))} characters, and on Windows torch can only be "
            f"installed in one of up to {LONGEST_ROOT}. Move the folder to a place such as "
            f"C:\\gtutor, or have an administrator turn on the setting LongPathsEnabled."
        )


def allows_long_paths() -> bool:
    if sys.platform == "win32":
        import winreg

        place = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, place) as key:
                return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
        except OSError:
            return False
    return True


def warn_of_cuda() -> None:
    """On Linux, pip's torch comes with NVIDIA's libraries, even where there is no GPU."""
    if sys.platform != "linux" or shutil.which("nvidia-smi") or "PIP_EXTRA_INDEX_URL" in os.environ:
        return
    say(
        f"pip's torch for Linux may bring CUDA libraries, which are of no use without an NVIDIA "
        f"GPU: about 3 GB to download, and 6 GB on disk. For the far smaller CPU build, choose "
        f"Linux, Pip and CPU on {TORCH_PAGE}, copy the address after --index-url, and run\n"
        f"    PIP_EXTRA_INDEX_URL=ADDRESS {COMMAND}"
    )
    if sys.stdin and sys.stdin.isatty():
        say("press Enter to go on with the large download, or Ctrl-C to stop")
        sys.stdin.readline()


def install_with_pip() -> bool:
    if not python().exists() and run(sys.executable, "-m", "venv", ENV):
        raise SetupError("Python could not make .venv/. On Debian or Ubuntu, install python3-venv.")
    return install_gtutor("--constraint", "constraints.txt")


def set_up(force_pip: bool) -> None:
    """Make .venv/ ready: keep it, update it, or build it anew."""
    if os.path.lexists(ENV) and not MARKER.is_file() and (not ENV.is_dir() or any(ENV.iterdir())):
        raise SetupError(
            f"{ENV} was not made by start.py, so it has been left as it is. Rename or delete it, "
            f"then run this again."
        )
    state, conda = read_marker(), None if force_pip else find_conda()
    kind = state.get("kind")
    # An environment has its own path written into it, so one that has moved is of no use.
    usable = state.get("path") == str(ENV) and python().exists()
    if usable and (kind == "pip" or not force_pip):
        if state.get("recipes") == fingerprint():
            return
        say("the list of packages has changed; updating .venv/")
        if kind == "pip":
            done = install_with_pip()
        else:
            done = install_with_conda(conda) if conda else install_gtutor()
        if not done:
            raise SetupError(
                "the update failed; see above. Check your connection and run this again, or "
                "delete .venv/ to start afresh."
            )
    else:
        kind = build(conda)
    write_marker(kind=kind, path=str(ENV), recipes=fingerprint())
    say(f".venv/ is ready ({kind})")


def build(conda: str | None) -> str:
    """Build .venv/ from nothing, and say with what."""
    if ENV in Path(sys.executable).parents:
        raise SetupError(".venv/ must be rebuilt, but this Python lives in it. Use another Python.")
    if sys.platform != "linux":  # where DGL is not to be had, it will come to pip anyway
        check_pip_can_work()
    if conda:
        say(f"setting up .venv/ with {Path(conda).stem} and real DGL (4 GB, a few minutes)")
        start_afresh()
        if install_with_conda(conda):
            return "conda"
        say("that did not work here, so on to pip; the lessons run just as well without DGL")
    check_pip_can_work()
    warn_of_cuda()
    say(
        "setting up .venv/ with pip (2 GB or more, and up to ten minutes). pip prints nothing for "
        "some minutes after 'Installing collected packages'; it has not hung."
    )
    start_afresh()
    if not install_with_pip():
        raise SetupError("pip failed; see above. Check your connection and disk, and try again.")
    return "pip"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", nargs="?", default="lab", choices=["lab", "test", "setup"])
    parser.add_argument("--pip", action="store_true", help="use pip even if conda is at hand")
    parser.add_argument("--all", action="store_true", help="with test: also the slow journeys")
    args = parser.parse_args(argv)
    if args.all and args.action != "test":
        parser.error("--all goes with test")
    if args.action == "test" and not HAS_TESTS:
        parser.error("this copy of the course has no tests. They are in gtutor's repository.")
    for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):  # the commands below run in another folder
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    try:
        check_platform()
        with only_one_at_a_time():
            set_up(args.pip)
        if args.action == "lab":
            say(
                f"starting JupyterLab. If no browser opens, copy the address below that begins "
                f"with http://127.0.0.1 into one. Keep this terminal open while you work. To stop, "
                f"press Ctrl-C twice. To come back, run `{COMMAND}` again."
            )
            return run(python(), "-m", "gtutor", "lab", "my-course")
        if args.action == "test":
            checks = [*CHECKS, *WITH_JOURNEYS] if args.all else [*CHECKS, TESTS]
            failed = [check for check in checks if run(python(), *check)]
            for check in failed:
                say(f"failed: python {' '.join(check)}")
            return 1 if failed else 0
        return 0
    except (SetupError, OSError) as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        say("interrupted. Run the same command again to carry on.")
        return 130


if __name__ == "__main__":
    sys.exit(main())
