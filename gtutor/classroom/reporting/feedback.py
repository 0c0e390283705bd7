"""A page for each student. All that they wrote is escaped."""

from collections import Counter
from html import escape
from pathlib import Path

from gtutor.classroom.authoring.master import Master, count_points
from gtutor.classroom.names import file_name
from gtutor.classroom.reporting.earlier import KEPT
from gtutor.classroom.reporting.gradebook import Row, number
from gtutor.classroom.reporting.page import POLICY, page
from gtutor.classroom.reporting.rendering import rendered
from gtutor.core.files import write_whole
from gtutor.core.messages import box, paragraph, preformatted


def write_feedback(folder: Path, master: Master, rows: list[Row]) -> list[Path]:
    """Returns each row's page."""
    folder.mkdir(exist_ok=True)
    taken: Counter[str] = Counter()
    paths = []
    for row in rows:  # a student's counting file comes first, and so gets the plain name
        name = file_name(row.student or "unnamed")
        taken[name.casefold()] += 1
        if taken[name.casefold()] > 1:
            name += f"%{taken[name.casefold()]}"
        paths.append(path := folder / f"{name}.html")
        if KEPT not in row.flags or not path.exists():
            write_whole(path, _feedback(master, row))
    names = {path.name.casefold() for path in paths}
    for path in folder.glob("*.html"):  # ours, under a name that no row has any more
        if path.name.casefold() not in names and POLICY.encode() in path.read_bytes():
            path.unlink()
    return paths


def _feedback(master: Master, row: Row) -> bytes:
    total = f"{number(row.total(master))} of {count_points(sum(master.points.values()))}"
    parts = [f"<p><b>{total}</b>{' for ' if row.file else ''}{escape(row.file)}</p>"]
    if waiting := sum(most for name, most in master.points.items() if row.points(name) is None):
        parts.append(paragraph(f"Not marked yet: {count_points(waiting)} for written answers."))
    if row.status == "superseded":
        parts.append(box("warning", "Another of your files counts in place of this one"))
    if row.marks.adjustment:
        parts.append(paragraph(f"That includes an adjustment of {row.marks.adjustment:+g}."))
    parts.append(_comment(row.marks.comment))
    if notes := row.record.notes:
        parts.append(box("warning", "About your file", "".join(map(paragraph, notes))))
    for name, most in master.points.items():
        tests = [test for test in row.record.tests if test.problem == name]
        points = row.points(name)
        standing = "not marked yet" if points is None else f"{number(points)} of {most:g}"
        by_hand = " (set by your instructor)" if tests and name in row.marks.points else ""
        parts.append(f"<h2>{name}: {standing}{by_hand}</h2>")
        if remark := row.record.remarks.get(name):
            parts.append(paragraph(remark))
        if answer := row.answers.get(name):
            parts.append(f'<div class="text">{rendered(answer, row.beside)}</div>')
        parts.append(_comment(row.marks.comments.get(name, "")))
        for test in tests:
            body = paragraph(test.told) if test.told else ""
            body += preformatted(test.case) if test.case else ""
            earned = f"{test.points:g} of {test.of:g}"
            if not test.of:
                earned = f"{'passed' if test.passed else 'not passed'}, for no points"
            parts.append(box("good" if test.passed else "bad", f"{test.title}: {earned}", body))
    return page(f"{master.name}: feedback for {row.student}", parts)


def _comment(text: str) -> str:
    body = f'<div class="comment">{paragraph(text)}</div>'
    return box("neutral", "From your instructor", body) if text else ""
