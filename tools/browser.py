"""Start Chromium, for the tests and the benchmark of the widgets. It needs the extra `browser`."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from gtutor.widgets.static import as_static_html, page_furniture
from tools.build_lessons import built, sources, stored_widgets


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (path := next(found, None)) is None:
        raise RuntimeError("Install Chromium or Chrome, and put it on the path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


def every_widget() -> dict[str, dict]:
    """The data of all the built lessons' widgets, by module."""
    return {m: data for source in sources() for m, data in stored_widgets(built(source)).items()}


def write_page(path: Path, module: str, data: object) -> str:
    """A page with one widget on it. Returns its address."""
    head = '<!doctype html><meta charset="utf-8">'
    path.write_text(head + as_static_html(module, data) + page_furniture(), encoding="utf-8")
    return path.as_uri()
