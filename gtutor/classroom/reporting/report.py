"""The page about the class: what to look at, and the written answers to mark."""

from collections import defaultdict
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.intake.owners import UNPLACED
from gtutor.classroom.reporting.gradebook import Row, summary
from gtutor.classroom.reporting.history import History
from gtutor.classroom.reporting.marks import CHECKED, MarksFile, comment_on
from gtutor.classroom.reporting.page import TEMPLATES, page

MOST_MISTAKES = 25


def report(
    master: Master,
    rows: list[Row],
    groups: list[Row],
    feedback: list[Path],
    left_out: list[str],
    history: History,
    marks: MarksFile,
) -> bytes:
    addresses = {id(row): "/".join(p.parts[-2:]) for row, p in zip(rows, feedback, strict=True)}
    addresses |= {id(g): addresses[id(next(r for r in rows if r.group == g.group))] for g in groups}
    counting = [row for row in rows if row.status != "superseded"]
    handed_in = [row for row in counting if row.status != "missing"]
    graded = [row for row in handed_in if row.record.tests]
    needs_marks = master.written or any(row.has_old_marks for row in rows)
    return page(
        "report.html",
        (TEMPLATES / "marking.js").read_text("utf-8") if needs_marks else "",
        master=master,
        rows=rows,
        address_of=lambda row: addresses[id(row)],
        summary=summary(rows),
        unplaced=[row for row in rows if UNPLACED in row.flags],
        left_out=left_out,
        odd=[g for g in groups if g.flags] + [r for r in counting if r.flags or r.status != "ok"],
        earned={name: _points(graded, name) for name in master.points},
        mistakes=_mistakes(graded),
        cards={name: _cards(groups, handed_in, name) for name in master.written},
        unmarked=[row for row in counting if row.waiting(master)],
        history=history,
        checked=CHECKED,
        comment_on=comment_on,
        marks=marks,
    )


def _points(rows: list[Row], problem: str) -> list[float]:
    return [points for row in rows if (points := row.points(problem)) is not None]


def _cards(groups: list[Row], rows: list[Row], question: str) -> list[tuple[Row, list[Row]]]:
    """Each answer to mark, with the students who get that mark. The empty ones come last."""
    cards = [(group, [row for row in rows if row.group == group.group]) for group in groups]
    cards += [(row, [row]) for row in rows if not row.group]
    return sorted(cards, key=lambda card: not card[0].answers.get(question))


def _mistakes(rows: list[Row]) -> list[tuple[tuple[str, str], list[Row]]]:
    """Each problem and message, with those who were told it. The commonest come first."""
    told = defaultdict(list)
    for row in rows:
        failed = [(t.problem, t.message) for t in row.record.tests if not t.passed and t.message]
        for mistake in dict.fromkeys(failed):
            told[mistake].append(row)
    return sorted(told.items(), key=lambda item: -len(item[1]))[:MOST_MISTAKES]
