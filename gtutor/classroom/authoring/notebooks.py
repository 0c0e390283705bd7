"""Write the notebooks that students get."""

import base64
import functools
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat

from gtutor.classroom.authoring.master import Master, count_points
from gtutor.classroom.digest import digest
from gtutor.classroom.handout import FORMAT_VERSION, pack
from gtutor.classroom.names import file_name
from gtutor.classroom.pictures import PICTURE, Attachments, address_of, as_attachment
from gtutor.classroom.trial import Trial
from gtutor.classroom.values import form_of, same
from gtutor.core.files import shipped, write_whole

FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}  # on Colab, and in JupyterLab
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
VISIBLE_CASES = 10  # of each test
SUBMIT = """## How to submit

This assignment is worth {points}.

1. Restart the kernel and run all cells, so that you see what the grader will see.
2. Save the notebook. On Colab, choose *File › Download › Download .ipynb*.
3. Hand in that `.ipynb` file where your instructor asks for it, with any file of your own that it
   needs. Do not print it to a PDF.

The grader runs your code again, on other cases than the checks above. Saved outputs do not count.
Keep the names of the functions and variables. Lines that start with `!` or `%pip` are skipped. The
grader has no network, and your code can write only into the notebook's folder."""
MAX_INSIDE = 5_000_000  # bytes of data files that travel inside each notebook


def assign(master: Master, folder: Path, students: list[str] | None) -> list[Path]:
    """One notebook, or one for each student. Only a handout that nobody has touched is replaced."""
    names = {s: file_name(s) for s in students} if students else {"": master.name}
    paths = {student: folder / f"{name}.ipynb" for student, name in names.items()}
    beside = {} if files_fit_inside(master) else {folder / n: c for n, c in master.files.items()}
    taken = [path for path in paths.values() if path.exists() and not _untouched(path)]
    taken += [path for path in beside if path.exists() and path.read_bytes() != beside[path]]
    if taken:
        raise ValueError(f"{taken[0]} exists and may hold someone's work. Choose another --out.")
    # All are made first, so that a master which fails on one student's data hands out nothing.
    made = {path: nbformat.writes(handout(master, s)).encode() for s, path in paths.items()}
    for path, content in (made | beside).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    return list(paths.values())


def files_fit_inside(master: Master) -> bool:
    return sum(map(len, master.files.values())) <= MAX_INSIDE


def _checks(master: Master, student: str) -> str:
    """A variable's form may depend on the student's data."""
    variables = {
        trial.name: {"form": form_of(trial.expected[0]), "letters": "".join(trial.options)}
        for trial in master.trials(student)
        if trial.cases is None
    }
    checks = _visible_tests(master) | variables
    return pack(checks={name: checks[name] for name in master.items if name in checks})


@functools.lru_cache(1)
def _visible_tests(master: Master) -> dict[str, Any]:
    checks = {}
    first = slice(VISIBLE_CASES)
    for name, problem in master.problems.items():
        with master.data.at_home():
            trials = problem._trials("handout")
        visible = [
            replace(
                trial,
                cases=(trial.cases or [])[first],
                expected=trial.expected[first],
                builds=trial.builds[first],
                mistakes={text: results[first] for text, results in trial.mistakes.items()},
            )
            for trial in trials
            if not trial.hidden
        ]
        checks[name] = {
            "trials": [_told(trial) for trial in visible],
            "hidden": sum(trial.points for trial in trials if trial.hidden),
            "hints": problem._hints,
        }
    return checks


def _told(trial: Trial) -> dict[str, object]:
    """Without the mistakes that only a hidden test brings out, whose messages would betray it."""
    shown = {
        text: results
        for text, results in trial.mistakes.items()
        if not all(map(same, results, trial.expected))
    }
    return vars(trial) | {"mistakes": shown}


def stamp(master: Master, student: str, checks: str) -> str:
    return (
        "# @title Run this cell. It holds the checks; please leave it as it is.\n"
        "from gtutor.classroom import Handout\n\n"
        f"assignment = Handout(\n    {master.name!r},\n    student={student!r},\n"
        f"    edition={master.edition!r},\n    checks={checks!r},\n)"
    )


@functools.lru_cache(1)
def _files_cell(master: Master) -> str:
    files = {name: base64.b64encode(content).decode() for name, content in master.files.items()}
    return (
        "# @title Run this cell. It puts the assignment's data files beside the notebook.\n"
        f"from gtutor.classroom import Handout\n\nHandout.write_files({pack(files=files)!r})"
    )


def _with_pictures(master: Master, source: str) -> tuple[str, Attachments]:
    """Only pictures that students see are attached, and so none of a solution's."""
    attachments = {}

    def attached(picture: re.Match[str]) -> str:
        address = address_of(picture)
        name = address.removeprefix("attachment:")
        if unquote(name) in master.attachments and name != address:
            attachments[unquote(name)] = master.attachments[unquote(name)]
        elif ":" not in address and (path := master.path.parent / unquote(name)).is_file():
            attachments[name] = as_attachment(name, path.read_bytes())
            before, _, after = picture[0].rpartition(name)
            return f"{before}attachment:{name}{after}"
        return picture[0]

    return PICTURE.sub(attached, source), attachments


def missing_pictures(master: Master) -> list[str]:
    """Those that the students' text shows, and that are neither attached, a file nor on the web."""
    missing = []
    for source in (source for kind, source in master.cells if kind == "markdown"):
        text, attachments = _with_pictures(master, source)
        for address in map(address_of, PICTURE.finditer(text)):
            name = address.removeprefix("attachment:")
            if ":" not in name and not {name, unquote(name)} & attachments.keys():
                missing.append(name)
    return missing


def handout(master: Master, student: str) -> nbformat.NotebookNode:
    checks = _checks(master, student)
    lesson = json.loads(next(shipped("notebooks").glob("01_*.ipynb")).read_bytes())
    install = ("code", "".join(lesson["cells"][1]["source"]))  # the lessons' Colab cell
    cells = [
        ("code", stamp(master, student, checks)) if c[0] == "stamp" else c for c in master.cells
    ]
    first = next(i for i, (kind, _) in enumerate(cells) if kind == "code")
    if master.files and files_fit_inside(master):
        cells.insert(first, ("code", _files_cell(master)))
    cells.insert(first, install)
    submit = SUBMIT.format(points=count_points(sum(master.points.values())))
    cells += [("code", "assignment.tally()"), ("markdown", submit)]

    notebook = nbformat.v4.new_notebook()
    for number, (kind, source) in enumerate(cells):
        new = getattr(nbformat.v4, f"new_{kind}_cell")
        folded = kind == "code" and source.startswith("# @title")
        notebook.cells.append(new(source, id=f"cell-{number}", metadata=FOLDED if folded else {}))
        if kind == "markdown" and PICTURE.search(source):
            cell = notebook.cells[-1]
            cell.source, cell.attachments = _with_pictures(master, source)
    about = {"assignment": master.name, "student": student, "edition": master.edition}
    about |= {"sources": digest(*(cell.source for cell in notebook.cells))}
    notebook.metadata = nbformat.from_dict(
        {"kernelspec": KERNEL, "gtutor": {"format_version": FORMAT_VERSION} | about}
    )
    return notebook


def _untouched(path: Path) -> bool:
    try:
        notebook = json.loads(path.read_bytes())
        sources = digest(*("".join(cell["source"]) for cell in notebook["cells"]))
        return bool(notebook["metadata"]["gtutor"]["sources"] == sources)
    except (OSError, ValueError, KeyError, TypeError):
        return False
