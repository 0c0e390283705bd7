"""Which of a student's notebooks counts, and whether it is late."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from gtutor.classroom.intake.downloads import Download
from gtutor.classroom.intake.submission import Submission

Rank = tuple[object, ...]


def without_replaced(
    notebooks: list[Submission], downloads: Sequence[Download]
) -> list[Submission]:
    """Without those that the instructor has taken out of a folder, which still has this student."""
    return [
        s
        for s in notebooks
        if not downloads[s.download].is_folder
        or not any(
            other.download > s.download
            and downloads[other.download].source == downloads[s.download].source
            for other in notebooks
        )
    ]


def choose_latest(
    notebooks: list[Submission], assignment: str, downloads: Sequence[Download]
) -> None:
    """Mark all others as superseded."""
    arrivals = defaultdict(list)
    for s in notebooks:
        arrivals[s.arrived].append(s)
    finalists = [max(each, key=lambda s: rank(s, assignment)) for each in arrivals.values()]
    # The platform's word comes first. A zip keeps its files' times, and a folder may not.
    all_uploads = all(s.upload for s in finalists)
    all_zipped = not any(downloads[s.arrived].is_folder for s in finalists)
    winner = max(
        finalists,
        key=lambda s: (
            _fitness(s, assignment),
            _sent(s) if all_uploads else (),
            s.file.modified if all_zipped else (),
            s.arrived,
        ),
    )
    for s in notebooks:
        s.superseded = s is not winner
        is_alike = s.arrived == winner.arrived and rank(s, assignment) == rank(winner, assignment)
        s.tied = bool(s.upload) and is_alike
        if len(notebooks) > 1:
            s.flags.append(f"one of {len(notebooks)} files from this student")


def ungradable_after(counting: Submission, files: list[Submission]) -> Submission | None:
    """The student's latest file, if it came in a later attempt and is no readable notebook."""

    def order(s: Submission) -> Rank:
        sent = _sent(s) if all(each.upload for each in files) else ()
        return sent, s.arrived, bool(s.upload and s.upload.inner), rank(s, "")[1:]

    def is_another_attempt(s: Submission) -> bool:
        """Or else it came with the notebook, as a figure or an essay may."""
        own, other = counting.upload, s.upload
        was_sent_apart = own and other and (own.time, own.late) != (other.time, other.late)
        return s.is_notebook or s.arrived > counting.download or bool(was_sent_apart)

    bad = [s for s in files if s.problem and not s.file.name.lower().endswith(".py")]
    later = [s for s in bad if is_another_attempt(s) and order(s) > order(counting)]
    return max(later, key=order) if later and counting.paper else None


def rank(s: Submission, assignment: str) -> Rank:
    """Within one download. A file put in beside a platform's is taken to be later."""
    is_ipynb = not s.file.name.lower().endswith(".py")
    time, serial = _sent(s)
    copy = 0 if s.upload else int(s.copy["number"] or 0)
    return _fitness(s, assignment), not s.upload, time, is_ipynb, serial, copy, s.file.modified


def _fitness(s: Submission, assignment: str) -> tuple[bool, bool]:
    return not s.problem, bool(s.stamp and s.stamp.assignment == assignment)


def _sent(s: Submission) -> tuple[datetime, int]:
    return (s.upload.time or datetime.min, s.upload.serial) if s.upload else (datetime.min, 0)


def lateness(s: Submission, downloads: Sequence[Download], due: datetime | None) -> list[str]:
    """A flag, or none. Nothing is ever taken off for it."""
    sent = s.sent
    upload = sent.upload
    if upload and upload.time and due:
        is_late = upload.time.replace(second=0) > due
        return [f"late: handed in on {upload.time:%Y-%m-%d at %H:%M}"] if is_late else []
    if (upload and upload.late) or (s.listed and s.listed.late and not s.superseded):
        return ["late"]
    first, own = downloads[0], downloads[sent.arrived]
    is_same_folder = own.is_folder and own.source == first.source
    if sent.arrived and not is_same_folder and not (upload and upload.late is False):
        return ["perhaps late: it came with a later download"]
    return []
