"""What a submission may read, and which environment variables it gets."""

import os
import sys
import sysconfig
from pathlib import Path

import gtutor
from gtutor.core.files import shipped
from gtutor.datasets.download import cache_folder
from gtutor.exercises import progress

PACKAGE = Path(gtutor.__file__).resolve().parent
# Of an installation. Never the whole of it, since a course may lie in /usr/src or beside a venv.
INSTALLED = ("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg")
SYSTEM = [
    *("/dev/random", "/dev/urandom", "/dev/zero"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/mime.types", "/etc/matplotlibrc"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system", "/sys/fs/cgroup"),
    *("/nix/store", "/opt/homebrew/Cellar", "/usr/local/Cellar"),
    *("/System/Library", "/System/Cryptexes/OS", "/Library/Fonts"),
]
NEEDED_VARIABLES = [
    *("PATH", "LD_LIBRARY_PATH", "PYTHONHOME", "HOME", "MPLCONFIGDIR"),
    *("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "LOCALAPPDATA"),  # on Windows
]


def libraries() -> list[str]:
    """The part of `sys.path` that is Python's own, or holds installed packages.

    The rest, such as a checkout, may hold masters.
    """
    own = Path(sysconfig.get_path("stdlib")).resolve()
    folders = [Path(entry).resolve() for entry in sys.path if entry]
    return [str(f) for f in folders if f.is_relative_to(own) or any(f.glob("*.dist-info"))]


def data_folders() -> dict[str, str]:
    """By the variable that names each."""
    folders = {"GTUTOR_DATA": os.environ.get("GTUTOR_DATA"), "GTUTOR_CACHE": cache_folder()}
    return {name: str(Path(f).expanduser().resolve()) for name, f in folders.items() if f}


def readable() -> list[str]:
    prefixes = ("/", "/usr", "/usr/local", sys.base_prefix, sys.prefix)
    paths = [Path(prefix, part) for prefix in prefixes for part in INSTALLED]
    paths += [*map(Path, SYSTEM + libraries()), PACKAGE, shipped("data")]
    for folder in map(Path, data_folders().values()):
        paths += [folder, *filter(Path.is_symlink, folder.glob("*"))]
    return sorted({str(path.resolve()) for path in paths if path.exists()})


def environment() -> dict[str, str]:
    """That of the processes in which submissions run, with or without the sandbox."""
    return {name: os.environ[name] for name in NEEDED_VARIABLES if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join([str(PACKAGE.parent), *libraries()]),
        "PYTHONNOUSERSITE": "1",
        "PYTHONUTF8": "1",  # as on Colab, also where the instructor has Windows
        "USER": "student",
        "USERNAME": "student",
        "MPLBACKEND": "agg",
        "OMP_NUM_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "GTUTOR_OFFLINE": "1",
        progress.SWITCH: "off",
    }
