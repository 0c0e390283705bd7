"""Cut a lesson into slides, one idea to each. The prose becomes the speaker's notes."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from textwrap import dedent
from typing import Literal

from nbformat import NotebookNode

from gtutor.widgets.static import explorable_of

Kind = Literal["title", "section", "statement", "text", "code", "picture", "live"]

MOST_ROWS = 6  # of a table or a list, on one slide
MOST_CHARACTERS = 520  # of a list, on one slide
MOST_LINES = 16  # of code
LONGEST_LEAD = 240  # characters
_FORMULA = re.compile(r"(?s)\$\$.+?\$\$")
_FOR_SLIDE = re.compile(r"(?s)<!-- *slide:(.*?)-->")
_WHICH_CODE = re.compile(r"<!-- *slide code: *(\S+) *-->")
_SENTENCE_END = re.compile(r"(?:(?<=[.?!])|(?<=[.?!]\*\*)) (?=[A-Z*$`])")
_ITEM = re.compile(r"^(?=- |\d+\. )", re.M)


@dataclass
class Slide:
    kind: Kind
    heading: str  # of the section that it is in
    text: str = ""  # Markdown
    output: NotebookNode | None = None  # the picture, or the explorable
    notes: list[str] = field(default_factory=list)


def outline(cells: list[NotebookNode]) -> list[Slide]:
    cutter = _Cutter()
    for cell in cells:
        if cell.cell_type == "markdown":
            cutter.read_prose(cell.source)
        elif cell.cell_type == "code" and not cell.source.startswith(("# @title", "tally(")):
            cutter.read_code(cell)
    cutter.show_given()
    cutter.explain_last_slide()
    return cutter.slides


class _Cutter:
    def __init__(self) -> None:
        self.slides: list[Slide] = []
        self.heading = ""
        self.waiting: list[str] = []  # prose that has no slide yet
        self.before = ""  # the paragraph that came last, if nothing has come since
        self.given: str | None = None  # what the source says should be on the next slide
        self.named = ""  # and which function of the next cell, or "none"

    def add(self, kind: Kind, text: str = "", output: NotebookNode | None = None) -> None:
        self.slides.append(Slide(kind, self.heading, text, output, self.waiting))
        self.waiting = []

    def take_given(self, otherwise: str) -> str:
        given, self.given = self.given, None
        return otherwise if given is None else given

    def show_given(self) -> None:
        """Text for a slide that no formula, list, code or explorable follows gets its own."""
        text = self.take_given("")
        if (
            text
            and self.slides
            and self.slides[-1].kind in ("title", "section")
            and not self.slides[-1].text
        ):
            self.slides[-1].text = text
        elif text:
            self.add("text" if "\n" in text or len(text) > LONGEST_LEAD else "statement", text)

    def explain_last_slide(self) -> None:
        if self.slides:
            self.slides[-1].notes += self.waiting
            self.waiting = []

    def read_prose(self, source: str) -> None:
        # An answer that the lesson folds away is for the speaker alone.
        folded = r"(?s)<details>.*?</summary>(.*?)</details>"
        self.waiting += [answer.strip() for answer in re.findall(folded, source)]
        self.explain_last_slide()
        for place, block in enumerate(_blocks(re.sub(folded, "", source))):
            if found := _FOR_SLIDE.fullmatch(block):
                self.show_given()
                self.given = found[1].strip()
            elif found := _WHICH_CODE.fullmatch(block):
                self.named = found[1]
            elif found := re.match(r"(#+) (.*)", block):
                self.show_given()
                self.explain_last_slide()
                self.heading = found[2]
                self.add("title" if found[1] == "#" else "section")
                self.before = ""
            elif block.startswith(("|", "- ", "1. ", "```")) or _FORMULA.fullmatch(block):
                lead = self.take_given(_lead(self.before))
                for part in _parts(block):
                    self.add("text", f"{lead}\n\n{part}")
                self.before = ""
            else:
                self.show_given()
                self.read_paragraph(" ".join(block.split()), follows_a_cell=place == 0)

    def read_paragraph(self, text: str, *, follows_a_cell: bool) -> None:
        self.waiting.append(text)
        self.before = text
        claims = _bold_sentences(text)
        last = self.slides[-1] if self.slides else Slide("title", "", "no title")
        if last.kind == "title":
            last.text = last.text or (claims or _sentences(text))[0]
            self.explain_last_slide()
            return
        if last.kind == "section" and len(self.waiting) == 1 and not follows_a_cell:
            opening = _sentences(text)[0]
            if not last.text and opening.endswith((".", "?")) and not claims:
                last.text = opening
        elif follows_a_cell or last.kind == "text":
            self.explain_last_slide()  # it says what to notice, or what the symbols mean
        if text.startswith("**Sources"):
            self.add("text", text)
        elif not text.startswith("**Exercise"):
            for claim in claims:
                self.add("statement", claim)

    def read_code(self, cell: NotebookNode) -> None:
        before, self.before = self.before, ""
        named, self.named = self.named, ""
        if re.search(r"^check\(", cell.source, re.M):  # an exercise is for afterwards
            self.waiting = [text for text in self.waiting if not text.startswith("**Exercise")]
            return
        lead = ""
        if code := _named_in(cell, named) if named else _idea_in(cell):
            lead = self.take_given("" if _question(before) else _lead(before))
            self.add("code", f"{lead}\n\n```python\n{code}\n```")
        for output in cell.outputs:
            if explorable_of(output):
                self.add("live", self.take_given(self.take_task(before)), output)
            elif "image/png" in output.get("data", {}):
                if question := self.take_given("" if "?" in lead else _question(before)):
                    self.add("statement", question)  # the room guesses first
                self.add("picture", output=output)
            before = ""

    def take_task(self, before: str) -> str:
        """What the lesson asks of an explorable's reader goes on its slide, and not before it."""
        tasks = _bold_sentences(before)
        while self.slides and self.slides[-1].kind == "statement" and self.slides[-1].text in tasks:
            self.waiting = self.slides.pop().notes + self.waiting
        return " ".join(tasks)


def _blocks(source: str) -> Iterator[str]:
    """Paragraphs, headings, lists, tables, and formulas and code that stand on their own."""
    for place, part in enumerate(
        re.split(r"(?s)(<!-- *slide(?: code)?:.*?-->|```.*?```|\$\$.+?\$\$)", source)
    ):
        blocks = [part] if place % 2 else re.split(r"\n\s*\n", part)
        yield from filter(None, map(str.strip, blocks))


def _sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def _bold_sentences(text: str) -> list[str]:
    """The lessons put in bold what must be remembered, or done. A label is shorter than those."""
    bold = re.findall(r"\*\*(.+?)\*\*", text)
    return [x for x in bold if x[0].isupper() and x[-1] in ".?!" and len(x.split()) > 4]


def _lead(paragraph: str) -> str:
    """The end of a paragraph, which leads up to what follows it."""
    lead = ""
    for sentence in reversed(_sentences(paragraph)):
        if len(lead) + len(sentence) > LONGEST_LEAD:
            break
        lead = f"{sentence} {lead}"
    return lead.strip()


def _question(paragraph: str) -> str:
    """The question that a paragraph ends on, with what leads up to it. "Guess!" may follow it."""
    asked, mark, rest = paragraph.replace("**", "").rpartition("?")
    return _lead(asked + mark) if len(rest) < 40 else ""


def _parts(block: str) -> list[str]:
    """A long table or list, in parts of about equal length."""
    if block.startswith("|"):
        lines = block.splitlines(keepends=True)
        head, rows = "".join(lines[:2]), lines[2:]
    elif _ITEM.match(block):
        head, rows = "", _ITEM.split(block)[1:]
    else:
        return [block]
    count = math.ceil(len(rows) / MOST_ROWS)
    if not head:
        count = min(len(rows), max(count, math.ceil(len(block) / MOST_CHARACTERS)))
    cuts = [len(rows) * i // count for i in range(count + 1)] if rows else [0, 0]
    return [head + "".join(rows[a:b]) for a, b in pairwise(cuts)]


def _named_in(cell: NotebookNode, name: str) -> str:
    """The function, method or class of that name."""
    if name == "none":
        return ""
    code = re.sub(r"(?m)^[%!].*", "", cell.source)  # without the lines of IPython's own
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            return dedent("\n".join(cell.source.splitlines()[node.lineno - 1 : node.end_lineno]))
    raise ValueError(
        f"The cell after <!-- slide code: {name} --> defines no {name}. "
        'Name one of its functions or classes, or write "none".'
    )


def _idea_in(cell: NotebookNode) -> str:
    """The code in which a cell builds an idea, if it does and that is short.

    That is its first function, or else what it computes before it checks that against gtutor.
    """
    try:
        body = ast.parse(cell.source).body
    except SyntaxError:  # as with a line of IPython's own
        return ""
    lines = cell.source.splitlines()
    checks = [line for line in body if ast.unparse(line).startswith("assert_close(")]
    defined = [line for line in body if isinstance(line, ast.FunctionDef | ast.ClassDef)]
    draws = any("image/png" in output.get("data", {}) for output in cell.outputs)
    if defined and (checks or not draws or ast.get_docstring(defined[0])):
        lines = lines[defined[0].lineno - 1 : defined[0].end_lineno]
    else:
        lines = lines[: checks[0].lineno - 1] if checks else []
    code = "\n".join(lines).strip()
    shortest = 2 if defined else 3
    return code if shortest <= len(code.splitlines()) <= MOST_LINES else ""
