"""The files that a master reads, and which of them its students need."""

import ast
import contextlib
import functools
import importlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from gtutor.classroom import notebook_code

_listening: list[list[tuple[str, bool]]] = []  # each takes (path, whether it is written)


@functools.cache
def _listen_to_open() -> None:
    """Python reports each file that is opened. A hook cannot be removed, so there is only one."""

    def hook(event: str, arguments: tuple[object, ...]) -> None:
        if _listening and event == "open" and isinstance(arguments[0], str | Path):
            writes = int(str(arguments[2])) & (os.O_WRONLY | os.O_RDWR)
            _listening[-1].append((str(arguments[0]), bool(writes)))

    sys.addaudithook(hook)


def _named_in(code: Iterable[str]) -> set[str]:
    """What may be a file: short strings, and imports. Not every reader goes through `open`."""
    names = set()
    for source in code:
        with contextlib.suppress(SyntaxError):  # running the cell reports it
            for statement in notebook_code.statements(source, "<names>"):
                for node in ast.walk(statement):
                    if isinstance(node, ast.Constant) and isinstance(node.value, str):
                        names.add(node.value)
                    elif isinstance(node, ast.Import):
                        names.update(f"{alias.name}.py" for alias in node.names)
                    elif isinstance(node, ast.ImportFrom):
                        names.add(f"{node.module}.py")
    return {name for name in names if re.fullmatch(r"[^\n\0]{1,200}", name)}


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


class DataFiles:
    def __init__(self, master: Path, code: list[str]) -> None:
        self._master = master.resolve()
        self._named = _named_in(code)
        self._written: set[str] = set()
        self._opened: set[str] = set()
        # A master runs in its own folder, as in Jupyter, unless its paths start from here.
        self.home = self._master.parent
        if any(
            _is_file(Path(n)) and not _is_file(self.home / n)
            for n in self._named
            if n[-3:] != ".py"
        ):
            self.home = Path.cwd()
        for name in ("GTUTOR_DATA", "GTUTOR_CACHE"):
            if os.environ.get(name):
                os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())

    @contextlib.contextmanager
    def at_home(self) -> Iterator[set[str]]:
        """Run code in the master's folder. Afterwards the set holds the paths that it opened."""
        _listen_to_open()
        opened: set[str] = set()
        events: list[tuple[str, bool]] = []
        _listening.append(events)
        search_path = sys.path
        sys.path = [*search_path, str(self.home)]
        importlib.invalidate_caches()
        try:
            with contextlib.chdir(self.home):
                yield opened
        finally:
            _listening.pop()
            sys.path = search_path
            for name in self._named:  # another master may have a helper of the same name
                module = sys.modules.get(name.removesuffix(".py"))
                if getattr(module, "__file__", None) == str(self.home / name):
                    del sys.modules[name.removesuffix(".py")]
            # Libraries open their own files by absolute paths.
            opened.update(path for path, _ in events if not Path(path).is_absolute())
            self._opened |= opened
            self._written.update(path for path, writes in events if writes)

    def read(self, also: Iterable[str] = ()) -> dict[str, bytes]:
        """Every file that the master has used so far."""
        return self._contents(self._named | self._opened | set(also))

    def for_students(
        self, cells: list[tuple[str, str]], opened: set[str], declared: list[str]
    ) -> dict[str, bytes]:
        """Those that their cells open, import or mention, and those that the master declares."""
        for name in declared:
            if not inside(name) or not _is_file(self.home / name):
                raise ValueError(f"`files` names {name}, which is no file inside {self.home}.")
        text = "\n".join(source for _, source in cells)
        mentioned = {n for n in self.read() if re.search(rf"(?<![\w.-]){re.escape(n)}(?!\w)", text)}
        named = _named_in(source for kind, source in cells if kind == "code")
        wanted = self._contents(named | opened | mentioned | set(declared))
        return {name: content for name, content in wanted.items() if inside(name)}

    def _contents(self, names: set[str]) -> dict[str, bytes]:
        paths = {Path(name).as_posix(): self.home / name for name in names - self._written}
        return {
            name: path.read_bytes()
            for name, path in sorted(paths.items())
            if _is_file(path) and path.resolve() != self._master
        }


def inside(name: str) -> bool:
    """Whether a path stays within the folder that it starts from."""
    return not Path(name).anchor and ".." not in Path(name).parts
