import contextlib
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.viewer.recorded import RecordingSource

RELEASED = Path(__file__).parent.parent / "storage" / "fixtures" / "released-1"


def facts(path):
    return RecordingSource(path).about["recording"]


def fail():
    raise ValueError("broken")


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("event", "words"),
    [(int, "run ended."), (fail, "failed"), (interrupt, "stopped"), (None, "stopped")],
)
def test_it_says_how_the_run_ended(event, words, tmp_path):
    with sc.Simulation("hello", seed=1) as sim, contextlib.suppress(ValueError, KeyboardInterrupt):
        sim.record(tmp_path / "run")
        sim.world.schedule(1.5, event or sim.stop)
        sim.run(3)
    assert words in facts(tmp_path / "run")["ending"]


def test_a_run_that_is_alive_is_told_from_one_that_was_killed(tmp_path):
    with sc.Simulation("hello", seed=1) as sim:
        sim.record(tmp_path / "run")
        sim.run(1)
        source = RecordingSource(tmp_path / "run")
        assert "being written" in source.about["recording"]["ending"]
        shutil.copytree(tmp_path / "run", tmp_path / "killed")
        sim.run(2)
    source.look(None)
    assert (source.about["last"], source.about["recording"]["whole"]) == (3, True)
    assert "killed" in facts(tmp_path / "killed")["ending"]


def test_it_lists_what_was_not_recorded(tmp_path):
    sc.run("wolfsheep", seed=1, steps=1, record=tmp_path / "run", record_columns="x,y")
    missing = facts(tmp_path / "run")["missing"]
    assert "the field grass" in missing and any("energy" in each for each in missing)
    assert "announcements" in facts(RELEASED / "hello")["missing"][0]


def test_a_changed_folder_is_opened_again_whole(tmp_path):
    run, checkpoint = tmp_path / "run", tmp_path / "a.ckpt"
    sc.run("hello", seed=1, steps=2, record=run, checkpoint=checkpoint)
    shutil.copy(checkpoint, early := tmp_path / "early.ckpt")
    source = RecordingSource(run)

    def shown():
        status = source.look(None).status
        return status["frame"], source.about["last"], source.about["recording"]["change"]

    source.handle("seek", {"frame": 2})
    sc.resume(checkpoint, until=5)
    assert shown()[:2] == (2, 5) and "continued" in shown()[2]
    sc.resume(early, until=3, overwrite=True)
    assert shown()[:2] == (0, 3) and "cut" in shown()[2]
    shutil.rmtree(run)
    view = source.look(None)
    assert not view.canvas.layers and not source.about["charts"]["series"]
    assert "has changed" in view.status["problem"]["title"]
    sc.run("flock", seed=2, steps=1, record=run)
    assert shown()[:2] == (0, 1) and "replaced" in shown()[2]
    assert source.about["name"] == "flock"


def test_the_page_shows_the_run_and_follows_an_overwrite(show, page, tmp_path):
    sc.run("hello", seed=2**62 + 1, steps=3, record=tmp_path / "run")
    show(tmp_path / "run")
    panel = page.locator(".recording")
    for text in (str(tmp_path / "run"), str(2**62 + 1), "The run ended."):
        expect(panel).to_contain_text(text)
    expect(page.locator(".said")).to_be_hidden()
    page.get_by_role("slider", name="Time").fill("1")
    expect(page.locator(".said")).to_contain_text("How do you do?")
    sc.run("virus", seed=5, steps=2, record=tmp_path / "run", overwrite=True)
    expect(panel.get_by_role("status")).to_contain_text("another run has replaced")
    expect(panel).to_contain_text("Parameters")
    expect(page.locator(".said")).to_be_hidden()
    expect(page.locator(".readings")).to_contain_text("infected")
    expect(page.locator(".readings")).not_to_contain_text("lines")
