"""An explorable as HTML, for a page that has no kernel and no network."""

import json

from gtutor.widgets.explorable import PACKAGE
from gtutor.widgets.modules import SHARED, joined_source, stylesheet


def as_static_html(module: str, data: object) -> str:
    """It needs `page_furniture()` once, anywhere on the same page."""
    state = json.dumps({"source": joined_source(PACKAGE / module), "data": data})
    safe = state.replace("<", "\\u003c")  # so that no text can end the script
    return (
        f'<div data-module="{module}">'
        f'<script type="application/json" class="gtutor-state">{safe}</script></div>'
    )


def page_furniture() -> str:
    host = (SHARED / "static_host.js").read_text(encoding="utf-8")
    return f'<style>{stylesheet()}</style><script type="module">{host}</script>'
