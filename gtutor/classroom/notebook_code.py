"""A notebook's code as plain Python statements, with shell and installation lines left out."""

import ast
import importlib
import linecache
import re
import shlex
from pathlib import Path

from IPython.core.inputtransformer2 import TransformerManager

from gtutor.plots import figure

_BARE_COMMAND = re.compile(r"^(pip3?|conda|mamba|micromamba|uv) +(pip +)?(un)?install\b.*", re.M)


def statements(source: str, label: str) -> list[ast.stmt]:
    """Raises SyntaxError. Compiled under `label`, they show their lines in a traceback."""
    source = _BARE_COMMAND.sub("", source)
    blank = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops these lines
    python = "\n" * blank + TransformerManager().transform_cell(source)
    linecache.cache[label] = (len(python), None, python.splitlines(keepends=True), label)
    return ast.parse(python, label).body


def run(statement: ast.stmt, label: str, namespace: dict[str, object]) -> None:
    exec(compile(ast.Module([statement], []), label, "exec"), namespace)


def undrawn(statement: ast.stmt, namespace: dict[str, object]) -> ast.stmt:
    """A bare `figure(...)` as only its arguments. Drawing would be most of the time of grading."""
    match statement:
        case ast.Expr(ast.Call(ast.Name(name)) as call) if namespace.get(name) is figure:
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            evaluated = ast.copy_location(ast.Tuple(arguments, ast.Load()), call)
            return ast.copy_location(ast.Expr(evaluated), statement)
    return statement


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


def new_namespace() -> dict[str, object]:
    namespace: dict[str, object] = {"__name__": "__main__", "display": lambda *_, **__: None}
    shell = _Shell(namespace)
    namespace["get_ipython"] = lambda: shell
    return namespace


class _Shell:
    """What magics and `!` lines call. It does only those that run Python or write a file."""

    def __init__(self, namespace: dict[str, object]) -> None:
        self._namespace = namespace

    def system(self, command: str) -> None:
        pass

    def getoutput(self, command: str) -> list[str]:
        return []

    def run_line_magic(self, name: str, line: str) -> object:
        if name == "run" and (script := Path(line.strip(" '\"").removeprefix("-i "))).is_file():
            self._run(script.read_text("utf-8"), str(script))
        if name != "time":
            return None
        if isinstance(ast.parse(line).body[0], ast.Expr):  # as in `x = %time f()`
            return eval(line, self._namespace)
        exec(line, self._namespace)
        return None

    def run_cell_magic(self, name: str, line: str, body: str) -> None:
        if name in ("time", "capture", "prun"):
            self._run(body, f"<%%{name} {hash(body)}>")
        elif name in ("writefile", "file"):
            *options, file = shlex.split(line)
            with Path(file).open("a" if options else "w", encoding="utf-8") as stream:
                stream.write(body)
            importlib.invalidate_caches()

    def _run(self, source: str, label: str) -> None:
        for statement in statements(source, label):
            run(statement, label, self._namespace)
