"""Run jobs on torch's own threads.

A second pool, such as numba's, fights torch's for the cores: idle OpenMP threads spin for a while
in wait for more work, and a training step can take many times as long. So we borrow torch's pool.
"""

import ctypes
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

_Task = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


@cache
def _openmp() -> Callable[..., None] | None:
    """The entry to a parallel region, from the OpenMP library that torch has loaded, or None."""
    try:
        parallel = ctypes.CDLL(torch._C.__file__).GOMP_parallel
    except (AttributeError, OSError):
        return None
    parallel.argtypes = [_Task, ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint]
    parallel.restype = None
    return parallel


def run_all(
    job: Callable[..., None], arguments: Sequence[tuple[object, ...]], threads: int
) -> None:
    """Call `job` with each of `arguments`. It must let go of the interpreter's lock as it works."""
    waiting = iter(arguments)
    errors = []

    def work(_: object = None) -> None:
        try:
            for each in waiting:
                job(*each)
        except BaseException as error:  # ctypes would print it and carry on
            errors.append(error)

    if threads > 1 and (parallel := _openmp()):
        parallel(_Task(work), None, threads, 0)
    elif threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            pool.map(work, range(threads))
    else:
        work()
    if errors:
        raise errors[0]
    for each in waiting:  # in case Ctrl-C met the callback before it had begun
        job(*each)
