"""What the report and the feedback share: a page that is one file, and fetches nothing."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

POLICY = "default-src 'none'; style-src 'unsafe-inline'"  # by which a page is also known for ours


def page(title: str, parts: Iterable[str], script: str = "") -> bytes:
    """No script but `script` can run in it, whatever else gets into the page."""
    style = Path(__file__).with_name("page.css").read_text("utf-8")
    policy = f"{POLICY}; img-src data:"
    if script:
        own = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy += f"; script-src 'sha256-{own}'"
        parts = [*parts, f'<script type="module">{script}</script>']
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        f"<style>{style}</style><h1>{escape(title)}</h1>\n" + "\n".join(parts) + "\n</html>\n"
    ).encode(errors="replace")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML already."""
    lines = ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    head = "".join(f"<th>{cell}</th>" for cell in header)
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in [head, *lines]) + "</table>"
