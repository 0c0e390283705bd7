"""Enter the sandbox, and give the libraries what they would otherwise look for outside it."""

import ctypes
import mmap
import multiprocessing.heap
import multiprocessing.synchronize
import os
import sys
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from numba.core.caching import _CacheLocator

from gtutor.classroom.running.sandbox import linux, macos
from gtutor.classroom.running.sandbox.policy import PACKAGE, libraries


def enter(readable: list[str], scratch: Path, as_nobody: bool) -> None:
    """There is no way back. Raises OSError or RuntimeError if the system cannot do it."""
    if sys.platform not in ("linux", "darwin"):
        raise OSError("this system offers none to Python")
    # The folder around the package cannot be read, so a new Python finds the package by a link.
    (packages := scratch / "packages").mkdir()
    (packages / "gtutor").symlink_to(PACKAGE)
    sys.path = [*libraries(), str(packages)]
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    _lend_compiled_kernels(scratch / "numba")
    _do_without_shared_files()
    if sys.platform == "linux":
        linux.confine(readable, scratch, as_nobody)
    else:
        macos.confine(readable, scratch)


def _lend_compiled_kernels(cache: Path) -> None:
    """numba reads only a cache to which it can write. Without one, it compiles for seconds."""
    kernels = PACKAGE / "ops" / "fused" / "kernels.py"
    (folder := cache / _CacheLocator.get_suitable_cache_subpath(str(kernels))).mkdir(parents=True)
    for file in kernels.parent.glob("__pycache__/*.nb[ic]"):
        (folder / file.name).symlink_to(file)
    os.environ["NUMBA_CACHE_DIR"] = sys.modules["numba"].config.CACHE_DIR = str(cache)


def _do_without_shared_files() -> None:
    """multiprocessing and torch share memory through /dev/shm, which all programs have in common.

    Here locks lie in memory that forked processes inherit, and tensors are sent as copies.
    """
    copyable: Any = ForkingPickler
    for kind in [kind for kind in copyable._extra_reducers if kind.__module__.startswith("torch")]:
        del copyable._extra_reducers[kind]
    storage: Any = torch.UntypedStorage
    storage._new_shared = lambda size, device="cpu": storage(size)  # for a DataLoader's workers
    if sys.platform == "linux":
        locks: Any = multiprocessing.synchronize
        named = locks._multiprocessing.SemLock
        held = []

        def unnamed(kind: int, value: int, most: int, *_: object) -> object:
            held.append(memory := mmap.mmap(-1, mmap.PAGESIZE))
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            ctypes.CDLL(None).sem_init(ctypes.c_void_p(address), 1, value)
            return named._rebuild(address, kind, most, None)

        locks._multiprocessing = SimpleNamespace(SemLock=unnamed)
        multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
