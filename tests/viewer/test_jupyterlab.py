"""The widget, in a real JupyterLab with a real kernel."""

import json
import os
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)

CELLS = [
    "import swarmcore as sc\nsim = sc.Simulation('flock', seed=1, agents={'bird': 20})",
    "sc.widget(sim)",
    "print('running:', sim.running)" + "\n" * 40,  # long, so that the notebook can scroll
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
OPTIONS = [
    "--no-browser",
    "--allow-root",
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--LabApp.expose_app_in_browser=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LanguageServerManager.autodetect=False",
]


@pytest.fixture
def notebook_url(browser, tmp_path):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [cell | {"source": source} for source in CELLS],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (tmp_path / "flock.ipynb").write_text(json.dumps(notebook))
    for name, settings in SETTINGS.items():
        file = tmp_path / f"JUPYTERLAB_SETTINGS_DIR/@jupyterlab/{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(settings))
    folders = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    folders += ["JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR"]
    env = os.environ | {name: str(tmp_path / name) for name in folders}
    command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdin=subprocess.DEVNULL) as lab:
        try:
            deadline = time.monotonic() + 120
            # It writes the page for opening a browser after the file with its address.
            while not list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*-open.html")):
                assert lab.poll() is None and time.monotonic() < deadline, "it did not start"
                time.sleep(0.1)
            [file] = tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.json")
            server = json.loads(file.read_text())
            yield f"{server['url']}lab/tree/flock.ipynb?token={server['token']}"
        finally:
            lab.terminate()


def test_the_widget_in_jupyterlab(notebook_url, browser):
    with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
        panel = "window.jupyterapp?.shell.currentWidget"
        kernel = f"{panel}?.sessionContext?.session?.kernel"
        app, cells = page.locator(".app.embedded"), page.locator(".jp-CodeCell")
        step, alert = app.locator("b.step"), app.get_by_role("alert")

        def command(name, cell=0, **arguments):
            page.evaluate(f"({panel}).content.activeCellIndex = {cell}")
            page.evaluate(
                "args => jupyterapp.commands.execute(...args).then(() => {})", [name, arguments]
            )

        def wait_for_kernel():
            page.wait_for_function(f"{kernel}?.status === 'idle'", timeout=120_000)

        def button(name):
            return app.get_by_role("button", name=name, exact=True)

        def play():
            before = step.inner_text()
            button("Play").click()
            expect(button("Pause")).to_be_visible()
            expect(step).not_to_have_text(before)

        def expect_running(running):
            for _ in range(5):  # a cell may overtake a widget's message
                command("notebook:run-cell", 2)
                if f"running: {running}" in cells.nth(2).inner_text():
                    return
            expect(cells.nth(2)).to_contain_text(f"running: {running}")

        page.goto(notebook_url)
        wait_for_kernel()
        command("notebook:run-cell", 0)
        command("notebook:run-cell", 1)
        expect(step).to_have_text("0")

        # The wheel scrolls the notebook until the widget is clicked, and then zooms.
        page.evaluate("addEventListener('wheel', (event) => (window.wheel = event), true)")
        scene = app.locator(".scene")
        for part in scene, app.locator(".setup"):
            part.hover()
            top = app.bounding_box()["y"]
            page.mouse.wheel(0, 40)
            page.wait_for_function(
                "([app, top]) => app.getBoundingClientRect().y <= top - 39",
                arg=[app.element_handle(), top],
            )
        scene.click()
        page.mouse.wheel(0, 40)
        page.wait_for_function("wheel.defaultPrevented")

        expect(app).to_have_attribute("data-theme", "light")
        command("apputils:change-theme", theme="JupyterLab Dark")
        expect(app).to_have_attribute("data-theme", "dark")

        # Running the cell again stops the old run, and the new widget can reset.
        play()
        expect_running(True)
        command("notebook:run-cell", 1)
        expect_running(False)
        expect(app).to_have_attribute("data-theme", "dark")
        button("Reset").click()
        expect(step).to_have_text("0")
        expect(alert).to_be_hidden()

        # A lost connection is told, and the widget goes on once it is back.
        play()
        page.evaluate(f"{kernel}._clearSocket(), {kernel}._updateConnectionStatus('connecting')")
        expect(alert).to_contain_text("connection")
        expect(button("Play")).to_be_disabled()
        page.evaluate(f"{kernel}.reconnect()")
        expect(alert).to_be_hidden()
        button("Pause").click()

        play()
        command("notebook:clear-cell-output", 1)
        expect_running(False)

        command("notebook:run-cell", 1)
        expect(step).to_be_visible()
        command("docmanager:save")
        page.reload()
        wait_for_kernel()
        play()

        page.evaluate(f"{panel}.sessionContext.restartKernel()")
        expect(alert).to_contain_text("has restarted or stopped")
        expect(button("Play")).to_be_disabled()
