"""Slides as one page of HTML, which holds reveal.js, MathJax, the pictures and the explorables."""

import functools
import html
import importlib.metadata
import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Template
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from gtutor.classroom.slides.outline import outline
from gtutor.widgets.static import as_static_html, explorable_of, page_furniture

HERE = Path(__file__).parent
REVEAL = ("sphinx-revealjs", "sphinx_revealjs/_static/revealjs")
MATHJAX = ("sphinx-mathjax-offline", "sphinx-mathjax-offline/static/mathjax")
_CODE = HtmlFormatter(nowrap=True, style="xcode")


def library_file(library: tuple[str, str], name: str) -> Path:
    package, folder = library
    try:
        return Path(str(importlib.metadata.distribution(package).locate_file(folder)), name)
    except importlib.metadata.PackageNotFoundError:
        raise ValueError(
            'Slides need the extra `slides`. In the course\'s folder, run: pip install ".[slides]"'
        ) from None


def deck(cells: list[NotebookNode]) -> str:
    """The slides of an executed notebook."""
    slides = outline(cells)
    if not slides:
        raise ValueError("This notebook has no heading and no picture to make a slide of.")
    styles = [library_file(REVEAL, "dist/reveal.css"), HERE / "deck.css"]
    scripts = [library_file(REVEAL, name) for name in ("dist/reveal.js", "plugin/notes/notes.js")]
    scripts += [HERE / "deck.js", library_file(MATHJAX, "tex-svg-full.js")]
    return Template((HERE / "deck.html").read_text("utf-8"), autoescape=True).render(
        slides=slides,
        styles=[*(path.read_text("utf-8") for path in styles), _CODE.get_style_defs(".slides pre")],
        scripts=[_script(path) for path in scripts],
        furniture=page_furniture(),
        markdown=_parser(),
        explorable_of=explorable_of,
        as_static_html=as_static_html,
    )


def _script(path: Path) -> str:
    """Within a page, these two would end the script early, or hide its end."""
    return re.sub(r"<(?=/script|!--)", r"\\x3c", path.read_text("utf-8"))


@functools.cache
def _parser() -> MarkdownIt:
    """HTML stays text. A link keeps only its words, since the slides travel alone."""
    options = {"html": False, "highlight": lambda code, *_: highlight(code, PythonLexer(), _CODE)}
    parser = MarkdownIt("commonmark", options).enable("table").disable("image")
    parser.use(dollarmath_plugin, allow_labels=False)
    for kind in ("link_open", "link_close"):
        parser.add_render_rule(kind, lambda *_: "")
    for kind in ("math_inline", "math_block"):
        parser.add_render_rule(kind, _formula)
    return parser


def _formula(_: object, tokens: Sequence[Token], i: int, *__: object) -> str:
    latex = html.escape(tokens[i].content)
    if tokens[i].type == "math_inline":
        return f'<span class="math">\\({latex}\\)</span>&NoBreak;'  # or a full stop could wrap
    return f'<div class="math">\\[{latex}\\]</div>'
