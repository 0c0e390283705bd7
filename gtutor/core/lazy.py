"""Names that a package offers, but imports only when someone asks for them."""

import pkgutil
import sys
from collections.abc import Callable


def lazy_names(
    package: str, **places: str
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. Each place is "module" or "module:name"."""

    def get(name: str) -> object:
        if name not in places:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return pkgutil.resolve_name(places[name])

    def names() -> list[str]:
        return sorted({*vars(sys.modules[package]), *places})

    return get, names
