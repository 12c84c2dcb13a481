"""What watching costs: preparing frames, the slowdown of a run, and the page's frame rate."""

import functools
import os
import shutil
import subprocess
import sys
import time

import pytest

import swarmcore as sc
from harness import Side, compare, record
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.wire import KeyedCanvas, pack

# A tab that draws at once, and so asks the most of the server. A real one is a process too.
TAB = """
import contextlib, sys
from websockets.sync.client import connect
with contextlib.suppress(Exception), connect(sys.argv[1], max_size=None, proxy=None) as tab:
    tab.recv()
    print(flush=True)
    while True:
        tab.send('{"do": "drawn"}')
        tab.recv()
"""


def flock(birds):
    params = {"size": (50 * birds) ** 0.5, "sight": 5}
    sim = sc.Simulation("flock", seed=1, params=params, agents={"bird": birds}, threads=1)
    sim.step()
    return sim


def alone(birds, steps):
    with flock(birds) as sim:
        yield lambda: sim.run(steps)


def watched(birds, steps):
    with flock(birds) as sim, sc.view(sim, browser=False) as viewer:
        command = [sys.executable, "-c", TAB, f"ws{viewer.url[4:]}socket"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as tab:
            try:
                tab.stdout.readline()
                yield lambda: sim.run(steps)
            finally:
                tab.terminate()


def slowdown(birds, steps):
    return compare(
        f"{steps} steps of {birds:,} birds",
        Side("watched", functools.partial(watched, birds, steps), rounds=3),
        Side("alone", functools.partial(alone, birds, steps), rounds=3),
        at_most=1.2,
    )


test_viewer_slowdown = slowdown(100_000, 100)
test_viewer_slowdown_million = slowdown(1_000_000, 50)


@pytest.mark.parametrize(("birds", "under"), [(100_000, 33), (1_000_000, 333)])
def test_viewer_frames(birds, under):
    with flock(birds) as sim:
        live, picture, seconds = SimulationSource(sim), None, []
        live._charts.catch_up = lambda: None  # metrics have a budget of their own
        for _ in range(5):
            sim.step()
            started = time.perf_counter()
            look, held = live.look(None), picture.keys if picture else ()
            picture = KeyedCanvas(look.canvas, picture)
            pack({"picture": picture.described(held), "status": look.status})
            seconds.append(time.perf_counter() - started)
    record(f"Prepare a frame of {birds:,} birds", 1e3 * min(seconds), "ms", under=under)


@pytest.mark.parametrize(("birds", "under"), [(400, 50), (100_000, 500), (1_000_000, 5000)])
def test_viewer_page(birds, under):
    api = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which(os.environ.get("SWARMCORE_CHROMIUM", "chromium"))):
        pytest.skip("there is no Chromium")
    with flock(birds) as sim, sc.view(sim, browser=False) as viewer, api.sync_playwright() as tool:
        browser = tool.chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page()
        page.goto(viewer.url)
        app = page.wait_for_selector("[data-frames]")
        sim.start(steps=10**6)
        page.wait_for_timeout(2000)
        first, started = int(app.get_attribute("data-frames")), time.perf_counter()
        page.wait_for_timeout(5000)
        frames = int(app.get_attribute("data-frames")) - first
        each = 1e3 * (time.perf_counter() - started) / max(frames, 1)
    record(f"A frame on the page, {birds:,} birds, in software", each, "ms", under=under)
