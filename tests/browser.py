"""Headless Chromium, driven by Playwright. Tests ask for the `tab` fixture."""

import shutil
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright


@dataclass
class Tab:
    page: Page
    # Console errors and uncaught exceptions.
    errors: list[str] = field(default_factory=list)
    # Every address asked for, the page's own included. Those beyond loopback are refused.
    requests: list[str] = field(default_factory=list)


# Playwright keeps an event loop running in this thread, which would trouble other modules' asyncio.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("there is no `chromium` on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium)
        yield launched
        launched.close()


@pytest.fixture
def tab(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900})
    opened = Tab(context.new_page())
    context.route(_is_beyond_loopback, lambda route: route.abort())
    opened.page.on("request", lambda request: opened.requests.append(request.url))
    opened.page.on("pageerror", lambda error: opened.errors.append(str(error)))
    opened.page.on("console", lambda line: opened.errors.append(line.text) if line.type == "error" else None)
    yield opened
    context.close()


def _is_beyond_loopback(url):
    return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")
