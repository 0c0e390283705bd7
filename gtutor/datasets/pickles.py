"""Read a publisher's pickle without running it.

A pickle names functions for the reader to call. Only the names in ALLOWED are accepted, and each
stands for a small function of ours that builds an array from bytes. No code of numpy or scipy
is ever handed the file's arguments unchecked.
"""

import pickle
from collections import OrderedDict, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix


class Record:
    """Keeps what the pickle passes to it, and does nothing."""

    args: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *args: object) -> None:
        self.args = args

    def __setstate__(self, state: object) -> None:
        self.state = state


ALLOWED: dict[str, object] = {
    "__builtin__.list": list,
    "builtins.list": list,
    "collections.OrderedDict": OrderedDict,
    "collections.defaultdict": defaultdict,
    "_codecs.encode": lambda text, _: text,  # bytes, as Python 3 writes them for Python 2
    "numpy.dtype": Record,
    "numpy.ndarray": Record,
    "numpy.core.multiarray._reconstruct": Record,
    "numpy._core.multiarray._reconstruct": Record,
    "scipy.sparse.csr.csr_matrix": Record,
    "scipy.sparse._csr.csr_matrix": Record,
}


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if f"{module}.{name}" not in ALLOWED:
            raise ValueError(f"it asks to run {module}.{name}, which no data file needs")
        allowed = ALLOWED[f"{module}.{name}"]
        # A class of its own, since a pickle can also set attributes on whatever it has named.
        return type(name, (Record,), {}) if allowed is Record else allowed


def read_pickle(path: Path) -> Any:
    """Lists, dictionaries and numbers as they are; arrays as Records, for `to_array`."""
    try:
        with path.open("rb") as file:
            return _Reader(file, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError, ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{path.name} is no usable pickle: {error}") from error


def to_array(record: Record) -> np.ndarray:
    """A numpy array, or a scipy CSR matrix made dense."""
    if isinstance(state := record.state, dict):
        parts = tuple(to_array(state[name]) for name in ("data", "indices", "indptr"))
        matrix = csr_matrix(parts, shape=state["_shape"])
        matrix.check_format(full_check=True)
        return matrix.toarray()
    _, shape, dtype, fortran, data = state
    data = data.encode("latin1") if isinstance(data, str) else data
    numbers = np.frombuffer(data, np.dtype(dtype.args[0]).newbyteorder(dtype.state[1]))
    return numbers.reshape(shape, order="F" if fortran else "C")
