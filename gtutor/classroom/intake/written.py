"""Find a student's written answers, wherever they have typed them."""

import re
from dataclasses import dataclass, field

from gtutor.classroom.authoring.master import ANSWER_MARK, PLACEHOLDER, Master
from gtutor.classroom.intake.paper import Cell, Paper
from gtutor.classroom.pictures import Attachments

FEWEST_WORDS = 3  # of text elsewhere, for it to be shown in place of a missing answer


@dataclass
class Answer:
    """If it is empty it earns 0. Otherwise it waits for a mark."""

    parts: list[str] = field(default_factory=list)  # in Markdown
    attachments: Attachments = field(default_factory=dict)
    remark: str = ""  # for the instructor

    def __bool__(self) -> bool:
        return bool(self.parts or self.remark)

    def add(self, text: str, cell: Cell) -> None:
        """Two cells may each have an `image.png`, so names get the number of their part."""
        if not text.strip():
            return
        prefix = f"{len(self.parts)}-"
        text = text.strip().replace("attachment:", f"attachment:{prefix}")
        self.attachments |= {prefix + name: each for name, each in cell.attachments.items()}
        for number, output in enumerate(cell.outputs):
            if "image/png" in output:
                self.attachments[f"{prefix}{number}"] = {"image/png": output["image/png"]}
                text += f"\n\n![a saved figure](attachment:{prefix}{number})"
        self.parts.append(text)


def written_answers(master: Master, paper: Paper) -> dict[str, Answer]:
    """The student's own text, from each question up to the next text that they were given."""
    if paper.is_script:
        return {name: _in_script(paper, name) for name in master.written}
    given = [source for kind, source in master.cells if kind == "markdown"]
    headers = {}  # the first line of each answer's cell
    openers = {}  # the question above that cell
    for (_, above), (_, source) in zip(master.cells, master.cells[1:], strict=False):
        for name in master.written:
            if source.startswith(ANSWER_MARK.format(name)):
                headers[name] = source.splitlines()[0]
                openers[above] = name
    answers = {name: Answer() for name in master.written}
    elsewhere = Answer(remark="The answer's cell is empty or gone. This stands elsewhere.")
    current = None
    takes_code = False  # only code right under a question is part of its answer
    for cell in paper.cells:
        text = cell.source
        if marked := [name for name in answers if ANSWER_MARK.format(name) in text]:
            current, takes_code = marked[0], True
            for ours in (headers.get(current, ""), ANSWER_MARK.format(current), PLACEHOLDER):
                text = text.replace(ours, "")
        elif text.startswith("## How to submit"):
            takes_code = False
            continue
        elif cell.kind == "code":
            if takes_code and _is_given_code(master, text):
                text, takes_code = _own_comments(master, text), False
            else:
                text = _prose_in(text) or (_fenced(text) if takes_code and text.strip() else "")
        if original := _original_of(text, given) if cell.kind != "code" else None:
            text = _without(text, original)
            if not marked:
                current = openers.get(original)
                takes_code = current is not None
        if current:
            answers[current].add(text, cell)
        elif cell.kind != "code" and (len(text.split()) >= FEWEST_WORDS or "![" in text):
            elsewhere.add(text, cell)
    return {
        name: answer or (elsewhere if elsewhere.parts else answer)
        for name, answer in answers.items()
    }


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _original_of(text: str, given: list[str]) -> str | None:
    """The given cell that this one is, perhaps with something typed into it."""
    plain = text.replace("attachment:", "")

    def shared(original: str) -> float:
        lines = _lines(original.replace("attachment:", ""))
        kept = sum(len(line) for line in lines if line in plain)
        return kept if 2 * kept > sum(map(len, lines)) else 0

    best = max(given, key=shared, default="")
    return best if shared(best) else None


def _without(text: str, original: str) -> str:
    for line in _lines(original):
        with_attachments = re.escape(line).replace(r"\]\(", r"\]\((?:attachment:)?")
        text = re.sub(with_attachments.replace('src="', 'src="(?:attachment:)?'), "", text, count=1)
    return text


def _is_given_code(master: Master, source: str) -> bool:
    names = "|".join(master.items)
    answers = re.search(rf"^(assignment\.|(def |class )?({names})\b *[=(])", source, re.M)
    return bool(answers) or ("code", source) in master.cells


def _own_comments(master: Master, source: str) -> str:
    given = {line for _, cell in master.cells for line in _lines(cell)}
    comments = [line for line in _lines(source) if line.startswith("#") and line not in given]
    return "" if source.startswith("# @title") else "\n".join(c.lstrip("# ") for c in comments)


def _prose_in(source: str) -> str:
    """The text of a code cell that holds only comments, or only a string."""
    if all(line.startswith("#") for line in _lines(source)):
        return "\n".join(line.lstrip("# ") for line in _lines(source))
    quoted = re.fullmatch(r"(?s)\s*r?(\"{3}|'{3})(.*)\1\s*", source)
    return quoted[2] if quoted else ""


def _fenced(source: str) -> str:
    return f"~~~~~~\n{source}\n~~~~~~"


def _in_script(paper: Paper, name: str) -> Answer:
    text = "\n\n".join(cell.source for cell in paper.cells)
    _, found, rest = text.partition(ANSWER_MARK.format(name))
    if not found:
        return Answer(remark="This was handed in as a script, which has no cell for the answer.")
    rest = re.split(r"\*\*Your answer \(|^assignment\.|^#? ?## ", rest, maxsplit=1, flags=re.M)[0]
    lines = [line.removeprefix("#").strip() for line in rest.splitlines()]
    return Answer(["\n".join(lines)], remark="This is taken from a script.")
