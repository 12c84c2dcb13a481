"""The widget's views and its kernel, without a notebook."""

import contextlib
import math
import queue
import sys
import time
import types

import pytest
from IPython.core.events import EventManager, available_events
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.viewer import comm
from swarmcore.viewer.notebook import bundle


@pytest.fixture
def sim():
    with sc.Simulation("flock", seed=1, agents={"bird": 5}) as sim:
        yield sim


@pytest.fixture
def widget(sim):
    """Makes widgets of `sim`. Their `pulses` has the name of each view that gets one."""

    def widget():
        made = stack.enter_context(contextlib.closing(sc.widget(sim)))
        made.pulses = queue.Queue()
        made.send = lambda message, _: message["pulse"] and made.pulses.put(message["view"])
        return made

    with contextlib.ExitStack() as stack:
        yield widget


def say(widget, view, *commands):
    for command in commands:
        widget._handle_custom_msg({"view": view, "do": command}, [])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def play(widget, view, sim):
    steps = sim.steps
    say(widget, view, "join", "play")
    wait_until(lambda: sim.steps > steps)


def test_play_stops_when_the_last_view_leaves(sim, widget):
    player = widget()
    say(player, "second", "join")
    play(player, "first", sim)
    say(player, "first", "leave")
    assert sim.running
    say(player, "second", "leave")
    assert not sim.running
    play(player, "third", sim)


def test_widgets_of_one_simulation_steer_one_run(sim, widget):
    old = widget()
    play(old, "old", sim)
    new = widget()
    assert not sim.running
    play(old, "old", sim)
    say(new, "new", "join", "reset")
    wait_until(lambda: sim.steps == 0 and not sim.running)
    old.close()
    play(new, "new", sim)
    with pytest.raises(sc.InputError, match="seed"):
        sc.widget(sim, seed=2)
    new.close()
    assert not sim.running
    play(widget(), "later", sim)


def test_the_programs_run_outlives_every_view(sim, widget):
    sim.start(until=math.inf, speed=50)
    say(widget(), "view", "join", "leave")
    widget()
    assert sim.running and not sim.paused
    sim.stop()


def test_play_stops_when_no_view_answers_unless_a_cell_is_running(sim, widget, monkeypatch):
    shell = types.SimpleNamespace(events=EventManager(None, available_events))
    monkeypatch.setattr(sys.modules["IPython"], "get_ipython", lambda: shell)
    monkeypatch.setattr(comm, "PULSE", 0.005)
    player = widget()
    say(player, "view", "join", "play")
    shell.events.trigger("pre_run_cell", None)
    for _ in range(3 * comm.MOST_MISSED):
        assert player.pulses.get(timeout=30) == "view"
    assert sim.running
    shell.events.trigger("post_run_cell", None)
    wait_until(lambda: not sim.running)
    player.close()
    assert not any(shell.events.callbacks.values())


HOST = """async (code) => {
  const url = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
  window.outbox = [];
  const on = (name, listener) => name === "msg:custom" && (window.deliver = listener);
  const model = { send: (message) => outbox.push(message), on };
  (await import(url)).default.render({ model, el: document.body });
}"""


def test_a_view_follows_vs_code_and_notices_a_silent_kernel(page):
    page.clock.install()
    page.evaluate(HOST, bundle())
    for kind, theme in {"high-contrast": "dark", "high-contrast-light": "light"}.items():
        page.evaluate(f"document.body.dataset.vscodeThemeKind = 'vscode-{kind}'")
        expect(page.locator(".app")).to_have_attribute("data-theme", theme)
    alert = page.get_by_role("alert")
    answer = "playing => deliver({ view: outbox[0].view, playing }, [])"
    page.evaluate(answer, False)
    page.clock.run_for(60_000)
    expect(alert).to_be_hidden()
    page.evaluate(answer, True)
    page.clock.run_for(8_000)
    expect(alert).to_contain_text("does not answer")
    page.evaluate(answer, True)
    expect(alert).to_be_hidden()
    assert page.evaluate("outbox.at(-1).do") == "join"
