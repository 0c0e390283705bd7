"""Say why points were lost, and flag a result that the student would not expect."""

import re

from gtutor.classroom.intake.paper import Paper
from gtutor.classroom.running.record import STOPPED, Record, Test
from gtutor.classroom.running.supervisor import Run

_PLACE = re.compile(r"cell (\d{1,9}), line (\d{1,9})")


def explain(record: Record, paper: Paper, run: Run) -> None:
    faults = {step: f"{step.capitalize()} {STOPPED[why]}." for step, why in run.stopped.items()}
    for step, error in run.errors.items():
        line = _line_at(paper, step)
        faults[step] = f"{step.capitalize()}{f', at `{line}`' if line else ''}: {error}"
    record.notes = list(faults.values())[:50]
    told = [*record.notes, *(test.message for test in record.tests)]
    if any("PermissionError" in text for text in told):
        record.flags.append("it was refused a file or a connection")
    saved = paper.saved_checks()
    for name in dict.fromkeys(test.problem for test in record.tests):
        tests = [test for test in record.tests if test.problem == name]
        if flag := _disagreement(name, saved.get(name), tests):
            record.flags.append(flag)
        if all(test.passed for test in tests):
            continue
        cells = _cells_of(paper, name)
        own = [text for step, text in faults.items() if _cell_of(step) in cells]
        cause = " ".join(own[:3])
        if not any(test.attempted for test in tests):
            if not own and (absence := _absence(paper, name)):
                cause = absence
                record.flags.append(f"no code cell answers {name}")
            for test in tests:
                test.message = cause
        elif cause:
            record.remarks[name] = f"{record.remarks.get(name, '')} {cause}".strip()


def _cell_of(step: str) -> int:
    return int(found[1]) if (found := _PLACE.fullmatch(step)) else 0


def _line_at(paper: Paper, step: str) -> str:
    if not (found := _PLACE.fullmatch(step)) or not 0 < int(found[1]) <= len(paper.cells):
        return ""
    lines = paper.cells[int(found[1]) - 1].source.split("\n")
    return "".join(lines[int(found[2]) - 1 : int(found[2])]).strip()[:200].replace("`", "'")


def _defines(source: str, name: str) -> bool:
    definition = rf"^[ \t]*((def|class) +{name}\b|[\w, (]*\b{name}\b[\w, )]*(:.*)?=(?!=))"
    return bool(re.search(definition, source[:100_000], re.M))


def _cells_of(paper: Paper, name: str) -> set[int]:
    """Those that define an answer, and those between the check before it and its own."""
    found = set()
    since_check = []
    for number, cell in enumerate(paper.cells, 1):
        if cell.kind != "code":
            continue
        since_check.append(number)
        if _defines(cell.source, name):
            found.add(number)
        if re.search(rf"assignment\.check\(.{name}\b", cell.source):
            found.update(since_check)
        if "assignment.check(" in cell.source:
            since_check = []
    return found


def _absence(paper: Paper, name: str) -> str:
    """Why a problem has not even its empty answer, or "" if it has."""
    having = {i: c.kind for i, c in enumerate(paper.cells, 1) if _defines(c.source, name)}
    if "code" in having.values():
        return ""
    if having:
        return f"`{name}` stands in cell {max(having)}, which is a text cell, and so is never run."
    return f"No cell defines `{name}`. Was it renamed, or its cell deleted?"


def _disagreement(name: str, saved: str | None, tests: list[Test]) -> str:
    """A check runs only the visible tests, and of a variable it sees only that there is one."""
    visible = [test for test in tests if not test.hidden]
    passes = all(test.passed for test in visible or tests)
    attempted = any(test.attempted for test in tests)
    if saved in ("passed", "answered") and not attempted:
        return f"{name}: its saved check says {saved}, but the grader finds no answer"
    if saved == "passed" and visible and not passes:
        return f"{name}: its saved check says passed, but the grader's visible tests fail"
    if saved in ("not yet right", "not attempted") and passes:
        return f"{name}: its saved check says {saved}, but the grader's tests pass"
    if saved == "not attempted" and attempted:
        return f"{name}: its saved check says not attempted, but the grader finds an answer"
    return ""
