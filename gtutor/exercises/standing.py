"""How a learner stands in the whole course, and what they could do next."""

import json
import re
from dataclasses import dataclass
from functools import cache

from gtutor.core.files import shipped
from gtutor.exercises.progress import Progress


@dataclass(frozen=True)
class Lesson:
    number: str
    title: str
    notebook: str
    tasks: dict[str, str]  # from a key to "exercise" or "quiz", in the lesson's order


@dataclass(frozen=True)
class Row:
    lesson: str
    title: str
    done: int
    of: int
    hints: int


@dataclass(frozen=True)
class Standing:
    lessons: list[Row]
    done: int
    of: int
    next: str | None  # a key; None once all is done
    advice: str

    def table(self) -> str:
        lines = []
        for row in self.lessons:
            line = f"{row.lesson}  {row.title:<36}{row.done:>2} of {row.of:<2}"
            lines.append(f"{line}{_hints_taken(row.hints)}".rstrip())
        return "\n".join(lines)


def _hints_taken(count: int) -> str:
    return f"  ({count} {'hint' if count == 1 else 'hints'})" if count else ""


@cache
def outline() -> list[Lesson]:
    """From the notebooks, which know the order, and are read far sooner than torch is imported."""
    lessons = []
    for path in sorted(shipped("notebooks").glob("[0-9]*.ipynb")):
        text = "\n".join("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
        title = re.findall(r"^# (?:\d+ · )?(.*)", text, re.M)[0]
        calls = re.findall(r'^(check|quiz)\(\s*"([^"]+)"', text, re.M)
        tasks = {key: "exercise" if call == "check" else "quiz" for call, key in calls}
        lessons.append(Lesson(path.name[:2], title, path.name, tasks))
    return lessons


def standing(progress: Progress) -> Standing:
    rows, waiting = [], []
    for lesson in outline():
        left = [key for key in lesson.tasks if progress.states.get(key) != "passed"]
        hints = sum(progress.hints.get(key, 0) for key in lesson.tasks)
        count = len(lesson.tasks)
        rows.append(Row(lesson.number, lesson.title, count - len(left), count, hints))
        waiting += [(lesson, key) for key in left]
    total = sum(row.of for row in rows)
    if not waiting:
        return Standing(rows, total, total, None, "You have done them all.")
    # Go on in the lesson that was last worked on. What was skipped earlier waits until the end.
    ahead = [(lesson, key) for lesson, key in waiting if lesson.number >= progress.latest[:2]]
    lesson, key = (ahead or waiting)[0]
    advice = f"Next: the {lesson.tasks[key]} {key}, in {lesson.notebook}."
    return Standing(rows, total - len(waiting), total, key, advice)
