"""The API reference: a page for each public module."""

import importlib
import pkgutil
import textwrap
import tomllib
from pathlib import Path
from typing import Any

import gtutor
from gtutor.models.registry import BUILT_IN, class_of
from tools.site.docstrings import with_links

INDEX = """API reference
=============

Only the names on these pages are public, and they keep working from one release to the next.
A tensor's shape is written in brackets, such as `[nodes, heads, dim]`. A bad argument raises
`ValueError`, with a message that says what to do. Each example can be pasted into a new Python,
and `...` in its output stands for text that is left out.

{entries}

.. toctree::
   :hidden:

{pages}
"""
BODIES = {class_of(body) for body in BUILT_IN.values()}
# `Body` explains these once, so the models' entries leave them out.
OF_EVERY_BODY = ["prepare", "forward", "reach", "score_links", "find_teacher", "blend_in"]


def public_modules() -> dict[str, list[str]]:
    """Each module that offers names, with its `__all__`. Those of `graph` are `gtutor`'s."""
    inside = [m.name for m in pkgutil.iter_modules(gtutor.__path__)]
    names = ["gtutor", *(f"gtutor.{name}" for name in inside if name not in ("graph", "__main__"))]
    offered = {name: getattr(importlib.import_module(name), "__all__", []) for name in names}
    return {name: members for name, members in offered.items() if members}


def value_of(module: str, name: str) -> Any:
    """None for `dgl`, which depends on the environment, and prints a line when it is asked for."""
    return None if name == "dgl" else getattr(importlib.import_module(module), name)


def entries() -> dict[str, Any]:
    """Each public function and class, method and property, by a name such as "Graph.select"."""
    found = {}
    for module, names in public_modules().items():
        for name in names:
            value = value_of(module, name)
            if callable(value):
                found[name] = value
            for member in vars(value) if isinstance(value, type) else ():
                if member.startswith("_") or (value in BODIES and member in OF_EVERY_BODY):
                    continue
                own = getattr(value, member)
                if callable(own) or isinstance(own, property):
                    found[f"{name}.{member}"] = own
    return found


def introductions() -> dict[str, dict[str, Any]]:
    """For each module: what it is `for`, an `example`, its `constants`, and what to read."""
    return tomllib.loads(Path(__file__).with_name("modules.toml").read_text(encoding="utf-8"))


def module_page(name: str, members: list[str], about: dict[str, Any], notebooks: Path) -> str:
    lessons = [next(notebooks.glob(f"{number:02}_*.ipynb")) for number in about.get("lessons", [])]
    links = {
        "Taught in": [f":doc:`../notebooks/{lesson.stem}`" for lesson in lessons],
        "In the manual": [f":doc:`../docs/{page}`" for page in about.get("pages", [])],
    }
    parts = [f"{name}\n{'=' * len(name)}", with_links(about["for"])]
    parts += [f"**{label}:** {', '.join(own)}." for label, own in links.items() if own]
    parts.append(f".. code-block:: pycon\n\n{textwrap.indent(about['example'], '   ')}")
    parts.append(f".. py:module:: {name}")
    for member in members:
        value = value_of(name, member)
        if isinstance(value, type):
            parts.append(f".. autoclass:: {member}\n   :members:")
            if value in BODIES:
                parts[-1] += f"\n   :exclude-members: {', '.join(OF_EVERY_BODY)}"
        elif callable(value):
            parts.append(f".. autofunction:: {member}")
        else:
            shown = "" if value is None else f"\n   :value: {value!r}"
            sentence = textwrap.indent(with_links(about["constants"][member]), "   ")
            parts.append(f".. py:data:: {member}{shown}\n\n{sentence}")
    return "\n\n".join(parts) + "\n"


def api_pages(notebooks: Path) -> dict[str, str]:
    """Each page's text, by its path."""
    modules, about = public_modules(), introductions()
    pages = {
        f"api/{name}.rst": module_page(name, modules[name], about[name], notebooks)
        for name in modules
    }
    index = "\n".join(f":doc:`api/{name}`\n   {with_links(about[name]['for'])}\n" for name in about)
    listed = "\n".join(f"   api/{name}" for name in about)
    return pages | {"api.rst": INDEX.format(entries=index, pages=listed)}
