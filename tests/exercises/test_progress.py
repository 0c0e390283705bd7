import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gtutor.cli import main
from gtutor.exercises import check, hint, progress, tally
from gtutor.exercises.lookup import exercises_of, find_exercise, quizzes_of
from gtutor.exercises.standing import outline, standing

FILE = Path(progress.FILE)
VERSION_1 = Path(__file__).parents[1] / "fixtures" / "format1_progress.json"


@pytest.fixture(autouse=True)
def _course_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(progress.SWITCH)


def solve(key):
    check(key, find_exercise(key).solution)


def untouched(*args):
    raise NotImplementedError


def test_passes_and_hints_are_there_for_another_process():
    solve("01.sddmm")
    hint("01.spmm")
    command = [sys.executable, "-m", "gtutor", "progress", "--json"]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    row = {"lesson": "01", "title": "Sparse attention", "done": 1, "of": 10, "hints": 1}
    assert report["lessons"][1] == row
    assert (report["done"], report["next"]) == (
        1,
        "01.one_neighbour",
    )


def test_file_of_version_1_is_read_whole(capsys):
    shutil.copy(VERSION_1, FILE)
    tally("01")
    hint("01.spmm")
    tally()
    printed = capsys.readouterr().out
    assert "Lesson 01: 2 of 10" in printed and "not yet right" in printed and "(2 hints)" in printed
    assert "Hint 2 of 2" in printed and "The course: 3 of" in printed
    assert "Next: the exercise 01.masked_softmax, in 01_sparse_attention.ipynb" in printed


def test_running_a_fresh_copy_of_a_lesson_erases_nothing():
    solve("00.count_incoming")
    solve("00.pick_rows")
    check("00.count_incoming", find_exercise("00.count_incoming").mistakes[0])  # as it comes
    check("00.pick_rows", untouched)
    assert set(progress.read(Path()).states.values()) == {"passed"}


def record_many(name):
    for n in range(40):
        with progress.editing() as record:
            record.states[f"{name}.{n}"] = "passed"


@pytest.mark.skipif(sys.platform != "linux", reason="a spawned process cannot import a test")
def test_notebooks_that_write_at_once_lose_nothing():
    fork = multiprocessing.get_context("fork")
    writers = [fork.Process(target=record_many, args=[name]) for name in "abc"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert len(progress.read(Path()).states) == 120


SOUND = VERSION_1.read_bytes()
DAMAGED = [b"", b"[]", b"\xff\xfe\x00", SOUND[:60], SOUND.replace(b'"passed"', b"1")]
DAMAGED += [SOUND.replace(b'"01.spmm": 1', b'"01.spmm": "1"')]


@pytest.mark.parametrize("content", DAMAGED)
def test_damaged_file_costs_one_note_and_is_kept(content, capsys):
    FILE.write_bytes(content)
    assert main(["progress"]) == 2 and FILE.read_bytes() == content
    solve("01.sddmm")
    solve("01.spmm")
    assert capsys.readouterr().out.count("starts afresh") == 1
    assert Path("gtutor-progress-damaged-1.json").read_bytes() == content
    assert len(progress.read(Path()).states) == 2


def test_file_of_a_newer_gtutor_is_left_alone(capsys):
    FILE.write_text('{"format_version": 2}')
    solve("01.sddmm")
    assert "newer gtutor" in capsys.readouterr().out and FILE.read_text() == '{"format_version": 2}'


@pytest.mark.parametrize("refuses", ["filelock.FileLock.acquire", "pathlib.Path.replace"])
def test_read_only_folder_costs_one_note_and_still_counts(refuses, monkeypatch, capsys):
    def refuse(*args, **kwargs):
        raise PermissionError("read-only")

    shutil.copy(VERSION_1, FILE)
    monkeypatch.setattr(refuses, refuse)  # permissions would not stop root
    solve("01.spmm")
    solve("01.edge_softmax")
    tally("01")
    printed = capsys.readouterr().out
    assert printed.count("not being saved") == 1 and "Lesson 01: 4 of 10" in printed
    assert FILE.read_bytes() == VERSION_1.read_bytes()


def test_nothing_is_read_or_written_while_it_is_switched_off(capsys):
    shutil.copy(VERSION_1, FILE)
    with progress.switched_off():
        solve("01.edge_softmax")
        tally("01")
    assert "1 of 10" in capsys.readouterr().out and os.listdir() == [FILE.name]  # noqa: PTH208
    assert FILE.read_bytes() == VERSION_1.read_bytes()


def test_next_goes_on_from_the_latest_lesson_and_then_back_to_what_was_skipped():
    everything = {key: "passed" for lesson in outline() for key in lesson.tasks}
    assert standing(progress.Progress()).next == "00.count_incoming"
    assert standing(progress.Progress(latest="04.summaries")).next == "04.brackets"
    skipped = everything | {"01.spmm": "not yet right"}
    assert standing(progress.Progress(skipped, latest="09.merge")).next == "01.spmm"
    assert standing(progress.Progress(everything)).next is None


def test_outline_has_every_exercise_and_quiz():
    for lesson in outline():
        names = [*exercises_of(lesson.number), *quizzes_of(lesson.number)]
        assert set(lesson.tasks) == {f"{lesson.number}.{name}" for name in names}


def test_command_finds_my_course_and_names_a_missing_folder(capsys):
    Path("my-course").mkdir()
    shutil.copy(VERSION_1, "my-course" / FILE)
    assert main(["progress"]) == 0 and "my-course: 3 of" in capsys.readouterr().out
    assert main(["progress", "nowhere"]) == 2 and "no folder nowhere" in capsys.readouterr().err
