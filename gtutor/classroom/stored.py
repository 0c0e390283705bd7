"""The small JSON files that grading keeps from one run to the next."""

import json
from pathlib import Path
from typing import Any

from gtutor.core.files import write_whole


def read_stored(path: Path, version: int) -> dict[str, Any]:
    """Empty if there is no such file."""
    if not path.exists():
        return {}
    try:
        content = json.loads(path.read_bytes())
        newer = content["format_version"] > version
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ValueError(
            f"{path} is damaged, or is not gtutor's. Restore it, or move it away."
        ) from None
    if newer:
        raise ValueError(f"{path} was written by a newer gtutor. Update gtutor to read it.")
    return content


def write_stored(path: Path, version: int, content: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, json.dumps({"format_version": version} | content, indent=1).encode())
