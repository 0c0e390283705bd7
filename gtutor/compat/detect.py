"""Find out, once, whether real DGL works here."""

import contextlib
import importlib
import importlib.util
import io
import os
import sys
import warnings
from functools import cache
from types import ModuleType
from typing import NamedTuple


class Found(NamedTuple):
    module: ModuleType | None  # None if DGL is absent or broken
    reason: str  # why it is None


@cache
def find_dgl() -> Found:
    # DGL's conda package brings TensorFlow along, and without this DGL writes to the home folder.
    os.environ["DGLBACKEND"] = "pytorch"
    if importlib.util.find_spec("dgl") is None:
        return Found(None, "DGL is not installed")
    chatter = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(chatter),
            contextlib.redirect_stderr(chatter),
        ):
            importlib.import_module("dgl.ops")
            importlib.import_module("dgl.sparse")
    except (Exception, SystemExit) as error:  # a mismatched DGL fails in many ways, or exits
        for name in [name for name in sys.modules if name.split(".")[0] == "dgl"]:
            del sys.modules[name]
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        return Found(None, f"DGL is installed but cannot be imported ({cause})")
    return Found(sys.modules["dgl"], "")


def require_dgl(what: str) -> ModuleType:
    """Real DGL, or a ValueError that says that `what` needs it."""
    found = find_dgl()
    if found.module is None:
        raise ValueError(
            f"{what} needs real DGL, but {found.reason}. Use the environment in environment.yml, "
            f"or do without: backend='torch' and `from gtutor.compat import dgl` work everywhere."
        )
    return found.module
