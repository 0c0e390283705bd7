"""Take the solutions out of a master's cell."""

import re
from collections.abc import Iterable

from gtutor.classroom import notebook_code

_MARK = re.compile(r"(\s*)(?:#+|<!--)\s*(BEGIN|END) SOLUTION\s*(?:-->)?\s*")


def without_solutions(source: str, problems: Iterable[str]) -> str:
    """In its place stands a `raise` line, or `name = None` for each problem that it answers."""
    kept: list[str] = []
    inside: list[str] | None = None
    for line in source.splitlines():
        mark = _MARK.fullmatch(line)
        if not mark and re.search(r"(#|<!--|begin|end)[\s_]*solution\b", line, re.I):
            raise ValueError(
                f"`{line.strip()}` is not understood. Put `# BEGIN SOLUTION` and "
                f"`# END SOLUTION` on lines of their own."
            )
        if mark and (mark[2] == "BEGIN") == (inside is not None):
            raise ValueError("Each `# BEGIN SOLUTION` needs one `# END SOLUTION` after it.")
        if not mark:
            (kept if inside is None else inside).append(line)
        elif inside is None:
            inside = []
        else:
            if mark[1]:
                kept.append(f"{mark[1]}raise NotImplementedError")
            elif "#" in line:
                parsed = notebook_code.statements("\n".join(inside), "<solution>")
                stored = set().union(*map(notebook_code.stored_names, parsed))
                kept += [f"{name} = None" for name in problems if name in stored]
            inside = None
    if inside is not None:
        raise ValueError("`# END SOLUTION` is missing.")
    return "\n".join(kept)
