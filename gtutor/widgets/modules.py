"""Join an ES module and those that it imports into one text, which is what anywidget takes."""

import re
from pathlib import Path

SHARED = Path(__file__).with_name("js")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[^"]+)";\n', re.M)
_EXPORT = re.compile(r"^export ((?:const|function) (\w+))", re.M)


def stylesheet() -> str:
    return (SHARED / "style.css").read_text(encoding="utf-8")


def joined_source(path: Path) -> str:
    """Each imported module becomes a function that is run once, and returns what it exports."""
    names: dict[Path, str] = {}
    parts: list[str] = []

    def with_imports_replaced(file: Path) -> str:
        def replace(found: re.Match[str]) -> str:
            return f"const {found[1]} = {include((file.parent / found[2]).resolve())};\n"

        return _IMPORT.sub(replace, file.read_text(encoding="utf-8"))

    def include(file: Path) -> str:
        if file not in names:
            names[file] = f"module{len(names)}"
            text = with_imports_replaced(file)
            exported = ", ".join(name for _, name in _EXPORT.findall(text))
            body = _EXPORT.sub(r"\1", text)
            parts.append(f"const {names[file]} = (() => {{\n{body}return {{ {exported} }};\n}})();")
        return names[file]

    main = with_imports_replaced(path)
    return "\n".join([*parts, main])
