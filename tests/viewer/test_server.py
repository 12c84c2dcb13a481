"""The server, as a client of its own would meet it."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pydantic
import pytest
from click.testing import CliRunner
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.runtime.simulation import internals_of
from swarmcore.viewer.editing.edits import params_from


def get(viewer, name="", path=None, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", viewer.port)) as connection:
        connection.request("GET", path or f"/{viewer._token}/{name}", headers=headers)
        with connection.getresponse() as response:
            return response


def tab_of(viewer, **options):
    return connect(f"ws{viewer.url[4:]}socket", max_size=None, proxy=None, **options)


def frame_of(tab):
    data = tab.recv(30)
    return json.loads(data[4 : 4 + int.from_bytes(data[:4], "little")])


def ask(tab, wanted, **message):
    """Send a command, and take frames until one's status is as wanted."""
    tab.send(json.dumps(message))
    while True:
        frame = frame_of(tab)
        tab.send('{"do": "drawn"}')
        if wanted(frame["status"]):
            return frame


def refusal(viewer, **message):
    with tab_of(viewer) as tab:
        before = ask(tab, lambda status: True, do="select")["status"]["problem"]
        frame = ask(tab, lambda status: status["problem"] not in (None, before), **message)
        return frame["status"]["problem"]["title"]


def test_it_wants_its_token_host_and_origin(view):
    viewer = view("hello")
    assert viewer.url.startswith("http://127.0.0.1:")
    assert "default-src 'none'" in get(viewer).headers["Content-Security-Policy"]
    assert get(viewer, "app.js", Host=f"localhost:{viewer.port}").status == 200
    for path in ["/", "/app.js", "/wrong/", "/wrong/socket", "/%C3%A9/"]:
        assert get(viewer, path=path).status == 403
    assert get(viewer, Host=f"other.test:{viewer.port}").status == 403
    assert get(viewer, Origin="http://other.test").status == 403
    assert get(viewer, "../server.py").status == 404
    for origin in ["http://other.test", "null", "http://127.0.0.1"]:
        with pytest.raises(InvalidStatus, match="403"), tab_of(viewer, origin=origin):
            pass


def test_it_takes_as_many_cookies_as_a_browser_keeps(view):
    viewer = view("hello")
    cookies = "; ".join(f"c{k}={'x' * 4090}" for k in range(180))
    assert get(viewer, Cookie=cookies).status == get(viewer, "app.js", cookie=cookies).status == 200
    assert get(viewer, Cookie=cookies, Origin="http://other.test").status == 403
    with tab_of(viewer, additional_headers={"Cookie": cookies}) as tab:
        assert frame_of(tab)["about"]["name"] == "hello"
    try:
        assert get(viewer, Cookie=cookies * 2).status == 431
    except ConnectionError:
        assert get(viewer).status == 200  # it hung up before all was sent, and serves on


def test_a_message_may_hold_a_floor_plan_but_has_a_limit(view):
    with tab_of(view("flock")) as tab:
        ask(tab, lambda status: status["steps"] == 1, do="step", text="x" * 15_000_000)
        with pytest.raises(ConnectionClosed):
            ask(tab, lambda status: status["steps"] == 2, do="step", text="x" * 17_000_000)


def test_the_page_can_name_no_file(view, tmp_path):
    (tmp_path / "plan.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))")
    (tmp_path / "model.py").write_text("raise RuntimeError('it ran')")
    (tmp_path / "run.toml").write_text("world = 'flock'")
    gallery, wander = view(), view("wander")
    for name in ["model.py", "run.toml"]:
        assert "flock" in refusal(gallery, do="open", world=str(tmp_path / name))
    assert "plan" in refusal(wander, do="reset", params={"plan": str(tmp_path / "plan.wkt")})
    assert "agent" in refusal(wander, do="reset", agents={"model.py:Agent": "1"})
    assert "speed" in refusal(wander, do="speed", speed="fast")


def test_parameters_that_name_files_or_code_are_refused():
    class Inner(sc.Params):
        files: list[Path] = []

    class Outer(sc.Params):
        path: Path | None = None
        inner: dict[str, Inner] = {}
        code: pydantic.ImportString = "math"
        typed: pydantic.ImportString[int] | None = None

    for name in Outer.model_fields:
        with pytest.raises(sc.InputError, match="may not choose"):
            params_from(Outer, {name: "x"})


def test_a_stalled_or_closed_tab_gets_one_frame_and_stops_nothing(view):
    with sc.Simulation("flock", seed=1) as sim:
        viewer = view(sim)
        with tab_of(viewer) as stalled, tab_of(viewer) as lively:
            frame_of(stalled)
            sim.run(steps=50)
            ask(lively, lambda status: status["steps"] == 50, do="select", x=9, y=9, slack=99)
            with pytest.raises(TimeoutError):
                stalled.recv(0)
            stalled.send('{"do": "drawn"}')
            frame = frame_of(stalled)
            assert frame["status"]["steps"] == 50
            assert any(list(layer) == ["key"] for layer in frame["picture"]["layers"])
            ask(lively, lambda status: status["playing"], do="play")
        reached = threading.Event()
        sim.submit(sim.subscribe, lambda _: reached.set(), every=3)
        assert reached.wait(30)
        viewer.close()
        assert not internals_of(sim).owner.closed and not viewer._session.tabs
        assert sim.digest() == sc.run("flock", seed=1, steps=sim.steps)["digest"]


def test_a_programs_own_run_is_paused_and_stepped_but_not_ended(view):
    with sc.Simulation("flock", seed=1) as sim, tab_of(view(sim)) as tab:
        run = sim.start(steps=10**6)
        ask(tab, lambda status: status["playing"], do="select")
        steps = ask(tab, lambda status: not status["playing"], do="pause")["status"]["steps"]
        ask(tab, lambda status: status["steps"] > steps and not status["playing"], do="step")
        assert sim.steps == steps + 1
        ask(tab, lambda status: status["problem"], do="reset")
        assert not run.done()


def test_play_rests_at_the_end_that_was_given(view):
    with tab_of(view("flock", steps=3)) as tab:
        ask(tab, lambda status: status["steps"] == 3 and not status["playing"], do="play")


def test_a_busy_port_and_no_browser_still_give_a_url():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        command = [sys.executable, "-m", "swarmcore", "view", "flock", "--port", port]
        with subprocess.Popen(
            [*command, "--set", "size=40"],
            env=os.environ | {"PATH": "", "BROWSER": "", "DISPLAY": "", "WAYLAND_DISPLAY": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                url = process.stdout.readline().strip()
                with connect(f"ws{url[4:]}socket", proxy=None) as tab:
                    assert frame_of(tab)["about"]["name"] == "flock"
            finally:
                process.send_signal(signal.SIGTERM)
            assert "is not free" in process.stderr.read()
    assert process.returncode == 0


@pytest.mark.parametrize(
    "words", ["nothing", "--seed 1", "--set a=1", "flock --port 99999", "flock --steps -1"]
)
def test_bad_input_is_one_line(words):
    result = CliRunner().invoke(main, ["view", "--no-browser", *words.split()])
    assert result.exit_code == 2 and result.output.startswith("Error: ")
