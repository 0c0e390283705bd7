"""A page for each student. All that they wrote is escaped."""

from collections import Counter
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.names import file_name
from gtutor.classroom.reporting.earlier import KEPT
from gtutor.classroom.reporting.gradebook import Row
from gtutor.classroom.reporting.page import POLICY, page
from gtutor.core.files import write_whole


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
            write_whole(path, page("feedback.html", master=master, row=row))
    names = {path.name.casefold() for path in paths}
    for path in folder.glob("*.html"):  # ours, under a name that no row has any more
        if path.name.casefold() not in names and POLICY.encode() in path.read_bytes():
            path.unlink()
    return paths
