"""Grade submissions in parallel, and keep each result on disk as soon as it is known."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path, PurePosixPath

from gtutor import __version__
from gtutor.classroom.authoring.master import Master
from gtutor.classroom.digest import digest
from gtutor.classroom.intake.files_in import MAX_BYTES
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.running.judging import Work, judge
from gtutor.classroom.running.proof import prove
from gtutor.classroom.running.record import Record, remember, remembered
from gtutor.classroom.running.supervisor import Limits, Workplace


def grade(
    master: Master,
    submissions: list[Submission],
    cache: Path | None,
    limits: Limits,
    jobs: int,
    secrets: Sequence[Path],
) -> Iterator[tuple[Submission, Record, bool]]:
    """Yields each submission with its record, and whether that is new, as it is finished.

    No code runs before the sandbox is shown to hold, and to keep the `secrets`.
    """
    alike = defaultdict(list)  # the work of a group is run once
    for s in submissions:
        if s.paper is None:
            yield s, Record("unreadable", [s.problem]), False
            continue
        key = _key(master, s, limits)
        if cache and (record := remembered(cache / f"{key}.json", limits)):
            yield s, record, False
        else:
            alike[key].append(s)
    if alike and limits.sandbox != "none":
        prove(master, secrets, limits)

    cancelled = threading.Event()
    running: dict[Future[Record], str] = {}

    def finished(most_left: int) -> Iterator[tuple[Submission, Record, bool]]:
        while len(running) > most_left:
            for future in wait(running, 1, FIRST_COMPLETED).done:
                key = running.pop(future)
                if cache:
                    remember(cache / f"{key}.json", future.result(), limits)
                yield from ((s, future.result(), True) for s in alike[key])

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for key, same in alike.items():
                try:
                    work = _work(master, same[0])
                except ValueError as error:
                    record = Record("not graded", [str(error)])
                    yield from ((s, record, False) for s in same)
                    continue
                running[pool.submit(judge, work, limits, cancelled)] = key
                yield from finished(jobs)
            yield from finished(0)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _whose_data(submission: Submission) -> str:
    return submission.stamp.student if submission.stamp else submission.student


def _key(master: Master, submission: Submission, limits: Limits) -> str:
    beside = [f"{path} {file.digest}" for path, file in sorted(submission.beside.items())]
    work = [_whose_data(submission), submission.file.digest, *beside]
    return digest(__version__, master.fingerprint, limits.sandbox, *work)


def _work(master: Master, submission: Submission) -> Work:
    assert submission.paper
    home = PurePosixPath(submission.path).parent
    files = {}
    room = 2 * MAX_BYTES
    for path, file in submission.beside.items():
        if file.digest:  # or it cannot be read, and its absence will show as an error
            files[path] = file.read()
            if (room := room - len(files[path])) < 0:
                raise ValueError(f"The files that came with it are over {2 * MAX_BYTES:,} bytes.")
    # The expected results come from the master's files, so those take the place of a student's.
    files |= {str(home / name): content for name, content in master.files.items()}
    student = _whose_data(submission)
    place = Workplace(files, str(home))
    return Work(master, submission.paper, student, master.trials(student), place)
