"""The front page: `tools/site/index.md`, with the live transformer and a map of the lessons."""

import re
from html import escape
from itertools import pairwise
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from gtutor.widgets.static import as_static_html, page_furniture
from tools.build_lessons import stored_widgets

LIVE = "lessons/l03/live.js"
ABOUT = (
    "logP says how much a molecule prefers oil to water: 1 more is ten times as much. This model "
    "learned a chemists' formula for it from drug-like molecules, and can be far off on others."
)
WIDTH, ROW, BOX = 480, 82, (148, 52)  # of the map, in its own units
Stop = tuple[int, int]  # a lesson's number and a row: its own, or one that its line crosses
Point = tuple[float, float]


class Lesson(NamedTuple):
    number: int
    title: str
    stem: str
    topics: str
    after: list[int]
    minutes: str


def listed_lessons(readme: str) -> list[Lesson]:
    """The rows of the README's table."""
    row = r"^\| \[(\d+) (.+?)\]\(notebooks/(\w+)\.ipynb\) \| (.+?) \| (.+?) \| (.+?) \|$"
    return [
        Lesson(int(n), title, stem, topics, [int(x) for x in re.findall(r"\d+", after)], minutes)
        for n, title, stem, topics, after, minutes in re.findall(row, readme, re.M)
    ]


def places(lessons: list[Lesson]) -> tuple[dict[Stop, Point], list[tuple[Stop, Stop]]]:
    """Each lesson stands one row below the last that it needs. Returns the lines too.

    A line that has to cross a row gets a place of its own there, so that it passes behind no box.
    """
    rows: dict[int, int] = {}
    lines: set[tuple[Stop, Stop]] = set()
    for lesson in lessons:
        row = rows[lesson.number] = max((rows[n] + 1 for n in lesson.after), default=0)
        for n in lesson.after:
            lines |= set(pairwise([*((n, r) for r in range(rows[n], row)), (lesson.number, row)]))
    stops = sorted({*rows.items(), *(stop for stop, _ in lines)})
    xy: dict[Stop, Point] = {}
    for row in range(max(rows.values()) + 1):
        above = {s: [xy[a][0] for a, b in lines if b == s] for s in stops if s[1] == row}
        here = sorted(above, key=lambda s: (mean(above[s] or [0]), s not in rows.items(), s))
        for i, stop in enumerate(here):
            xy[stop] = (WIDTH * (i + 0.5) / len(here), ROW * row + BOX[1] / 2 + 2)
    return xy, sorted(lines)


def lesson_map(lessons: list[Lesson]) -> str:
    (xy, joined), (wide, high) = places(lessons), BOX
    lines, boxes = [], []
    for start, end in joined:
        (from_x, from_y), (x, y) = xy[start], xy[end]
        top, bottom = from_y + high / 2, y - high / 2
        bend = f"C{from_x} {bottom} {x} {top} {x} {bottom}"
        lines.append(f'<path d="M{from_x} {from_y}V{top}{bend}V{y}"/>')
    for lesson in lessons:
        x, y = xy[min(stop for stop in xy if stop[0] == lesson.number)]
        words = f"{lesson.number}\N{NO-BREAK SPACE}· {lesson.title}".split(" ")
        halves = [(" ".join(words[:i]), " ".join(words[i:])) for i in range(2, len(words) + 1)]
        two = min(halves, key=lambda both: max(map(len, both)))
        texts = [
            f'<text x="{x}" y="{y + dy}">{escape(t)}</text>'
            for t, dy in zip(two, (-4, 15), strict=True)
        ]
        box = f'<rect x="{x - wide / 2}" y="{y - high / 2}" width="{wide}" height="{high}" rx="8"/>'
        boxes.append(f'<a href="notebooks/{lesson.stem}.html">{box}{" ".join(texts)}</a>')
    height = max(y for _, y in xy.values()) + high / 2 + 2
    label = "The lessons, each joined to those above it that it needs"
    opening = f'<svg class="map" viewBox="0 0 {WIDTH} {height}" role="group" aria-label="{label}">'
    return f"```{{raw}} html\n{opening}{''.join(lines + boxes)}</svg>\n```"


def lesson_list(lessons: list[Lesson]) -> str:
    entries = []
    for lesson in lessons:
        needs = f"After {' and '.join(map(str, lesson.after))}" if lesson.after else "Start here"
        entries.append(
            f"- [**{lesson.number} · {lesson.title}**](notebooks/{lesson.stem}.ipynb)\\\n"
            f"  {lesson.topics[0].upper()}{lesson.topics[1:]}.\\\n"
            f"  *{needs} · {lesson.minutes} minutes*"
        )
    return "\n".join(entries)


def front_page(root: Path) -> str:
    data = stored_widgets(next((root / "notebooks").glob("03_*.ipynb")))[LIVE]
    data["about"] = ABOUT  # the lesson's own has words that its reader knows by then
    lessons = listed_lessons((root / "README.md").read_text(encoding="utf-8"))
    parts = {
        "live": f"```{{raw}} html\n{as_static_html(LIVE, data)}\n{page_furniture()}\n```",
        "map": lesson_map(lessons),
        "lessons": lesson_list(lessons),
    }
    page = (root / "tools" / "site" / "index.md").read_text(encoding="utf-8")
    return re.sub(r"<!-- (\w+) -->", lambda found: parts[found[1]], page)
