"""A student's Markdown as HTML, with its formulas and pictures. Their own HTML stays text."""

import functools
import html
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from gtutor.classroom.intake.files_in import File
from gtutor.classroom.intake.written import Answer
from gtutor.classroom.pictures import PICTURE, address_of, as_attachment

MAX_CHARACTERS = 50_000  # of an answer, apart from its pictures
_DATA = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,[A-Za-z0-9+/=\s]*")
# Those that shape a formula. None of them leads anywhere, or gives a colour or a place.
_ATTRIBUTES = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent"}
_ATTRIBUTES |= {"linethickness", "columnalign", "movablelimits", "notation", "width"}


def rendered(answer: Answer, beside: Mapping[str, File]) -> str:
    pictures: dict[str, str] = {}

    def set_aside(picture: re.Match[str]) -> str:
        address = address_of(picture)
        source = _as_data(address, answer, beside)
        if not _DATA.fullmatch(source):
            return f"`(a picture that is not in the submission: {address[:100].replace('`', '')})`"
        pictures[name := f"picture:{len(pictures)}"] = source
        return f"![]({name})"

    text = PICTURE.sub(set_aside, "\n\n".join(answer.parts))
    if len(text) > MAX_CHARACTERS:
        text = f"{text[:MAX_CHARACTERS]}\n\n(It goes on. See the notebook.)"
    return as_markdown(text, pictures)


def as_markdown(text: str, pictures: Mapping[str, str] | None = None) -> str:
    return str(_parser().render(text, {"pictures": pictures or {}}))


def _as_data(address: str, answer: Answer, beside: Mapping[str, File]) -> str:
    name = unquote(address).removeprefix("attachment:").removeprefix("./")
    bundle = answer.attachments.get(name, {})
    if not bundle and name in beside and beside[name].digest:
        bundle = as_attachment(name, beside[name].read())
    return next((f"data:{kind};base64,{content}" for kind, content in bundle.items()), address)


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.disable(["link", "autolink", "reference"]).use(amsmath_plugin)
    parser.use(dollarmath_plugin, allow_labels=False, double_inline=True)
    for kind in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(kind, _formula)
    parser.add_render_rule("image", _picture)
    return parser


def _picture(_: object, tokens: Sequence[Token], i: int, __: object, env: dict[str, Any]) -> str:
    address = str(tokens[i].attrGet("src"))
    source = env["pictures"].get(address)
    return f'<img alt="a picture in the answer" src="{source}">' if source else html.escape(address)


def _formula(_: object, tokens: Sequence[Token], i: int, *__: object) -> str:
    latex = tokens[i].content
    display = "inline" if tokens[i].type == "math_inline" else "block"
    try:
        known = re.sub(r"\\arg(?![a-z])", r"\\operatorname{arg}", latex)  # the converter lacks it
        mathml = _mathml(convert_to_element(known, display=display))
    except Exception:  # the converter raises many kinds, for what is no formula
        return f"<code>${html.escape(latex)}$</code>"
    return f'<span class="formula" title="{html.escape(latex)}">{mathml}</span>'


def _mathml(element: Element) -> str:
    """The converter's own writer lets the HTML in a `\\text{...}` through."""
    tag = element.tag if re.fullmatch("m[a-z]+", element.tag) else "mrow"
    kept = [f' {k}="{html.escape(v)}"' for k, v in element.attrib.items() if k in _ATTRIBUTES]
    text = html.escape(html.unescape(element.text or ""))
    return f"<{tag}{''.join(kept)}>{text}{''.join(map(_mathml, element))}</{tag}>"
