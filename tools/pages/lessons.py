"""A lesson's notebook as an article."""

import ast
import re

import nbformat
from nbformat import NotebookNode

from gtutor.exercises.lookup import find_exercise
from gtutor.widgets.static import as_static_html, explorable_of, page_furniture
from tools.pages.downloads import ZIP
from tools.set_address import TITLE, colab_link, setting

DRAWING = "the code that draws this"
READING_COPY = (
    "This is the reading copy. Its explorables and quizzes work, but its code does not run here: "
    "the outputs and times are from our computer. To run it and have your answers checked, "
    "download the course, unzip it, and run <code>python start.py</code> in its folder."
)
NOT_HERE = (
    "*This page cannot check an answer. Work it out on paper, or "
    "[run the lesson](../docs/installing.md) and write it in the cell above.*\n"
)


def folded(summary: str, text: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{text}\n\n</details>\n"


def ways_to_take(name: str) -> str:
    """What this page is; the course, the notebook, Colab if there is an address, and the slides."""
    links = [f'<a href="../take/{ZIP}" download>Download the course</a>']
    links.append(f'<a href="../take/{name}" download>Only this notebook</a>')
    if colab := colab_link(name, *setting()):
        links.append(f'<a href="{colab}">Open it in Colab</a>')
    links.append('<a href="../docs/installing.html">How to run it</a>')
    links.append(f'<a href="../slides/{name.removesuffix(".ipynb")}.html">Slides</a>')
    return f'<p class="reading-copy">{READING_COPY}</p><p class="ways">{" ".join(links)}</p>'


def for_reading(notebook: NotebookNode, name: str) -> NotebookNode:
    """A lesson without what only works in a kernel, and with its hints and solutions folded."""
    cells = []
    for place, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            cells.append(cell)
        elif TITLE in cell.source:
            cells.append(raw_html(ways_to_take(name)))
        elif found := re.search(r'^check\("([^"]+)".*', cell.source, re.M):
            exercise = find_exercise(found[1])
            if not exercise.given_wrong:  # the check would only say that nothing has been tried
                cell.outputs = []
            helps = [folded(f"Hint {i}", hint) for i, hint in enumerate(exercise.hints, 1)]
            helps.append(folded("Solution", f"```python\n{exercise.solution_code()}\n```"))
            cells += [cell, nbformat.v4.new_markdown_cell("\n".join([NOT_HERE, *helps]))]
        elif not cell.source.startswith("tally("):
            later = [c.source for c in notebook.cells[place + 1 :] if c.cell_type == "code"]
            if what := what_to_fold(cell.source, later):
                cells += with_live_widgets(hidden(cell, what))
            else:
                cells += [part for own in drawing_apart(cell) for part in with_live_widgets(own)]
    notebook.cells = [*cells, raw_html(page_furniture())]
    return notebook


def hidden(cell: NotebookNode, what: str) -> NotebookNode:
    """The cell with its code folded, and its outputs in view."""
    cell.metadata["tags"] = ["hide-input"]
    cell.metadata["mystnb"] = {
        "code_prompt_show": f"Show {what}",
        "code_prompt_hide": f"Hide {what}",
    }
    return cell


def ends_by_drawing(body: list[ast.stmt]) -> bool:
    return bool(body) and ast.unparse(body[-1]).startswith(("figure(", "widget("))


def drawing_apart(cell: NotebookNode) -> list[NotebookNode]:
    """If a cell computes something and then draws it, the drawing becomes a folded cell."""
    body = ast.parse(cell.source).body
    if not ends_by_drawing(body):
        return [cell]
    first = len(body) - 1
    while first and re.match(r"(title|axes) = ", ast.unparse(body[first - 1])):
        first -= 1
    lines, cut = cell.source.splitlines(), body[first].lineno - 1
    idea = nbformat.v4.new_code_cell("\n".join(lines[:cut]).rstrip(), outputs=cell.outputs[:-1])
    drawing = nbformat.v4.new_code_cell("\n".join(lines[cut:]), outputs=cell.outputs[-1:])
    return [idea, hidden(drawing, DRAWING)] if cut else [hidden(cell, DRAWING)]


def what_to_fold(source: str, later: list[str]) -> str | None:
    """Words for a cell that only imports, or only draws. `later` is the code that follows it."""
    body = ast.parse(source).body
    imports = [line for line in body if isinstance(line, ast.Import | ast.ImportFrom)]
    chores = r"torch\.(manual_seed|set_)|figure\("
    settings = [line for line in body if re.match(chores, ast.unparse(line))]
    if imports and len(imports) + len(settings) == len(body):
        return "the imports"
    if not ends_by_drawing(body):
        return None
    plain = all(isinstance(line, ast.Assign | ast.AugAssign | ast.Assert) for line in body[:-1])
    checks_an_idea = "assert_close(" in source
    if plain and not checks_an_idea and not any(is_read(n, later) for n in assigned(body)):
        return DRAWING
    return None


def assigned(body: list[ast.stmt]) -> set[str]:
    targets = [target for line in body if isinstance(line, ast.Assign) for target in line.targets]
    return {node.id for each in targets for node in ast.walk(each) if isinstance(node, ast.Name)}


def is_read(name: str, later: list[str]) -> bool:
    """Whether the first later cell that has this name reads it, and does not set it anew."""
    for source in later:
        if not re.search(rf"\b{name}\b", source):
            continue
        nodes = list(ast.walk(ast.parse(source)))
        if any(isinstance(node, ast.arg) and node.arg == name for node in nodes):
            continue
        uses = [node.ctx for node in nodes if isinstance(node, ast.Name) and node.id == name]
        if uses:
            return not any(isinstance(use, ast.Store) for use in uses)
    return False


def with_live_widgets(cell: NotebookNode) -> list[NotebookNode]:
    """The cell, and after it each of its widgets in place of that one's still picture."""
    live, others = [], []
    for output in cell.outputs:
        if explorable := explorable_of(output):
            live.append(raw_html(as_static_html(*explorable)))
            continue
        others.append(output)
        if picture := output.get("metadata", {}).get("image/png"):
            options = {"alt": picture["alt"], "width": f"{picture['width']}px"}
            cell.metadata.setdefault("mystnb", {})["image"] = options
    cell.outputs = others
    return live if cell.source.startswith("quiz(") else [cell, *live]


def raw_html(html: str) -> NotebookNode:
    return nbformat.v4.new_raw_cell(html, metadata={"format": "text/html"})
