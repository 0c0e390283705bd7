"""Show a message: as a coloured box in a notebook, and as plain text anywhere else."""

import html
import re
import sys
from collections.abc import Mapping
from typing import Literal

Tone = Literal["good", "bad", "warning", "neutral"]
# The boxes are translucent and keep the page's text colour, to suit light and dark themes alike.
_COLOURS = {"good": "#009E73", "bad": "#D55E00", "warning": "#E69F00", "neutral": "#0072B2"}


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def show(bundle: Mapping[str, object], **options: object) -> None:
    """Display one output in several forms, of which the reader's program takes the richest."""
    if in_notebook():
        from IPython.display import display

        display(bundle, raw=True, **options)
    else:
        print(bundle["text/plain"])


def as_html(text: str) -> str:
    """Escape `text`, and set what stands between backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text, quote=False))


def paragraph(text: str) -> str:
    return f'<p style="margin:0.4em 0 0">{as_html(text)}</p>'


def preformatted(text: str) -> str:
    style = "margin:0.5em 0 0;background:none;color:inherit;line-height:1.35;overflow-x:auto"
    return f'<pre style="{style}">{html.escape(text)}</pre>'


def box(tone: Tone, title: str, body: str = "") -> str:
    """A box of HTML around `body`, which is HTML already."""
    colour = _COLOURS[tone]
    return (
        f'<div class="gtutor-{tone}" style="border-left:4px solid {colour};background:{colour}1A;'
        f'padding:0.6em 0.9em;margin:0.2em 0;max-width:52em;line-height:1.5">'
        f"<b>{as_html(title)}</b>{body}</div>"
    )


def show_note(tone: Tone, title: str, *paragraphs: str, code: str = "") -> None:
    body = "".join(map(paragraph, paragraphs)) + (preformatted(code) if code else "")
    plain = "\n".join([title, *paragraphs, *([code] if code else [])])
    show({"text/plain": plain, "text/html": box(tone, title, body)})
