"""The wheel in a new environment, beside a DGL that does not work, and used in a real browser."""

import json
import re
import sys
import urllib.error
import urllib.request
import zipfile

import psutil
import pytest
from playwright.sync_api import expect

from tests.classroom.classes import hand_in, lost, read_csv, solved
from tests.journeys.hands import Pointer
from tests.journeys.lab import open_notebook, run_all, run_cell, running_lab, save
from tests.journeys.machines import LESSONS, ROOT, Machine
from tests.journeys.walks import l01_plane

NAMES = ("sddmm", "spmm")
SDDMM = 'check("01.sddmm", lambda src, dst, q, k: (q[dst] * k[src]).sum(-1) / q.shape[1] ** 0.5)'
SPMM = 'check("01.spmm", lambda src, dst, w, v: (0 * v).index_add(0, dst, w[:, None] * v[src]))'


@pytest.fixture(scope="module")
def laptop(tmp_path_factory, wheel):
    (folder := tmp_path_factory.mktemp("laptop") / "cours d'été").mkdir()
    machine = Machine(folder)
    machine.pip("install", "--constraint", ROOT / "constraints.txt", f"{wheel}[lab]")
    site = machine.run("-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    (dgl := folder / site / "dgl").mkdir()
    (dgl / "__init__.py").write_text("raise OSError('Cannot find DGL C++ graphbolt library')")
    return machine


@pytest.fixture
def lab(laptop):
    """The address of a running `gtutor lab`, with its token, and the process."""
    with running_lab(laptop.python, laptop.folder, "mes leçons", laptop.env) as running:
        yield running


def test_wheel_holds_the_package_lessons_and_data_and_nothing_else(wheel):
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    (outside,) = [name for name in names if not name.startswith("gtutor/")]
    assert outside.endswith("/etc/jupyter/jupyter_server_config.d/gtutor.json")
    assert sorted(n for n in names if "/notebooks/" in n) == [
        f"gtutor/notebooks/{n}" for n in LESSONS
    ]
    assert "gtutor/data/bace.csv" in names
    assert not [n for n in names if b"def softmax_with_sink" in zipfile.ZipFile(wheel).read(n)]


def test_doctor_names_why_dgl_is_broken(laptop):
    report = json.loads(laptop.run("-m", "gtutor", "doctor", "--json"))
    assert report["ready"] and "graphbolt" in report["dgl"]["problem"]


def test_copied_lesson_runs_on_the_stand_in(laptop):
    laptop.run("-m", "gtutor", "lab", "copies", "--copy-only")
    printed = laptop.execute(laptop.folder / "copies" / LESSONS[2])
    assert re.search("stand-in for DGL, because.*graphbolt", printed)
    assert "Lesson 02: " in printed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no sandbox")
def test_the_solutions_earn_full_marks_in_the_sandbox(laptop):
    names = ["a1", "a4", "a7"]  # tests/classroom/ grades them all, from the checkout
    code = "from gtutor.cli import main\n"
    for name in names:
        hand_in(laptop.folder / name, {"ada.ipynb": solved(name, "ada")})
        command = ["grade", str(ROOT / "instructor" / f"{name}.py"), name, f"--out={name}.csv"]
        code += f"assert main({command}) == 0\n"
    laptop.run("-c", code)
    for name in names:
        (row,) = read_csv(laptop.folder / f"{name}.csv")
        assert (row["status"], lost(name, row)) == ("ok", set())


def test_lab_listens_on_loopback_only_and_wants_its_token(lab):
    address, process = lab
    connections = [c for child in process.children() for c in child.net_connections()]
    assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{address.split('/lab')[0]}/api/contents")


def test_learner_finds_their_work_pictures_and_tally_the_next_day(browser, laptop):
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    patient = {"timeout": 180_000}
    first, second = (page.locator(".jp-CodeCell", has_text=f'check("01.{n}"') for n in NAMES)
    last = page.locator(".jp-CodeCell").last
    with running_lab(laptop.python, laptop.folder, "mes leçons", laptop.env) as (address, _):
        open_notebook(page, address, LESSONS[1])
        run_all(page)
        expect(last).to_contain_text("Lesson 01: 0 of")
        l01_plane(Pointer(page.locator(".jp-CodeCell", has_text='"01.plane"').locator(".gt")), None)
        for cell, code, verdict in [
            (first, SDDMM.replace("q[dst] * k[src]", "q[src] * k[dst]"), "bad"),
            (first, SDDMM, "good"),
            (second, SPMM, "good"),
        ]:
            run_cell(cell, code)
            expect(cell.locator(f".gtutor-{verdict}")).to_be_visible(**patient)
        save(page)
        page.goto("about:blank")

    mine = laptop.folder / "mes leçons" / LESSONS[1]
    saved = mine.read_bytes()
    with running_lab(laptop.python, laptop.folder, "mes leçons", laptop.env) as (address, _):
        assert mine.read_bytes() == saved and len(list(mine.parent.glob("*.ipynb"))) == len(LESSONS)
        open_notebook(page, address, LESSONS[1])
        expect(first).to_contain_text("q[dst] * k[src]")
        for call, count, shows in [("widget", 3, "img"), ("quiz", 3, "details")]:
            cells = page.locator(".jp-CodeCell", has_text=f'{call}("01.')
            expect(cells).to_have_count(count)
            for cell in cells.all():
                expect(cell.locator(f".jp-OutputArea {shows}").first).to_be_visible()
        assert not re.search("Error displaying|Loading widget", page.inner_text("body"))
        run_cell(last, 'from gtutor.exercises import tally; tally("01")')
        expect(last).to_contain_text("Lesson 01: 2 of", **patient)
    assert json.loads(laptop.run("-m", "gtutor", "progress", "mes leçons", "--json"))["done"] == 2


def test_install_from_git_gives_the_lessons_too(laptop, published):
    laptop.pip("install", "--force-reinstall", "--no-deps", f"git+{published.as_uri()}@term-1")
    laptop.run("-m", "gtutor", "lab", "from git", "--copy-only")
    assert sorted(path.name for path in (laptop.folder / "from git").iterdir()) == LESSONS
