"""A small model of each platform's import, after its source code or its manual.

Each takes a file, and returns what it would write: {(student, assignment): grade}.
"""

import csv
import io
import re


def rows_in(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8"), newline="")))


def canvas(content):
    """It posts every cell of every assignment. A blank erases a grade, and EX excuses."""
    header, *rows = rows_in(content)
    names = ["LastName", "FirstName"] if header[0] == "LastName" else ["Student"]
    assert header[: len(names) + 1] == [*names, "ID"] and len(header) > len(names) + 2
    start = header.index("Section") + 1
    assert all(column.startswith("SIS") for column in header[len(names) + 1 : start - 1])
    written = {}
    for row in rows:
        for heading, cell in zip(header[start:], row[start:], strict=True):
            student = "Points Possible" if "Points Possible" in row[0] else row[len(names)]
            grade = float(cell.replace(",", ".")) if cell[:1].isdigit() else cell
            written[student, re.sub(r" \(\d+\)$", "", heading)] = grade
    return written


def moodle(content, language="en", graded_since=(), most=7):
    """The worksheet. A number is read by the teacher's language, as far as it makes sense."""
    header, *rows = rows_in(content)
    assert {"Identifier", "Grade", "Last modified (grade)"} <= set(header)
    written = {}
    for row in (dict(zip(header, cells, strict=True)) for cells in rows):
        student = row["Identifier"].removeprefix("Participant ")
        if student in graded_since and row["Last modified (grade)"] == "-":
            continue
        text = row["Grade"].replace(",", ".") if language == "de" else row["Grade"]
        if (number := re.match(r"[\d.]+", text)) and float(number[0]) <= most:
            written[student, "mine"] = float(number[0])
        if "Feedback comments" in row:
            written[student, "comment"] = row["Feedback comments"]
    return written


def brightspace(content, most=7):
    header, *rows = rows_in(content)
    assert header[0] in ("OrgDefinedId", "Username") and header[-1] == "End-of-Line Indicator"
    assert all(row[-1] == "#" for row in rows)
    items = [re.fullmatch("(.+) Points Grade", heading)[1] for heading in header[1:-1]]
    return {
        (row[0].removeprefix("#"), item): min(float(cell), most)
        for row in rows
        for item, cell in zip(items, row[1:-1], strict=True)
    }


def blackboard(content):
    header, *rows = rows_in(content)
    return {
        (row[header.index("Username")], heading.partition(" [")[0]): float(cell)
        for row in rows
        for heading, cell in zip(header, row, strict=True)
        if re.search(r"\|\d+$", heading)
    }


IMPORTERS = {
    "Canvas": canvas,
    "Moodle": moodle,
    "Brightspace": brightspace,
    "Blackboard": blackboard,
}
