"""For the API reference: an example gets the imports that it needs, and a public name a link."""

import ast
import doctest
import importlib
import inspect
import pkgutil
import re
import sys
from functools import cache
from types import ModuleType
from typing import Any

import gtutor


@cache
def homes() -> dict[str, str]:
    """For each public name, the module that offers it."""
    inside = [m.name for m in pkgutil.iter_modules(gtutor.__path__) if m.name != "__main__"]
    modules = [*(f"gtutor.{name}" for name in inside), "gtutor"]  # of two, the later counts
    return {n: m for m in modules for n in getattr(importlib.import_module(m), "__all__", [])}


def with_imports(lines: list[str], entry: Any) -> list[str]:
    """A docstring's examples run in their module, whose names a reader does not have."""
    examples = doctest.DocTestParser().get_examples("\n".join(lines))
    if not examples:
        return lines
    nodes = list(ast.walk(ast.parse("".join(example.source for example in examples))))
    imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    known = vars(sys.modules[inspect.unwrap(entry).__module__])
    imports = set()
    for name in ({node.id for node in names} - imported - assigned) & known.keys():
        value = known[name]
        if not isinstance(value, ModuleType):
            imports.add(f"from {homes().get(name) or value.__module__} import {name}")
        elif value.__name__ == name:
            imports.add(f"import {name}")
        else:
            imports.add(f"import {value.__name__} as {name}")
    first = examples[0]
    added = [f"{' ' * first.indent}>>> {line}" for line in sorted(imports, reverse=True)]
    return lines[: first.lineno] + added + lines[first.lineno :]


def with_links(line: str, arguments: set[str]) -> str:
    def link(found: re.Match[str]) -> str:
        name = found[1]
        is_public = name in homes() and name not in arguments
        return f":py:obj:`~{homes()[name]}.{name}`" if is_public else found[0]

    return re.sub(r"(?<![`\w])`(\w+)`(?![`\w])", link, line)


def mend(app: Any, what: str, name: str, entry: Any, options: Any, lines: list[str]) -> None:
    arguments = set(inspect.signature(entry).parameters) if inspect.isroutine(entry) else set()
    lines[:] = [with_links(line, arguments) for line in with_imports(lines, entry)]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", mend)
