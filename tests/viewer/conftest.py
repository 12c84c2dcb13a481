import contextlib
import os
import shutil

import pytest

import swarmcore as sc

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="module")
def browser():
    names = [os.environ["SWARMCORE_CHROMIUM"]] if "SWARMCORE_CHROMIUM" in os.environ else BROWSERS
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("there is no Chromium; install it, or name it in SWARMCORE_CHROMIUM")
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
