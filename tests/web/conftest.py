"""A real Chromium. A test with `page` also fails on a console error or an outside request."""

import os
import shutil
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from wikiquake import dashboard

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
PATIENCE_MS = 20_000


@pytest.fixture(scope="module")
def browser():
    """For one module only, because Playwright keeps an event loop running in the thread while it is open."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("WIKIQUAKE_REQUIRE_CHROMIUM") == "1" else pytest.skip)("Chromium is absent")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, *LOOPBACK_ONLY])


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda source, **options: servers.enter_context(dashboard(source, port=0, **options))


@pytest.fixture
def excused():
    """Words of the console errors that a test causes on purpose."""
    return []


@pytest.fixture
def page(browser, serve, excused):
    """It depends on `serve` so as to close before the servers do."""
    errors, origins = [], set()
    page = browser.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.add_init_script("addEventListener('securitypolicyviolation', e => console.error(e.violatedDirective))")
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: origins.add(urlsplit(request.url)[:2]))
    yield page
    own = urlsplit(page.url)[:2]
    page.close()
    assert [error for error in errors if not any(words in error for words in excused)] == []
    assert origins == {own}
