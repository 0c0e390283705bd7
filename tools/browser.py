"""Start a browser, for the tests and the benchmark of the widgets. It needs the extra `browser`."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Error, sync_playwright

from gtutor.widgets.static import as_static_html, page_furniture
from tools.build_lessons import built, sources, stored_widgets

# Firefox's own traffic: updates, telemetry, the captive portal, safe browsing and remote settings.
QUIET_FIREFOX: dict[str, str | float | bool] = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.blockedURIs.enabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disablePrefetch": True,
    "network.trr.mode": 5,  # no DNS over HTTPS
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.server": "",
}


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (path := next(found, None)) is None:
        raise RuntimeError("Install Chromium or Chrome, and put it on the path.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@contextlib.contextmanager
def firefox() -> Iterator[Browser]:
    """An ordinary Firefox, driven over WebDriver BiDi. Playwright's patched one is not needed."""
    if (path := shutil.which("firefox") or shutil.which("firefox-esr")) is None:
        raise RuntimeError("Install Firefox, and put it on the path.")
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(
            channel="moz-firefox",
            executable_path=path,
            firefox_user_prefs=QUIET_FIREFOX,
            # Without this, a released Firefox ignores services.settings.server.
            env={**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
        )
        try:
            browser.new_context().close()
        except Error as error:
            raise RuntimeError(
                f"This Playwright cannot drive Firefox {browser.version}. Playwright 1.64 can "
                f'drive Firefox 153: run `pip install "playwright==1.64.*"`.'
            ) from error
        yield browser


def every_widget() -> dict[str, dict]:
    """The data of all the built lessons' widgets, by module."""
    return {m: data for source in sources() for m, data in stored_widgets(built(source)).items()}


def write_page(path: Path, module: str, data: object) -> str:
    """A page with one widget on it. Returns its address."""
    head = '<!doctype html><meta charset="utf-8">'
    path.write_text(head + as_static_html(module, data) + page_furniture(), encoding="utf-8")
    return path.as_uri()
