"""The glossary as data, for the site's search and for the meaning at a term's first use."""

import json
import re
from pathlib import Path
from typing import TypedDict

import nbformat
from docutils.nodes import make_id
from markdown_it import MarkdownIt


class Term(TypedDict):
    names: list[str]
    meaning: str  # HTML, with formulas between \( and \)
    lesson: int
    section: str  # the heading under which it is taught
    address: str  # of that section, from the site's root


def sections(notebook: Path) -> list[tuple[str, str]]:
    """Each heading, and the prose under it."""
    cells = nbformat.read(notebook, 4).cells
    prose = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    _, *parts = re.split(r"^##? (.*)$", prose, flags=re.M)
    return list(zip(parts[::2], (" ".join(text.split()) for text in parts[1::2]), strict=True))


def teaching_section(names: list[str], notebook: Path) -> str:
    """The section that has the term in bold, or else in its heading, or else most often."""
    term = rf"\b({'|'.join(map(re.escape, names))})"
    bold = rf"\*\*(\w+ )?{term}\w?( \w+)?\*\*"

    def fit(section: tuple[str, str]) -> tuple[bool, bool, int]:
        heading, text = section
        in_bold, in_heading = re.search(bold, text, re.I), re.search(term, heading, re.I)
        mentions = 0 if in_bold else len(re.findall(term, text, re.I))
        return bool(in_bold), bool(in_heading), mentions

    best = max((s for s in sections(notebook) if s[0] != "What to remember"), key=fit)
    if not any(fit(best)):
        raise ValueError(f"The glossary has {names[0]!r} in {notebook.name}, which never says it.")
    return best[0]


def terms(root: Path) -> list[Term]:
    glossary = (root / "docs" / "glossary.md").read_text(encoding="utf-8").partition("## Terms")[2]
    found: list[Term] = []
    for name, meaning, lesson in re.findall(r"^\| (.+?) \| (.+?) \| (\d+).*\|$", glossary, re.M):
        notebook = next((root / "notebooks").glob(f"{int(lesson):02}_*.ipynb"))
        names = name.split(", ")
        heading = teaching_section(names, notebook)
        meaning = re.sub(r"\$(.+?)\$", r"\\\\(\1\\\\)", meaning)
        found.append(
            {
                "names": names,
                "meaning": MarkdownIt().renderInline(meaning[0].upper() + meaning[1:] + "."),
                "lesson": int(lesson),
                "section": re.sub(r"^\d+(\.| ·) |`", "", heading),
                "address": f"notebooks/{notebook.stem}.html#{make_id(heading)}",
            }
        )
    return found


def linked_glossary(root: Path) -> str:
    """The glossary's page, with a link for each lesson's number in a last column."""

    def link(number: re.Match[str]) -> str:
        notebook = next((root / "notebooks").glob(f"{int(number[0]):02}_*.ipynb"))
        return f"[{number[0]}](../notebooks/{notebook.name})"

    page = (root / "docs" / "glossary.md").read_text(encoding="utf-8")
    return re.sub(r"(?m)\b\d+(?=(, \d+)* \|$)", link, page)


def terms_script(root: Path) -> str:
    """A page that is opened from a folder cannot fetch JSON, but it can load a script."""
    return f"window.GTUTOR_TERMS = {json.dumps(terms(root))};\n"
