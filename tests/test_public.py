"""The public surface. A released line of public_api.txt may only gain optional arguments."""

import importlib
import inspect
import pkgutil
from pathlib import Path

import gtutor
from gtutor import exercises
from gtutor.models._table import MODELS
from gtutor.plots import FIGURES
from gtutor.widgets import WIDGETS

PINNED = Path(__file__).with_name("public_api.txt")


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def surface():
    names = [m.name for m in pkgutil.iter_modules(gtutor.__path__) if not m.name.startswith("_")]
    for module in ["gtutor", *(f"gtutor.{name}" for name in names if name != "graph")]:
        for name in importlib.import_module(module).__all__:
            thing = getattr(importlib.import_module(module), name)
            plain = not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception))
            yield f"{module}.{name}{'' if plain else signature(thing)}"
            for member in sorted(vars(thing)) if inspect.isclass(thing) else ():
                if not member.startswith("_"):
                    value = getattr(thing, member)
                    yield f"{module}.{name}.{member}{signature(value) if callable(value) else ''}"
    # Learners' copies of the lessons fetch these by key, so the keys are public too.
    for kind, table in [("figure", FIGURES), ("widget", WIDGETS)]:
        yield from (f"{kind} {key}{signature(function)}" for key, function in table.items())
    for name, model in MODELS.items():
        yield f"model {name}({', '.join(list(inspect.signature(model).parameters)[1:])})"
    for lesson in exercises.lessons():
        module = exercises._lesson(lesson)
        for name, exercise in module.EXERCISES.items():
            yield f"exercise {lesson}.{name}{signature(exercise.solution)}"
        yield from (f"quiz {lesson}.{name}" for name in module.QUIZZES)


def test_public_surface_is_as_pinned():
    assert list(surface()) == PINNED.read_text(encoding="utf-8").splitlines()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
