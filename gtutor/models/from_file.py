"""A model of someone's own, from the Python file that they name, as in FILE.py:CLASS."""

import contextlib
import hashlib
import modulefinder
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from torch import nn

from gtutor.models.checkpoints import read_header
from gtutor.models.network import Network
from gtutor.models.pretrained import open_model
from gtutor.models.registry import REGISTERED, find_model, register_model

_modules: dict[tuple[str, bytes], ModuleType] = {}  # the files that have run, by path and content


@dataclass(frozen=True)
class ModelFile:
    """A file's code itself, so that it can also run on a computer that lacks the file."""

    path: str
    source: bytes

    @classmethod
    def read(cls, name: str | Path) -> "ModelFile":
        path = Path(name).expanduser()
        if path.suffix.lower() != ".py":
            raise ValueError(f"{path} is no Python file. Copy your class into a file NAME.py.")
        if not path.is_file():
            raise ValueError(f"There is no file {path}.")
        return cls(str(path.resolve()), path.read_bytes())

    def digest(self) -> str:
        return hashlib.sha256(self.source.replace(b"\r\n", b"\n")).hexdigest()

    def digest_with_imports(self) -> str:
        """It also changes with the files beside this one that it imports, directly or not."""
        finder = modulefinder.ModuleFinder([str(Path(self.path).parent)])
        with contextlib.suppress(SyntaxError, OSError):  # running the file reports those
            finder.run_script(self.path)
        files = {getattr(module, "__file__", None) or "" for module in finder.modules.values()}
        others = sorted(file for file in files - {self.path} if file.endswith(".py"))
        sources = [self.source, *(Path(file).read_bytes() for file in others)]
        return ModelFile(self.path, b"\0".join(sources)).digest()

    def run(self) -> ModuleType:
        """Run it once, as an import would. It can import the files that lie beside it."""
        if (self.path, self.source) in _modules:
            return _modules[self.path, self.source]
        module = ModuleType(f"gtutor_model_{self.digest()[:12]}")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # dataclasses look their module up
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)
        try:
            with contextlib.redirect_stdout(sys.stderr):  # standard output may be a table or JSON
                exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            raise ValueError(_located(error, {self.path}) or f"{self.path}: {error}") from error
        _modules[self.path, self.source] = module
        return module

    def find_class(self, name: str) -> type[nn.Module]:
        module = self.run()
        classes = {
            key: value
            for key, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, nn.Module)
        }
        if name not in classes:
            own = [key for key, value in classes.items() if value.__module__ == module.__name__]
            lacks = f"has no nn.Module {name!r}" if name else "needs its class, as in FILE.py:CLASS"
            raise ValueError(f"{self.path} {lacks}. It defines {', '.join(own) or 'none'}.")
        return classes[name]


def split_file_and_class(text: str) -> tuple[str, str]:
    """A path may have colons of its own, as on Windows."""
    file, _, name = text.rpartition(":")
    if file and (name.isidentifier() or not name):
        return file, name
    return text, ""


def resolve_model(text: str) -> tuple[str, ModelFile | None]:
    """A model's name, and its file if it has one. FILE.py:CLASS is registered as CLASS."""
    file, name = split_file_and_class(text)
    if text in REGISTERED or not (name or Path(file).suffix):
        find_model(text)
        return text, None
    model_file = ModelFile.read(file)
    register_model(name, model_file.find_class(name))
    return name, model_file


def load_with_file(checkpoint: str, model_file: str | None) -> Network:
    """`open_model`, with the class of a model of one's own taken from FILE.py or FILE.py:CLASS."""
    header = read_header(Path(checkpoint)) if model_file else {}
    if model_file and "class" in header:
        file, class_name = split_file_and_class(model_file)
        name = str(header.get("model"))
        code = ModelFile.read(file)
        before = REGISTERED.get(name)
        code.run()
        if class_name or REGISTERED.get(name) is before:  # the file did not register it itself
            register_model(name, code.find_class(class_name or str(header["class"])))
    return open_model(checkpoint)


def blame(error: BaseException) -> str | None:
    """The place and the message, if this error came out of a file of someone's own."""
    return _located(error, {path for path, _ in _modules})


def _located(error: BaseException, paths: set[str]) -> str | None:
    if isinstance(error, SyntaxError) and error.filename in paths:
        return f"{error.filename}, line {error.lineno}: SyntaxError: {error.msg}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in paths]
    if not frames:
        return None
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {error}"
