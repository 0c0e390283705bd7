"""Gather the submissions, and decide which of a student's files counts."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from gtutor.classroom.intake.files_in import files_in
from gtutor.classroom.intake.owners import Submission, find_owners
from gtutor.classroom.intake.paper import read_paper
from gtutor.classroom.intake.roster import Student


def collect(
    source: Path, assignment: str, roster: list[Student] | None, ours: Callable[[str], bool]
) -> tuple[list[Submission], list[str]]:
    """The submissions by student, and the files that are none. `ours` knows the grader's own."""
    submissions = [Submission(file) for file in files_in(source) if not ours(file.name)]
    for submission in submissions:
        try:
            submission.stamp = read_paper(submission.file.read()).stamp
        except ValueError as error:
            submission.problem = str(error)
    find_owners(submissions, assignment, roster)

    groups = defaultdict(list)
    for submission in submissions:
        groups[submission.student].append(submission)
    kept = []
    ignored = []
    for group in groups.values():
        notebooks = [submission for submission in group if submission.is_notebook]
        if not notebooks and (group[0].platform or group[0].on_roster):
            notebooks = group[:1]  # someone handed in something else, and should hear of it
        ignored += [s.file.name for s in group if s not in notebooks]
        for earlier in sorted(notebooks, key=lambda s: s.order(assignment))[:-1]:
            earlier.superseded = True
        for submission in notebooks if len(notebooks) > 1 else ():
            submission.flags.append(f"one of {len(notebooks)} files from this student")
        kept += notebooks
    if not kept:
        raise ValueError(f"There is no notebook in {source}. Give the folder or zip that has them.")
    return sorted(kept, key=lambda s: (s.student.casefold(), s.superseded, s.file.name)), ignored
