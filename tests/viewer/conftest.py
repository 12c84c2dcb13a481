import contextlib
import os
import shutil

import pytest

import swarmcore as sc

BROWSERS = {
    "Chromium": ["chromium", "chromium-browser", "google-chrome"],
    "Firefox": ["firefox-esr", "firefox"],
}


@pytest.fixture(scope="session")
def find_browser():
    """Gives a browser's path. A missing one is a skip, but in CI a failure."""

    def find(browser):
        variable = f"SWARMCORE_{browser.upper()}"
        names = [os.environ[variable]] if variable in os.environ else BROWSERS[browser]
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            give_up(f"there is no {browser}; install it, or name it in {variable}")
        return path

    return find


@pytest.fixture(scope="module")
def browser(find_browser):
    path = find_browser("Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def view():
    with contextlib.ExitStack() as stack:
        yield lambda *what, **options: stack.enter_context(sc.view(*what, browser=False, **options))


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1100, "height": 600}), []
    page.on("pageerror", errors.append)
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def show(view, page):
    def show(*what, **options):
        viewer = view(*what, **options)
        page.goto(viewer.url)
        page.wait_for_selector("[data-frames]")
        return viewer

    return show
