"""A page for each student. All that they wrote is escaped."""

from collections import Counter
from pathlib import Path

from gtutor.classroom.authoring.master import Master
from gtutor.classroom.names import file_name
from gtutor.classroom.reporting.earlier import KEPT
from gtutor.classroom.reporting.gradebook import Row
from gtutor.classroom.reporting.outputs import Outputs
from gtutor.classroom.reporting.page import POLICY, page


def write_feedback(
    outputs: Outputs, master: Master, rows: list[Row]
) -> tuple[list[Path], list[Path]]:
    """Returns each row's page, and the copies of pages that someone may have edited."""
    folder = outputs.feedback
    folder.mkdir(exist_ok=True)
    taken: Counter[str] = Counter()
    paths = []
    copies = []
    for row in rows:  # a student's counting file comes first, and so gets the plain name
        name = file_name(row.student or "unnamed")
        taken[name.casefold()] += 1
        if taken[name.casefold()] > 1:
            name += f"%{taken[name.casefold()]}"
        paths.append(path := folder / f"{name}.html")
        if KEPT not in row.flags or not path.exists():
            content = page("feedback.html", master=master, row=row)
            copies.append(outputs.keep_edits(path, content, outputs.edited))
            outputs.write(path, content)
    names = {path.name.casefold() for path in paths}
    for path in folder.glob("*.html"):  # ours, under a name that no row has any more
        if path.name.casefold() not in names and POLICY.encode() in path.read_bytes():
            copies.append(outputs.keep_edits(path, b"", outputs.edited))
            path.unlink()
    return paths, [copy for copy in copies if copy]
