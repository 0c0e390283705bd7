"""The wheel in a new environment, beside a DGL that does not work, and used in a real browser."""

import json
import re
import subprocess
import time
import urllib.error
import urllib.request
import zipfile

import psutil
import pytest
from playwright.sync_api import expect

from tests.journeys.machines import LESSONS, ROOT, Machine, chromium


@pytest.fixture(scope="module")
def laptop(tmp_path_factory, wheel):
    (folder := tmp_path_factory.mktemp("laptop") / "cours d'été").mkdir()
    machine = Machine(folder)
    machine.pip("install", "--constraint", ROOT / "constraints.txt", f"{wheel}[lab]")
    site = machine.run("-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    (dgl := folder / site / "dgl").mkdir()
    (dgl / "__init__.py").write_text("raise OSError('Cannot find DGL C++ graphbolt library')")
    return machine


@pytest.fixture(scope="module")
def lab(laptop):
    """The address of a running `gtutor lab`, with its token, and the process."""
    settings = laptop.folder / "jupyter_config_dir"
    for plugin, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        path = settings / f"lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    quiet = {"ServerApp": {"open_browser": False}}
    quiet["LabApp"] = {"open_browser": False, "extension_manager": "readonly"}
    (settings / "jupyter_server_config.json").write_text(json.dumps(quiet))
    log = laptop.folder / "log"
    with log.open("w") as file:
        command = [laptop.python, "-m", "gtutor", "lab", "mes leçons"]
        process = psutil.Popen(
            command, cwd=laptop.folder, env=laptop.env, stdout=file, stderr=subprocess.STDOUT
        )
    try:
        deadline = time.monotonic() + 180
        while not (found := re.search(r"http://127\S+token=\w{32,}\s", log.read_text("utf-8"))):
            assert time.monotonic() < deadline and process.poll() is None, log.read_text("utf-8")
            time.sleep(0.2)
        yield found[0].strip(), process
    finally:
        for each in [*process.children(recursive=True), process]:
            each.kill()


def test_wheel_holds_the_package_lessons_and_data_and_nothing_else(wheel):
    names = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert {name.split("/")[0] for name in names} == {"gtutor"}
    assert sorted(n for n in names if "/notebooks/" in n) == [
        f"gtutor/notebooks/{n}" for n in LESSONS
    ]
    assert "gtutor/data/bace.csv" in names
    assert not [n for n in names if b"def softmax_with_sink" in zipfile.ZipFile(wheel).read(n)]


def test_doctor_names_why_dgl_is_broken(laptop):
    report = json.loads(laptop.run("-m", "gtutor", "doctor", "--json"))
    assert report["ready"] and "graphbolt" in report["dgl"]["problem"]


@pytest.mark.parametrize("lesson", LESSONS[1:3])  # those that use DGL
def test_copied_lesson_runs_on_the_stand_in(laptop, lesson):
    laptop.run("-m", "gtutor", "lab", "copies", "--copy-only")
    printed = laptop.execute(laptop.folder / "copies" / lesson)
    assert re.search("stand-in for DGL, because.*graphbolt", printed)
    assert f"Lesson {lesson[:2]}: " in printed


def test_lab_listens_on_loopback_only_and_wants_its_token(lab):
    address, process = lab
    connections = [c for child in process.children() for c in child.net_connections()]
    assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with pytest.raises(urllib.error.HTTPError, match="403"):
        direct.open(f"{address.split('/lab')[0]}/api/contents")


def test_learner_runs_a_lesson_in_a_browser_and_keeps_their_edits(lab, laptop):
    expect.set_options(timeout=180_000)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.goto(lab[0].replace(LESSONS[0], LESSONS[1]))
        expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu [data-command='runmenu:run-all']").click()
        expect(page.get_by_text("Lesson 01: 0 of")).to_be_attached()

        panel = page.locator(".jp-OutputArea-output > .widget-vbox:has(.noUi-handle)").first
        before = panel.locator("img").get_attribute("src")
        picture = panel.locator("img").screenshot()
        panel.locator(".noUi-handle").first.press("ArrowRight")
        expect(panel.locator("img")).not_to_have_attribute("src", before)
        assert panel.locator("img").screenshot() != picture

        cell = page.locator(".jp-CodeCell", has_text='check("01.sddmm"')
        for scores, verdict in [("q[src] * k[dst]", "bad"), ("q[dst] * k[src]", "good")]:
            code = (
                f'check("01.sddmm", lambda src, dst, q, k: ({scores}).sum(-1) / q.shape[1] ** 0.5)'
            )
            cell.locator(".cm-content").fill(code)
            cell.locator(".cm-content").press("Control+Enter")
            expect(cell.locator(f".gtutor-{verdict}")).to_be_visible()

        quiz = page.locator(".jp-CodeCell", has_text='quiz("01.').first
        replies = []
        for letter in "ABC":
            quiz.get_by_role("button", name=letter, exact=True).click()
            reply = quiz.get_by_text(re.compile(f"^(Not {letter}|{letter} is right)$"))
            replies.append(reply.inner_text(timeout=60_000))
        assert sum("is right" in reply for reply in replies) == 1

        page.get_by_role("menuitem", name="File", exact=True).click()
        with page.expect_response(
            lambda response: response.request.method == "PUT" and "/contents/" in response.url
        ):
            page.locator(".lm-Menu [data-command='docmanager:save']").click()

    mine = laptop.folder / "mes leçons" / LESSONS[1]
    saved = mine.read_bytes()
    assert b"(q[dst] * k[src]).sum(-1) / q.shape" in saved
    laptop.run("-m", "gtutor", "lab", "mes leçons", "--copy-only")
    assert mine.read_bytes() == saved and len(list(mine.parent.glob("*.ipynb"))) == len(LESSONS)


def test_install_from_git_gives_the_lessons_too(laptop, published):
    laptop.pip("install", "--force-reinstall", "--no-deps", f"git+{published.as_uri()}@term-1")
    laptop.run("-m", "gtutor", "lab", "from git", "--copy-only")
    assert sorted(path.name for path in (laptop.folder / "from git").iterdir()) == LESSONS
    assert "Lesson 00: " in laptop.execute(laptop.folder / "from git" / LESSONS[0])
