"""From a term's downloads to submissions: whose each file is, and what came with it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath

from gtutor.classroom.intake.by_path import name_by_path
from gtutor.classroom.intake.downloads import Download
from gtutor.classroom.intake.files_in import File
from gtutor.classroom.intake.latest import (
    choose_latest,
    lateness,
    ungradable_after,
    without_replaced,
)
from gtutor.classroom.intake.owners import find_owners
from gtutor.classroom.intake.paper import Paper, read_paper
from gtutor.classroom.intake.platforms import PLATFORMS, Upload
from gtutor.classroom.intake.roster import Roster
from gtutor.classroom.intake.submission import Submission, safe_path

MAX_BESIDE = 500  # files that come with one notebook


def gather(
    downloads: Sequence[Download],
    assignment: str,
    roster: Roster | None,
    due: datetime | None = None,
) -> tuple[list[Submission], list[str]]:
    """The submissions by student, and the names of the files that are nobody's."""
    everything = _each_file_once(downloads, assignment, roster)
    everything = _without_renamed(find_owners(everything, roster))
    groups = defaultdict(list)
    for s in everything:
        if not (roster and s.upload and s.upload.account in roster.others):
            groups[s.student].append(s)

    kept = []
    placed_by_hand = {s.original.student for s in everything if s.original}
    for student, group in groups.items():
        notebooks = without_replaced([s for s in group if s.is_notebook], downloads)
        if not notebooks and (group[0].upload or group[0].listed) and student not in placed_by_hand:
            # Someone handed in something else, and should hear of it.
            notebooks = [max(group, key=lambda s: bool(s.upload and s.upload.inner))]
        if notebooks:
            choose_latest(notebooks, assignment, downloads)
        for s in notebooks:
            s.flags += lateness(s, downloads, due)
            if not s.superseded and (later := ungradable_after(s, group)):
                s.followed_by = later.file.name
        kept += notebooks
    for s in kept:
        if upload := s.sent.upload:
            files = _of_account(upload, everything)
            s.beside = _from_account(upload, s.sent.download, files)
            s.typed = [
                o.file.name for o, u in files if not u.inner and o.file.name.endswith(".html")
            ]
        else:
            s.beside = _from_folder(s.sent, everything, kept)

    used = {file.name for s in kept for file in (s.file, *s.beside.values())}
    used |= {s.followed_by for s in kept}
    accounts = {s.upload.account for s in kept if s.upload}
    used |= {s.file.name for s in everything if s.upload and s.upload.account in accounts}
    used |= {s.file.name for group in groups.values() for s in group if s.is_notebook}
    left_out = [s.file.name for s in everything if s.file.name not in used]
    return sorted(kept, key=lambda s: (s.student.casefold(), s.superseded, s.file.name)), left_out


def _each_file_once(
    downloads: Sequence[Download], assignment: str, roster: Roster | None
) -> list[Submission]:
    found: dict[tuple[str, str], Submission] = {}
    for number, download in enumerate(downloads):
        uploads = _uploads([file.name for file in download.files], assignment, roster)
        own = []
        for file in download.files:
            s = Submission(file, uploads.get(file.name), download=number, arrived=number)
            if earlier := found.get((file.name, file.digest)):
                s.arrived, s.paper, s.problem = earlier.arrived, earlier.paper, earlier.problem
            else:
                s.paper, s.problem = _read(file)
            found[file.name, file.digest] = s
            own.append(s)
        name_by_path([s for s in own if not s.upload], assignment)
    # Once Canvas shows the names, it has the same files under those.
    named = {s.upload.serial for s in found.values() if s.upload and not s.upload.is_anonymous}
    named.discard(0)
    return [
        s
        for s in found.values()
        if not (s.upload and s.upload.is_anonymous and s.upload.serial in named)
    ]


def _uploads(paths: list[str], assignment: str, roster: Roster | None) -> dict[str, Upload]:
    students = roster.students if roster else []
    listed = {id_: student.names for student in students for id_ in student.ids.values()}
    found: dict[str, Upload] = {}
    for platform in PLATFORMS:
        found |= platform.uploads([path for path in paths if path not in found], assignment, listed)
    return found


def _read(file: File) -> tuple[Paper | None, str]:
    try:
        return read_paper(file.read(), file.name), ""
    except ValueError as error:
        return None, str(error)


def _without_renamed(everything: list[Submission]) -> list[Submission]:
    """An unplaced file goes, once the instructor has given it under a student's id."""
    unplaced = {s.file.digest: s for s in everything if s.is_notebook and not s.listed}
    for s in everything:
        original = unplaced.get(s.file.digest)
        if s.listed and not s.upload and original and original.arrived < s.arrived:
            s.original = original
    originals = {s.original for s in everything}
    return [s for s in everything if s not in originals]


def _of_account(own: Upload, everything: list[Submission]) -> list[tuple[Submission, Upload]]:
    return [
        (s, s.upload)
        for s in everything
        if s.upload and (s.upload.platform, s.upload.account) == (own.platform, own.account)
    ]


def _from_account(
    own: Upload, download: int, files: list[tuple[Submission, Upload]]
) -> dict[str, File]:
    """All the account's other files. Of two with one name, that of the same attempt is taken."""
    others = [(other, upload) for other, upload in files if upload.inner and not other.is_notebook]
    others.sort(
        key=lambda each: (
            each[0].download == download,
            each[1].time == own.time,
            each[1].time or datetime.min,
            each[1].serial,
        )
    )
    beside = {}
    for other, upload in others[-MAX_BESIDE:]:
        beside[other.path] = other.file
        if upload.first_called and not any(
            o.download == other.download and u.inner == upload.first_called != upload.inner
            for o, u in others
        ):
            beside[safe_path(upload.first_called)] = other.file
    return beside


def _from_folder(
    s: Submission, everything: list[Submission], notebooks: list[Submission]
) -> dict[str, File]:
    """The other files in the widest folder around it that holds nobody else's notebook."""
    theirs = [o for o in notebooks if o.student != s.student and o.file is not s.file]
    others = [o.file.name for o in theirs if o.download == s.download]
    folders = [f"{folder}/".removeprefix("./") for folder in PurePosixPath(s.file.name).parents]
    own = [folder for folder in folders if not any(name.startswith(folder) for name in others)]
    if not own:
        return {}
    # The top of a download is the student's only if the notebook lies there itself.
    widest = own[-1] or (own[-2] if len(own) > 1 else "")
    found = [
        other
        for other in everything
        if not other.is_notebook
        and not other.upload
        and other.download == s.download
        and other.file.name.startswith(widest)
    ]
    return {other.path: other.file for other in found[:MAX_BESIDE]}
