"""A running `gtutor lab`, and what a learner does in it."""

import contextlib
import json
import re
import subprocess
import time

import psutil
from playwright.sync_api import expect

PATIENCE = 180  # seconds
IDLE = "Python 3 (ipykernel) | Idle"


@contextlib.contextmanager
def running_lab(python, home, course, env):
    """Gives the address, with its token, and the process. Its settings are kept in `home`."""
    settings = home / "jupyter_config_dir"
    for plugin, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        path = settings / f"lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    quiet = {"ServerApp": {"open_browser": False}}
    quiet["LabApp"] = {"open_browser": False, "extension_manager": "readonly"}
    (settings / "jupyter_server_config.json").write_text(json.dumps(quiet))
    env = env | {"JUPYTER_CONFIG_DIR": str(settings), "GTUTOR_PROGRESS": ""}
    env["JUPYTER_DATA_DIR"] = str(home / "jupyter_data_dir")
    log = home / "log"
    with log.open("w") as file:
        command = [python, "-m", "gtutor", "lab", course]
        process = psutil.Popen(command, cwd=home, env=env, stdout=file, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + PATIENCE
        while not (found := re.search(r"http://127\S+token=\w{32,}\s", log.read_text("utf-8"))):
            assert time.monotonic() < deadline and process.poll() is None, log.read_text("utf-8")
            time.sleep(0.2)
        yield found[0].strip(), process
    finally:
        for each in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def open_notebook(page, address, name):
    page.goto(re.sub(r"/lab[^?]*\?", f"/lab/tree/{name}?reset&", address))
    expect(page.get_by_text(IDLE)).to_be_visible(timeout=1000 * PATIENCE)


def command(page, menu, name):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f".lm-Menu [data-command='{name}']").click()


def run_all(page):
    """JupyterLab calls a kernel idle a moment before it will run cells, so ask until it does."""
    last = page.locator(".jp-CodeCell .jp-InputPrompt").last
    for _ in range(10):
        command(page, "Run", "runmenu:run-all")
        with contextlib.suppress(AssertionError):
            expect(last).not_to_have_text("[ ]:", timeout=5000)
            break
    expect(last).to_have_text(re.compile(r"\d"), timeout=1000 * PATIENCE)


def run_cell(cell, code):
    cell.locator(".cm-content").fill(code)
    cell.locator(".cm-content").press("Control+Enter")


def run_in_turn(*cells):
    """Run each cell, and wait for its output to be made anew. None may raise an error."""
    for cell in cells:
        prompt = cell.locator(".jp-InputPrompt")
        prompt.evaluate("prompt => { prompt.textContent = '' }")  # a new kernel repeats a number
        cell.locator(".cm-content").press("Control+Enter")
        expect(prompt).to_have_text(re.compile(r"\d"), timeout=1000 * PATIENCE)
        expect(cell).not_to_contain_text("Traceback")


def restart_kernel(page):
    command(page, "Kernel", "kernelmenu:restart")
    with page.expect_response(lambda r: "/restart" in r.url, timeout=1000 * PATIENCE):
        page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(page.get_by_text(IDLE)).to_be_visible(timeout=1000 * PATIENCE)


def wait_until(is_so, seconds=20):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline, f"It was still not so after {seconds} seconds."
        time.sleep(0.1)


def save(page):
    with page.expect_response(lambda r: r.request.method == "PUT" and "/contents/" in r.url):
        command(page, "File", "docmanager:save")


def reopen(page):
    save(page)
    page.reload()
    expect(page.get_by_text(IDLE)).to_be_visible(timeout=1000 * PATIENCE)
