"""A feedback page for each student, and one about the class. All that students wrote is escaped."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import quote

from gtutor.classroom.authoring.master import Master, count_points
from gtutor.classroom.intake.roster import file_name
from gtutor.classroom.reporting.gradebook import Outputs, Row, number
from gtutor.core.files import write_whole
from gtutor.messages import as_html, box, paragraph, preformatted

_STYLE = """:root{color-scheme:light dark}
body{font:16px/1.5 system-ui,sans-serif;max-width:64em;margin:2em auto;padding:0 1em}
table{border-collapse:collapse;display:block;overflow-x:auto}
td,th{border-bottom:1px solid #8885;padding:.3em .8em;text-align:left;vertical-align:top}
.answers{display:grid;grid-template-columns:repeat(auto-fill,minmax(18em,1fr));gap:1em}
.answers div{border:1px solid #8885;padding:.6em .9em}
.text{white-space:pre-wrap;overflow-wrap:anywhere}"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def write_pages(outputs: Outputs, master: Master, rows: list[Row]) -> None:
    outputs.feedback.mkdir(exist_ok=True)
    taken: Counter[str] = Counter()
    links = []
    stale = set(outputs.feedback.glob("*.html"))
    for row in rows:  # a student's counting file comes first, and so gets the plain name
        name = file_name(row.student or "unnamed")
        taken[name.casefold()] += 1
        if taken[name.casefold()] > 1:
            name += f"%{taken[name.casefold()]}"
        write_whole(outputs.feedback / f"{name}.html", _feedback(master, row))
        stale.discard(outputs.feedback / f"{name}.html")
        address = quote(f"{outputs.feedback.name}/{name}.html")
        links.append(f'<a href="{address}">{escape(row.student)}</a>')
    for path in stale:  # ours, under a name that no row has any more
        if path.stem.casefold() not in taken and _POLICY.encode() in path.read_bytes():
            path.unlink()
    write_whole(outputs.report, _report(master, rows, links, outputs.marks.name))


def _page(title: str, parts: Iterable[str]) -> bytes:
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        f"<style>{_STYLE}</style><h1>{escape(title)}</h1>\n" + "\n".join(parts) + "\n</html>\n"
    ).encode(errors="replace")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are HTML already."""
    lines = ["".join(f"<td>{cell}</td>" for cell in row) for row in rows]
    head = "".join(f"<th>{cell}</th>" for cell in header)
    return "<table>" + "\n".join(f"<tr>{line}</tr>" for line in [head, *lines]) + "</table>"


def _feedback(master: Master, row: Row) -> bytes:
    total = f"{number(row.total(master))} of {count_points(sum(master.points.values()))}"
    parts = [f"<p><b>{total}</b>{' for ' if row.file else ''}{escape(row.file)}</p>"]
    if waiting := sum(most for name, most in master.points.items() if row.points(name) is None):
        parts.append(paragraph(f"Not marked yet: {count_points(waiting)} for written answers."))
    if row.status == "superseded":
        parts.append(box("warning", "Another of your files counts in place of this one"))
    if row.marks.adjustment:
        parts.append(paragraph(f"That includes an adjustment of {row.marks.adjustment:+g}."))
    if row.marks.comment:
        parts.append(box("neutral", "From your instructor", paragraph(row.marks.comment)))
    if notes := row.record["notes"]:
        parts.append(box("warning", "About your file", "".join(map(paragraph, notes))))
    for name, most in master.points.items():
        tests = [test for test in row.record["tests"] if test["problem"] == name]
        points = row.points(name)
        standing = "not marked yet" if points is None else f"{number(points)} of {most:g}"
        by_hand = " (set by your instructor)" if tests and name in row.marks.points else ""
        parts.append(f"<h2>{name}: {standing}{by_hand}</h2>")
        if text := row.record["written"].get(name):
            parts.append(f'<p class="text">{escape(text)}</p>')
        for test in tests:
            body = paragraph(test["message"]) if test["message"] else ""
            body += preformatted(test["case"]) if test["case"] else ""
            title = f"{test['title']}: {test['points']:g} of {test['of']:g}"
            parts.append(box("good" if test["points"] else "bad", title, body))
    return _page(f"{master.name}: feedback for {row.student}", parts)


def _report(master: Master, rows: list[Row], links: list[str], marks: str) -> bytes:
    counted = [
        (r, a)
        for r, a in zip(rows, links, strict=True)
        if r.record["tests"] and r.status != "superseded"
    ]
    statuses = Counter(row.status for row in rows)
    parts = [paragraph(", ".join(f"{count} {status}" for status, count in statuses.items()))]

    odd = [
        (
            link,
            row.status,
            as_html(" ".join([*(f"{f}." for f in row.flags), *row.record["notes"][:2]])),
        )
        for row, link in zip(rows, links, strict=True)
        if row.flags or row.status != "ok"
    ]
    if odd:
        parts += ["<h2>To look at</h2>", _table(["student", "status", "why"], odd)]

    means = []
    for name, most in master.points.items():
        points = [p for row, _ in counted if (p := row.points(name)) is not None]
        mean = f"{sum(points) / len(points):.1f}" if points else ""
        means.append((name, mean, f"{most:g}", f"{points.count(most)} of {len(points)}"))
    parts += ["<h2>Problems</h2>", _table(["problem", "mean", "out of", "full marks"], means)]

    made: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row, link in counted:
        for test in row.record["tests"]:
            if not test["points"] and test["message"] != "Not attempted.":
                made[test["problem"], test["message"]][link] = None
    common = [
        (str(len(who)), name, as_html(message), ", ".join(who))
        for (name, message), who in sorted(made.items(), key=lambda item: -len(item[1]))[:25]
    ]
    parts += ["<h2>The most common mistakes</h2>"]
    parts += [_table(["students", "problem", "what they were told", "who"], common)]

    for name, question in master.written.items():
        parts += [f"<h2>Written answers: {name}, {count_points(question.points)}</h2>"]
        parts += [box("neutral", "Rubric", "".join(map(paragraph, question.rubric)))]
        parts += [paragraph(f"Enter the marks in `{marks}`, and run `gtutor grade` again.")]
        cards = [
            f"<div><b>{link}</b> · {number(row.points(name)) or 'not marked yet'}"
            f'<p class="text">{escape(text)}</p></div>'
            for row, link in counted
            if (text := row.record["written"].get(name))
        ]
        if silent := [link for row, link in counted if not row.record["written"].get(name)]:
            parts += [f"<p>No answer was found from: {', '.join(silent)}</p>"]
        parts += [f'<section class="answers">{"".join(cards)}</section>']

    totals = [
        (link, number(r.total(master)), r.status) for r, link in zip(rows, links, strict=True)
    ]
    parts += ["<h2>Everyone</h2>", _table(["student", "total", "status"], totals)]
    return _page(f"{master.name}: the class", parts)
