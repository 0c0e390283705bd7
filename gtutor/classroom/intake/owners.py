"""Whose is each file? A platform's own id decides, and a name never overrules it."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from gtutor.classroom.intake.by_path import BY_VARIANT, find_by_path
from gtutor.classroom.intake.groups import members, one_for_each_member
from gtutor.classroom.intake.platforms import Platform, Upload
from gtutor.classroom.intake.roster import Roster, Student
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.names import file_name, squash

UNPLACED = "not on the roster"
ODD_NAME = (
    "the account's number fits the roster, but its name does not; if it is a group's work, give "
    "the roster a column `group`"
)
BY_ID, BY_NAME, BY_NOTEBOOK = 3, 2, 1


class Account(NamedTuple):
    upload: Upload  # the last one
    files: list[Submission]


class Match(NamedTuple):
    student: Student
    sureness: int
    flag: str = ""


def find_owners(submissions: list[Submission], roster: Roster | None) -> list[Submission]:
    """Returns them with a group's files once for each member.

    Those that no platform has named come with a `student` from their path.
    """
    students = roster.students if roster else []
    taken = {student.id.casefold() for student in students}
    files: dict[tuple[Platform, str], Account] = {}
    for s in submissions:
        if s.upload:
            earlier = files.get(key := (s.upload.platform, s.upload.account))
            files[key] = Account(s.upload, [*earlier.files, s] if earlier else [s])
        elif roster:
            stem = s.copy["stem"]
            s.group = [] if _called(stem, students) else members([stem], None, students)
            s.listed = None if s.group else find_by_path(s, students)
    accounts = list(files.values())
    if roster:
        _place(accounts, roster)

    labels = Counter(upload.name for upload, _ in accounts)
    for upload, own in accounts:
        is_clear = upload.name and labels[upload.name] == 1 and upload.name.casefold() not in taken
        for s in own:
            s.student = upload.name if is_clear else f"{upload.name} {upload.account}".strip()
    submissions = one_for_each_member(submissions)
    for s in submissions:
        if s.listed:
            s.student = s.listed.id
        elif roster:
            s.flags.append(UNPLACED)
            s.student += " (not placed)" if s.student.casefold() in taken else ""
    return submissions


def flag_former_namesakes(submissions: list[Submission], shared_names: set[str]) -> None:
    """The work of one who has left must not pass for their namesake's. Adds to `shared_names`."""
    for s in submissions:
        if s.upload and s.namesakes > 1:
            shared_names.add(s.upload.name)
        elif s.upload and s.by_name and s.upload.name in shared_names:
            s.flags.append("matched by a name that two students had on an earlier roster")


def _place(accounts: list[Account], roster: Roster) -> None:
    claims: dict[Student, list[tuple[Account, Match]]] = defaultdict(list)
    for platform in {account.upload.platform for account in accounts}:
        own = [account for account in accounts if account.upload.platform is platform]
        known = _known_accounts(platform, [account.upload for account in own], roster)
        groups = Counter(account.upload.group for account in own)
        for account in own:
            namesakes = _called(account.upload.name, roster.students)
            for s in account.files:
                s.namesakes = len(namesakes)
            match = _match(account, known, namesakes, groups[account.upload.group] > 1)
            if group := _group(account.upload, match, roster):
                for s in account.files:
                    s.group = group
            elif match:
                claims[match.student].append((account, match))
            elif namesakes:
                ids = ", ".join(student.id for student in namesakes)
                for s in account.files:
                    s.flags.append(f"it has the name of {ids}, but no id confirms that")
    for student, claimants in claims.items():  # two accounts are two people
        best = max(match.sureness for _, match in claimants)
        alone = sum(match.sureness == best for _, match in claimants) == 1
        for account, match in claimants:
            for s in account.files:
                if alone and match.sureness == best:
                    s.listed, s.by_name = student, match.sureness == BY_NAME
                    s.flags += [match.flag] if match.flag else []
                else:
                    s.flags.append(f"another account also matches {student.id}")


def _group(upload: Upload, match: Match | None, roster: Roster) -> list[Student]:
    """A group's name stands where a student's would. Canvas puts a member's id beside it."""
    names = [upload.name] if upload.name else [upload.account, *upload.longer_accounts]
    uploader = match.student if match and match.sureness > BY_NOTEBOOK else None
    return members(names, uploader, roster.students)


def _known_accounts(
    platform: Platform, uploads: list[Upload], roster: Roster
) -> dict[Student, set[str]]:
    """Each student's id on the platform, if a column is named for it, or evidently holds it."""
    students = roster.students
    if roster.platform is platform and platform.id_is_account:
        return {student: {student.ids["id"]} for student in students}
    declared = {s: {platform.account_in(*each) for each in s.ids.items()} - {""} for s in students}
    if any(declared.values()):
        return declared
    columns: set[str] = set()
    for upload in uploads:
        readings = {upload.account, *upload.longer_accounts}
        # A short number may be anyone's by chance, and so may one that no instructor sees.
        is_long = len(upload.account) > 3 or not upload.account.isdigit()
        for student in students:
            fitting = {column for column, cell in student.ids.items() if _login(cell) in readings}
            is_telling = platform.shows_accounts and (is_long or not student.names)
            if fitting and (is_telling or _resembles(upload, student)):
                columns |= fitting
    return {s: {_login(s.ids[c]) for c in columns if c in s.ids} for s in students}


def _login(cell: str) -> str:
    return cell.partition("@")[0]


def _resembles(upload: Upload, student: Student) -> bool:
    """A nickname or a middle name still leaves a word in common."""
    name = squash(upload.name)
    if upload.platform.numbers_groups:  # it keeps the spaces, and "Team 3" is not Tea
        words = set(map(squash, [*upload.name.split(), *re.split(r"\W", upload.name)]))
        return name in student.names or any(map(str.isalpha, words & student.words))
    return name in student.names or any(len(word) > 2 and word in name for word in student.words)


def _match(
    account: Account, known: dict[Student, set[str]], namesakes: list[Student], in_group: bool
) -> Match | None:
    upload = account.upload
    for reading in (*upload.longer_accounts, upload.account):
        if found := [student for student, ids in known.items() if reading in ids]:
            is_odd = bool(upload.name) and not _resembles(upload, found[0])
            if is_odd and upload.platform.numbers_groups:  # the number may be a group's
                is_theirs = found[0].id in {s.variant for s in account.files}
                return Match(found[0], BY_NOTEBOOK, ODD_NAME) if is_theirs else None
            flag = ODD_NAME if is_odd and found[0].names else ""
            return Match(found[0], BY_ID, flag) if len(found) == 1 else None

    # The others have another id.
    free = [student for student, ids in known.items() if not ids or upload.is_anonymous]
    flag = ""
    if upload.group and not namesakes:
        namesakes = _called(upload.name.removeprefix(upload.group), list(known))
        flag = "" if in_group else f"matched by taking {upload.group!r} for a group's name"
    found = [student for student in namesakes if student in free]
    if len(found) == 1:
        return Match(found[0], BY_NAME, flag)

    if not namesakes:
        found = [s for s in free if not (s.names and upload.name) or _resembles(upload, s)]
    hints = {s.variant for s in account.files} | {
        s.path.removesuffix(".ipynb") for s in account.files
    }
    found = [student for student in found if {student.id, file_name(student.id)} & hints]
    return Match(found[0], BY_NOTEBOOK, BY_VARIANT) if len(found) == 1 else None


def _called(name: str, students: list[Student]) -> list[Student]:
    if not squash(name):
        return []
    named = [student for student in students if squash(name) in student.names]
    return named or [s for s in students if squash(name) in map(squash, s.aliases)]
