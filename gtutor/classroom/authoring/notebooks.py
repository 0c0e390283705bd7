"""Write the notebooks that students get."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import nbformat

from gtutor.classroom.authoring.master import Master, count_points, digest
from gtutor.classroom.authoring.problems import Problem, Written
from gtutor.classroom.handout import FORMAT_VERSION, pack
from gtutor.classroom.intake.roster import file_name
from gtutor.classroom.trial import Trial
from gtutor.core.files import shipped, write_whole
from gtutor.exercises.checker import same

FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}  # on Colab, and in JupyterLab
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
VISIBLE_CASES = 10  # of each test
SUBMIT = """## How to submit

This assignment is worth {points}.

1. Restart the kernel and run all cells, so that you see what the grader will see.
2. Save the notebook. On Colab, choose *File › Download › Download .ipynb*.
3. Hand in that one `.ipynb` file, where your instructor asks for it. Do not print it to a PDF.

The grader runs your code again, on other cases than the checks above. Saved outputs do not count.
Keep the names of the functions and variables. Lines that start with `!` or `%pip` are skipped, and
no other file of yours is at hand."""


def assign(master: Master, folder: Path, students: list[str] | None) -> list[Path]:
    """One notebook, or one for each student. Only a handout that nobody has touched is replaced."""
    checks = pack(_visible_checks(master))
    names = {s: file_name(s) for s in students} if students else {"": master.name}
    paths = {student: folder / f"{name}.ipynb" for student, name in names.items()}
    for path in paths.values():
        if path.exists() and not _untouched(path):
            raise ValueError(f"{path} exists and may hold someone's work. Choose another --out.")
    for student in paths:
        master.trials(student)  # now, and not when the class has done the work
    folder.mkdir(parents=True, exist_ok=True)
    for student, path in paths.items():
        write_whole(path, nbformat.writes(_notebook(master, student, checks)).encode())
    return list(paths.values())


def _visible_checks(master: Master) -> dict[str, Any]:
    checks: dict[str, Any] = {}
    for name, item in master.items.items():
        if isinstance(item, Problem):
            trials = item._trials("handout")
            first = slice(VISIBLE_CASES)
            visible = [
                replace(
                    trial,
                    cases=(trial.cases or [])[first],
                    expected=trial.expected[first],
                    mistakes={text: results[first] for text, results in trial.mistakes.items()},
                )
                for trial in trials
                if not trial.hidden
            ]
            hidden = sum(trial.points for trial in trials if trial.hidden)
            checks[name] = {"trials": [_told(t) for t in visible], "hidden": hidden}
            checks[name]["hints"] = item._hints
        elif not isinstance(item, Written):
            checks[name] = {"size": item.expected[0].numel()}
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


def _notebook(master: Master, student: str, checks: str) -> nbformat.NotebookNode:
    lesson = json.loads(next(shipped("notebooks").glob("01_*.ipynb")).read_bytes())
    install = ("code", "".join(lesson["cells"][1]["source"]))  # the lessons' Colab cell
    cells = [
        ("code", stamp(master, student, checks)) if c[0] == "stamp" else c for c in master.cells
    ]
    cells.insert(next(i for i, (kind, _) in enumerate(cells) if kind == "code"), install)
    submit = SUBMIT.format(points=count_points(sum(master.points.values())))
    cells += [("code", "assignment.tally()"), ("markdown", submit)]

    notebook = nbformat.v4.new_notebook()
    for number, (kind, source) in enumerate(cells):
        new = getattr(nbformat.v4, f"new_{kind}_cell")
        folded = kind == "code" and source.startswith("# @title")
        notebook.cells.append(new(source, id=f"cell-{number}", metadata=FOLDED if folded else {}))
    about = {"assignment": master.name, "student": student, "edition": master.edition}
    about |= {"sources": digest(*(source for _, source in cells))}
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
