"""A page that is one file and fetches nothing, from a template in which all text is escaped."""

import base64
import hashlib
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from gtutor.classroom.authoring.master import count_points
from gtutor.classroom.reporting.gradebook import number
from gtutor.classroom.reporting.rendering import as_markdown, rendered
from gtutor.core.messages import as_html, box, paragraph, preformatted

POLICY = "default-src 'none'; style-src 'unsafe-inline'"  # by which a page is also known for ours
TEMPLATES = Path(__file__).with_name("templates")


def _escapes_by_itself(make_html: Callable[..., str]) -> Callable[..., Markup]:
    return lambda *given: Markup(make_html(*given))


_pages = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
_pages.filters |= {"number": number, "points": count_points}
for _each in (as_html, as_markdown, paragraph, preformatted, rendered):
    _pages.filters[_each.__name__] = _escapes_by_itself(_each)
_pages.globals["box"] = lambda tone, title, caller: Markup(box(tone, title, caller().strip()))


def page(template: str, script: str = "", **values: object) -> bytes:
    """No script but `script` can run in it, whatever else gets into the page."""
    policy = f"{POLICY}; img-src data:"
    if script:
        own = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy += f"; script-src 'sha256-{own}'"
    text = _pages.get_template(template).render(values, policy=policy, script=script)
    return text.lstrip().encode(errors="replace")
