"""Grade submissions in parallel, and keep each result on disk as soon as it is known."""

import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path, PurePosixPath

from gtutor import __version__
from gtutor.classroom.authoring.master import Master
from gtutor.classroom.digest import digest
from gtutor.classroom.intake.files_in import MAX_BYTES
from gtutor.classroom.intake.paper import read_paper
from gtutor.classroom.intake.submission import Submission
from gtutor.classroom.running.judging import Work, judge
from gtutor.classroom.running.record import Record, remember, remembered
from gtutor.classroom.running.supervisor import Limits, Workplace


def grade(
    master: Master, submissions: list[Submission], cache: Path | None, limits: Limits, jobs: int
) -> Iterator[tuple[int, Record, bool]]:
    """Yields a submission's number, its record, and whether that is new, as each is finished."""
    cancelled = threading.Event()
    running: dict[Future[Record], tuple[int, Path | None]] = {}

    def finished(most_left: int) -> Iterator[tuple[int, Record, bool]]:
        while len(running) > most_left:
            for future in wait(running, 1, FIRST_COMPLETED).done:
                number, path = running.pop(future)
                if path:
                    remember(path, future.result(), limits)
                yield number, future.result(), True

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for number, submission in enumerate(submissions):
                if submission.problem:
                    yield number, Record("unreadable", [submission.problem]), False
                    continue
                path = cache / f"{_key(master, submission)}.json" if cache else None
                if path and (record := remembered(path, limits)):
                    yield number, record, False
                    continue
                try:
                    work = _work(master, submission)
                except ValueError as error:
                    yield number, Record("not graded", [str(error)]), False
                    continue
                running[pool.submit(judge, work, limits, cancelled)] = (number, path)
                yield from finished(jobs)
            yield from finished(0)
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)


def _whose_data(submission: Submission) -> str:
    return submission.stamp.student if submission.stamp else submission.student


def _key(master: Master, submission: Submission) -> str:
    beside = [f"{path} {file.digest}" for path, file in sorted(submission.beside.items())]
    student = _whose_data(submission)
    return digest(__version__, master.fingerprint, student, submission.file.digest, *beside)


def _work(master: Master, submission: Submission) -> Work:
    paper = read_paper(submission.file.read(), submission.file.name)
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
    return Work(master, paper, student, master.trials(student), Workplace(files, str(home)))
