"""The page about the class: what to look at, and the written answers to mark."""

import json
from collections import Counter, defaultdict
from html import escape
from pathlib import Path
from urllib.parse import quote

from gtutor.classroom.authoring.master import Master, count_points
from gtutor.classroom.intake.owners import UNPLACED
from gtutor.classroom.intake.written import Answer
from gtutor.classroom.reporting.gradebook import Row, number
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, comment_on
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.reporting.page import page, table
from gtutor.classroom.reporting.rendering import as_markdown, rendered
from gtutor.core.messages import as_html, box, paragraph

Linked = list[tuple[Row, str]]  # each row with a link to its feedback


def report(
    outputs: Outputs,
    master: Master,
    rows: list[Row],
    feedback: list[Path],
    left_out: list[str],
    history: History,
) -> bytes:
    linked = [
        (row, f'<a href="{quote("/".join(path.parts[-2:]))}">{escape(row.student)}</a>')
        for row, path in zip(rows, feedback, strict=True)
    ]
    handed_in = [(row, link) for row, link in linked if row.status not in ("superseded", "missing")]
    statuses = Counter(row.status for row in rows)
    parts = [paragraph(", ".join(f"{count} {status}" for status, count in statuses.items()))]
    parts += _to_look_at(linked, left_out, history)
    parts += _problems(master, [(row, link) for row, link in handed_in if row.record.tests])
    for name in master.written:
        parts += _question(master, name, handed_in, history)
    totals = [
        (f"{link} {escape(row.name)}", number(row.total(master)), row.status)
        for row, link in linked
    ]
    parts += ["<h2>Everyone</h2>", table(["student", "total", "status"], totals)]
    if not master.written and not any(row.has_old_marks for row in rows):
        return page(f"{master.name}: the class", parts)
    parts.append(
        f'<footer data-assignment="{master.name}" data-file="{escape(outputs.marks.stem)}.json">'
        f'<button type="button">Save the marks</button> <span role="status">This page needs '
        f"JavaScript for marking. You can also edit {escape(outputs.marks.name)}.</span></footer>"
    )
    script = Path(__file__).with_name("marking.js").read_text("utf-8")
    return page(f"{master.name}: the class", parts, script)


def _to_look_at(linked: Linked, left_out: list[str], history: History) -> list[str]:
    parts = []
    nobodys = [(escape(row.file), link) for row, link in linked if UNPLACED in row.flags]
    nobodys += [(escape(name), "left out") for name in left_out]
    if nobodys:
        advice = "To place a notebook, save it as `ID.ipynb` and grade that file."
        parts += ["<h2>Credited to nobody</h2>", paragraph(advice), table(["file", "row"], nobodys)]
    odd = []
    for row, link in linked:
        why = as_html(" ".join([*(f"{flag}." for flag in row.flags), *row.record.notes[:2]]))
        if row.has_old_marks:
            about = f'{_field(row, CHECKED, history)} value="{history.version(row.student)}"'
            why += f'<br><label><input type="checkbox" {about}> Keep these marks</label>'
        if row.status != "superseded" and (row.flags or row.status != "ok"):
            odd.append((f"{link} {escape(row.name)}", row.status, why))
    if odd:
        parts += ["<h2>To look at</h2>", table(["student", "status", "why"], odd)]
    return parts


def _problems(master: Master, graded: Linked) -> list[str]:
    means = []
    for name, most in master.points.items():
        points = [p for row, _ in graded if (p := row.points(name)) is not None]
        mean = f"{sum(points) / len(points):.1f}" if points else ""
        means.append((name, mean, f"{most:g}", f"{points.count(most)} of {len(points)}"))
    parts = ["<h2>Problems</h2>", table(["problem", "mean", "out of", "full marks"], means)]

    made: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row, link in graded:
        for test in row.record.tests:
            if not test.passed and test.message:
                made[test.problem, test.message][link] = None
    common = [
        (str(len(who)), name, as_html(message), ", ".join(who))
        for (name, message), who in sorted(made.items(), key=lambda item: -len(item[1]))[:25]
    ]
    if common:
        parts += ["<h2>The most common mistakes</h2>"]
        parts += [table(["students", "problem", "what they were told", "who"], common)]
    return parts


def _question(master: Master, name: str, handed_in: Linked, history: History) -> list[str]:
    question = master.written[name]
    rubric = f'<div class="text">{"".join(map(as_markdown, question.rubric))}</div>'
    cards = []
    for row, link in sorted(handed_in, key=lambda each: not each[0].answers.get(name)):
        answer = row.answers.get(name) or Answer()
        remark = answer.remark if answer else "No answer was found. With no mark, it earns 0."
        if row.has_old_marks:
            remark += " This work came after your marks."
        who = escape(row.student)
        points = number(row.marks.points.get(name))
        cards.append(
            f"<article><b>{link}</b> <i>{escape(remark)}</i>"
            f'<div class="text">{rendered(answer, row.beside)}</div><div class="fields">'
            f'<label><input type="text" inputmode="decimal" aria-label="points of {who}" '
            f'{_field(row, name, history)} data-most="{question.points:g}" value="{points}"> '
            f"of {question.points:g}</label>"
            '<textarea rows="1" placeholder="A comment for the student" '
            f'aria-label="comment for {who}" '
            f"{_field(row, comment_on(name), history)}>"
            f"{escape(row.marks.comments.get(name, ''))}</textarea></div></article>"
        )
    return [
        f"<h2>Written answers: {name}, {count_points(question.points)}</h2>",
        f'<section class="question"><aside>{box("neutral", "Rubric", rubric)}</aside>',
        f"<div>{''.join(cards)}</div></section>",
    ]


def _field(row: Row, column: str, history: History) -> str:
    """What marking.js needs to know of a field."""
    taken = json.dumps(history.from_pages.get(row.student, {}).get(column, {}))
    return (
        f'autocomplete="off" data-student="{escape(row.student)}" data-column="{column}" '
        f'data-version="{history.version(row.student)}" data-taken="{escape(taken)}"'
    )
