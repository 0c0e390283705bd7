"""IPython's own shell, driven one statement at a time. It runs no `!` line and installs nothing."""

import ast
import atexit
import inspect
import re
import sys
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from gtutor.plots import figure

# Magics that install, start another program, or need a screen or a person.
SKIPPED = {"pip", "conda", "mamba", "micromamba", "uv", "matplotlib", "gui", "debug", "pdb", "edit"}
SKIPPED |= {"script", "bash", "sh", "cmd", "python", "python2", "python3", "perl", "ruby", "pypy"}


class Outputs(DisplayHook):
    prompt_count = 0  # the number of the cell whose value comes next


class Shell(InteractiveShell):
    """`user_ns` is the notebook's namespace. Making a shell leaves `__main__` as it is."""

    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        super().__init__(config=config, displayhook_class=Outputs)
        atexit.unregister(self.atexit_operations)  # which would keep every namespace alive

    def run(self, statement: ast.stmt, label: str, draw: bool = True) -> object:
        """Returns an expression's value. `from __future__` holds for the statements after it."""
        tree: Any = ast.Module([statement], [])
        if isinstance(statement, ast.Expr):
            tree = ast.Expression(statement.value if draw else self._undrawn(statement.value))
        with self.compile.extra_flags(ast.PyCF_ALLOW_TOP_LEVEL_AWAIT):
            code = self.compile(tree, label, "eval" if isinstance(statement, ast.Expr) else "exec")
        # pickle, dataclasses and multiprocessing look the notebook's names up in `__main__`.
        script = sys.modules["__main__"]
        sys.modules["__main__"] = self.user_module
        try:
            value = eval(code, self.user_ns)
            return self.loop_runner(value) if code.co_flags & inspect.CO_COROUTINE else value
        finally:
            sys.modules["__main__"] = script

    def keep(self, value: object, count: int) -> None:
        """Make a cell's value `_` and `Out[count]`."""
        if value is not None:
            self.displayhook.prompt_count = count
            self.displayhook.update_user_ns(value)

    def _undrawn(self, expression: ast.expr) -> ast.expr:
        """A bare `figure(...)` as only its arguments. Drawing would take most of the time."""
        match expression:
            case ast.Call(ast.Name(name)) as call if self.user_ns.get(name) is figure:
                arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
                return ast.copy_location(ast.Tuple(arguments, ast.Load()), call)
        return expression

    def run_line_magic(self, magic_name: str, line: str, _stack_depth: int = 1) -> Any:
        if magic_name in SKIPPED:
            return None
        try:
            return super().run_line_magic(magic_name, _once(magic_name, line), _stack_depth + 1)
        except UsageError:  # such as a magic that only Colab or a kernel has
            return None

    def run_cell_magic(self, magic_name: str, line: str, cell: str) -> Any:
        if magic_name in SKIPPED:
            return None
        return super().run_cell_magic(magic_name, _once(magic_name, line), cell)

    def system(self, cmd: str) -> None:
        pass

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> list[str]:
        return []

    def init_sys_modules(self) -> None:
        pass

    def init_virtualenv(self) -> None:
        pass


def _once(magic_name: str, line: str) -> str:
    """`%timeit` would spend a submission's time on repeats."""
    if magic_name != "timeit":
        return line
    return "-n1 -r1 " + re.sub(r"^((?:-[a-z] +)*)(?:-[nr] ?\d+ *)+", r"\1", line)
