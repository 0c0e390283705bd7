"""For the API reference: an example gets the imports that it needs, and a public name a link."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
from collections.abc import Collection
from functools import cache
from typing import Any, Protocol

import gtutor

# What an example may use without importing it, beside gtutor's public names.
IMPORTS = {
    "chdir": "from contextlib import chdir",
    "replace": "from dataclasses import replace",
    "Path": "from pathlib import Path",
    "mkdtemp": "from tempfile import mkdtemp",
    "networkx": "import networkx",
    "pd": "import pandas as pd",
    "torch": "import torch",
    "nn": "from torch import nn",
    "F": "from torch.nn import functional as F",
}


@cache
def homes() -> dict[str, str]:
    """For each public name, the module that offers it."""
    inside = [m.name for m in pkgutil.iter_modules(gtutor.__path__) if m.name != "__main__"]
    modules = [*(f"gtutor.{name}" for name in inside), "gtutor"]  # of two, the later counts
    return {n: m for m in modules for n in getattr(importlib.import_module(m), "__all__", [])}


def missing_imports(code: str) -> list[str]:
    """The import statements that `code` lacks. gtutor's names come from their public modules."""
    nodes = list(ast.walk(ast.parse(code)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    missing = {node.id for node in names}
    missing -= {node.id for node in names if isinstance(node.ctx, ast.Store)}
    missing -= {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    ours: dict[str, list[str]] = {}
    for name in sorted(missing & homes().keys()):
        ours.setdefault(homes()[name], []).append(name)
    imports = [line for name, line in IMPORTS.items() if name in missing]
    return imports + [f"from {module} import {', '.join(ours[module])}" for module in sorted(ours)]


def with_imports(lines: list[str]) -> list[str]:
    """A docstring whose example can be pasted into a new Python."""
    examples = doctest.DocTestParser().get_examples("\n".join(lines))
    if not examples:
        return lines
    lines = list(lines)
    for example in reversed(examples):
        if hasattr(ast.parse(example.source).body[0], "body"):  # an empty line must end a block
            lines.insert(example.lineno + example.source.count("\n"), f"{' ' * example.indent}...")
    first = examples[0]
    imports = missing_imports("".join(example.source for example in examples))
    lines[first.lineno : first.lineno] = [f"{' ' * first.indent}>>> {line}" for line in imports]
    return lines


def with_links(text: str, arguments: Collection[str] = (), owner: str = "") -> str:
    """Make a link of `batch`, `load(name)`, `Graph.select` or `gtutor.ops`.

    So too of a method of the class `owner`, but not of the name of one of the `arguments`.
    """
    methods = vars(pkgutil.resolve_name(f"{homes()[owner]}:{owner}")) if owner else {}

    def link(found: re.Match[str]) -> str:
        shown, name = found.groups()
        first = name.partition(".")[0]
        if first in arguments:
            return found[0]
        if inspect.isfunction(methods.get(name)):
            return f":py:obj:`{shown} <{homes()[owner]}.{owner}.{name}>`"
        if first in homes():
            return f":py:obj:`{shown} <{homes()[first]}.{name}>`"
        return f":py:obj:`{name}`" if name.startswith("gtutor.") else found[0]

    return re.sub(r"(?<![`\w])`((\w[\w.]*)(?:\([\w, ]*\))?)`(?![`\w])", link, text)


def arguments_of(entry: Any) -> list[str]:
    """The names of a function's arguments, or of a class's own constructor's."""
    if isinstance(entry, type) and (
        issubclass(entry, BaseException) or Protocol in entry.__bases__
    ):
        return []
    names = inspect.signature(entry).parameters if callable(entry) else ()
    return [name for name in names if name != "self"]


def mend(app: Any, what: str, name: str, entry: Any, options: Any, lines: list[str]) -> None:
    arguments = arguments_of(entry) if what in ("function", "method", "class") else []
    owner = next((part for part in name.split(".") if part[0].isupper()), "")
    lines[:] = [with_links(line, arguments, owner) for line in with_imports(lines)]
    if what == "attribute" and (text := "\n".join(lines).strip()):  # a comment becomes a sentence
        lines[:] = [*f"{text[0].upper()}{text[1:].removesuffix('.')}.".splitlines(), ""]


def setup(app: Any) -> None:
    app.config.napoleon_use_param = False  # or "q, k, v: ..." is said three times
    app.connect("autodoc-process-docstring", mend)
