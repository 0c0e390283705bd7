"""Sphinx's settings. tools/build_site.py runs it."""

import re
import sys
from html import escape
from pathlib import Path
from typing import Any

from docutils.nodes import SkipNode

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "gtutor"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]
extensions += ["docstrings"]  # beside this file
exclude_patterns = ["extra"]
nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath", "colon_fence"]
myst_heading_anchors = 3
highlight_language = "text"
pygments_style = "a11y-high-contrast-light"
pygments_dark_style = "a11y-high-contrast-dark"
default_role = "code"
copybutton_exclude = ".linenos, .gp, .go"  # the prompts of an example, and what it prints
add_module_names = False
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"
html_theme = "furo"
html_static_path = ["static"]
html_extra_path = ["extra"]
html_css_files = ["site.css"]
html_js_files = [
    (name, {"defer": "defer"})
    for name in (
        "terms.js",
        "glossary.js",
        "phone.js",
        "landing.js",
        "formulas.js",
        "tex-svg-full.js",
    )
]
html_search_scorer = str(Path(__file__).with_name("scorer.js"))
html_show_copyright = html_copy_source = html_use_index = html_domain_indices = False
html_scaled_image_link = False  # static/phone.js enlarges a figure in place
html_math_renderer = "tex"  # static/formulas.js takes it from there


def inline_math(writer: Any, node: Any) -> None:
    writer.body.append(rf'<span class="math">\({escape(node.astext())}\)</span>')
    raise SkipNode


def block_math(writer: Any, node: Any) -> None:
    """Formulas that stand side by side are drawn apart, so that on a phone they can stack."""
    latex = node.astext()
    parts = [latex] if r"\begin" in latex else re.split(r"\\qquad\b", latex)
    spans = [rf'<span class="math">\(\displaystyle {escape(part)}\)</span>' for part in parts]
    writer.body.append(f'<div class="formula">{"".join(spans)}</div>')
    raise SkipNode


def mend_labels(app: Any, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """For screen readers: the menu's headings get a level, and a fold is called what it says."""
    menu = context.get("furo_navigation_tree", "")
    context["furo_navigation_tree"] = menu.replace('"heading"', '"heading" aria-level="2"')
    context["body"] = context.get("body", "").replace(' aria-label="Toggle hidden content"', "")


def setup(app: Any) -> None:
    app.connect("html-page-context", mend_labels, priority=900)  # after the theme's own
    app.add_html_math_renderer("tex", (inline_math, None), (block_math, None))
