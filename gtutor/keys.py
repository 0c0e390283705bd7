"""Find a lesson's props by key. The figure "03.roc" is `roc` in gtutor/lessons/l03/figures.py."""

import importlib
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

Drawn = Literal["figures", "widgets"]
Function = TypeVar("Function", bound=Callable[..., object])

_keyed: set[Callable[..., object]] = set()


def keyed(function: Function) -> Function:
    """Offer a figure or a widget to its lesson. Its name and its arguments become public."""
    _keyed.add(function)
    return function


def lessons() -> list[str]:
    """The numbers of the lessons that have a folder, such as "03"."""
    folders = Path(__file__).with_name("lessons").glob("l[0-9][0-9]")
    return sorted(folder.name.removeprefix("l") for folder in folders)


def contents(lesson: str, file: str) -> dict[str, object]:
    """The names in one file of a lesson's folder, or none if the lesson has no such file."""
    if lesson not in lessons():
        choices = ", ".join(map(repr, lessons()))
        raise ValueError(f"There is no lesson {lesson!r}. Choose {choices}.")
    module = f"gtutor.lessons.l{lesson}.{file}"
    if importlib.util.find_spec(module) is None:
        return {}
    return vars(importlib.import_module(module))


def functions(file: Drawn, only: str | None = None) -> dict[str, Callable[..., object]]:
    """The keyed functions of every lesson, or of `only` one, by key."""
    found: dict[str, Callable[..., object]] = {}
    for lesson in lessons():
        if only not in (None, lesson):
            continue
        for name, value in sorted(contents(lesson, file).items()):
            own = getattr(value, "__module__", "") == f"gtutor.lessons.l{lesson}.{file}"
            if callable(value) and own and value in _keyed:
                found[f"{lesson}.{name}"] = value
    return found


def find(file: Drawn, key: str) -> Callable[..., object] | None:
    """The function with this key. Only its own lesson is imported."""
    return functions(file, only=str(key).partition(".")[0]).get(key)
