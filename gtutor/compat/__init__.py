"""Libraries that need care to import.

`from gtutor.compat import dgl` gives real DGL where it works and a plain-torch stand-in where it
does not, and prints one line that says which.
"""

from types import ModuleType

from gtutor.compat.detect import find_dgl
from gtutor.compat.guarded_ogb import ogb_evaluator

__all__ = ["dgl", "ogb_evaluator"]

dgl: ModuleType


def __getattr__(name: str) -> ModuleType:
    if name != "dgl":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gtutor.compat import standin

    found = find_dgl()
    if found.module is None:
        print(f"Using gtutor's plain-torch stand-in for DGL, because {found.reason}.")
    else:
        print(f"Using real DGL {found.module.__version__}.")
    globals()["dgl"] = found.module or standin
    return globals()["dgl"]
