"""A notebook's code as plain Python statements, without the lines that install something."""

import ast
import linecache
import re

from IPython.core.inputtransformer2 import TransformerManager

_BARE_COMMAND = re.compile(r"^(pip3?|conda|mamba|micromamba|uv) +(pip +)?(un)?install\b.*", re.M)


def statements(source: str, label: str) -> list[ast.stmt]:
    """Raises SyntaxError. Compiled under `label`, they show their lines in a traceback."""
    source = _BARE_COMMAND.sub("", source)
    if re.fullmatch(r"(cd|ls|pwd)( [\w./~-]+)?\s*", source):  # alone in a cell, they need no %
        source = f"%{source}"
    blank = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops these lines
    python = "\n" * blank + TransformerManager().transform_cell(source)
    linecache.cache[label] = (len(python), None, python.splitlines(keepends=True), label)
    return ast.parse(python, label).body


def stored_names(node: ast.AST) -> set[str]:
    """The notebook's names that a statement sets."""
    names = set()
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return names - {"_"}
