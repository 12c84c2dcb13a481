"""The form loses nothing that was typed, changes only what was edited, and says what is wrong."""

import json
import random
import shlex
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.runtime import global_generators
from swarmcore.viewer.live import SimulationSource

ROOM = "POLYGON ((0 0, 20 0, 20 9, 0 9, 0 0))"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def do(source, command="reset", **message):
    """Returns the problem that the page would then be shown."""
    source.handle(command, message)
    while source.look(None).status["busy"]:
        threading.Event().wait(0.01)
        source.stamp()
    return source.look(None).status["problem"]


@pytest.fixture
def open_source():
    sources = []

    def opened(world, **changes):
        sources.append(SimulationSource(sc.Scenario.of(world).but(seed=1, **changes), 1))
        return sources[-1]

    yield opened
    for source in sources:
        source.close()


def digest_of_command(source):
    words = shlex.split(source.about["command"])[1:]
    return json.loads(CliRunner().invoke(main, [*words, "--steps", "0", "--json"]).stdout)["digest"]


def test_editing_the_plan_or_a_group_keeps_the_rest(open_source):
    source = open_source("crowd", params={"people.1.count": 20})
    before = source.sim.params
    assert source.about["cast"] == []
    plan = before.plan.replace("(2.7 12.8, 1.1 12.8, 1.1 11.4, 2.7 11.4, 2.7 12.8),", "")
    assert plan != before.plan and do(source, params={"plan": plan}) is None
    assert (source.sim.params.stages, source.sim.params.people) == (before.stages, before.people)
    assert do(source, params={"people.0.count": "5"}) is None
    assert source.sim.agent_count == 25 and source.sim.params.plan == plan
    assert digest_of_command(source) == source.sim.digest()


def test_the_order_of_edits_to_the_cast_does_not_matter(open_source):
    one, other = open_source("flock"), open_source("flock")
    first, second = (name for name, count in one.about["cast"][1:3])
    do(one, agents={first: "3"}), do(one, agents={second: "4"})
    do(other, agents={second: "4"}), do(other, agents={first: "3"})
    assert one.sim.digest() == other.sim.digest() == digest_of_command(other)


MODEL = """import swarmcore as sc
import {name}_rules as rules

class W(sc.World):
    class Params(sc.Params):
        name: str = "a"

    def setup(self):
        self.dots = self.add_population("dots", sc.State)
        self.text = rules.read(self.params.name)

    def step(self):
        rules.act(self)
"""
RULES = "import pathlib, sys\ndef read(name):\n    return {}\ndef act(world):\n    {}\n"


@pytest.fixture
def model(tmp_path, monkeypatch, request):
    name = f"edited{abs(hash(request.node.name))}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path(f"{name}.py").write_text(MODEL.format(name=name))

    def write(act="pass", read="name", before=""):
        Path(f"{name}_rules.py").write_text(before + RULES.format(read, act))
        return f"{name}.py"

    return write


def test_reset_loads_the_new_code_and_a_traceback_quotes_the_old(model, open_source):
    source = open_source(model("1 / 0"))
    model("1 / 1", before="innocent = 1\n")
    assert "1 / 0" in do(source, "step")["detail"]
    model("1 /")
    assert "line 5" in do(source)["detail"]
    model("1 / 2")
    assert do(source) is None and do(source, "step") is None and source.sim.steps == 1


@pytest.mark.parametrize(
    ("act", "title", "detail"),
    [
        ("world.dots['heu'] += 1", "unknown column 'heu'", "line 5"),
        ("raise ValueError('outer') from KeyError('inner')", "outer", "KeyError: 'inner'"),
        ("sys.exit(3)", "sys.exit(3)", "line 5"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt", "line 5"),
    ],
)
def test_an_error_has_its_place_and_its_cause(act, title, detail, model, open_source):
    source = open_source(model(act))
    problem = do(source, "step")
    assert title in problem["title"] and detail in problem["detail"]
    assert do(source) is None


@pytest.mark.parametrize(
    ("read", "text"),
    [
        ("name == 'a' or pathlib.Path(name).read_text()", "secret.txt"),
        ("name == 'a' or pathlib.Path(name).read_text()", "{folder}/secret.txt"),
        ("name == 'a' or pathlib.Path('data', name).read_text()", "../secret.txt"),
        ("name == 'a' or pathlib.Path(name + '.txt').read_text()", "secret"),
        ("name == 'a' or pathlib.Path('data/old_' + name + '.csv').read_text()", "wages"),
    ],
)
def test_a_text_from_the_page_opens_no_file(read, text, model, open_source, tmp_path):
    Path("data").mkdir()
    for name in "secret.txt", "data/old_wages.csv":
        Path(name).write_text("hidden")
    source = open_source(model(read=read))
    problem = do(source, params={"name": text.format(folder=tmp_path)})
    assert "may not choose" in problem["title"] and source.sim.world.text is True


@pytest.mark.parametrize(
    ("read", "text"),
    [
        ("pyarrow.OSFile(f'data/{name}.csv').read()", "wages"),
        ("pyarrow.OSFile('data/%s.csv' % name.lower()).read()", "Wages"),
        ("pyarrow.OSFile(str(pathlib.Path('data') / 'old' / (name + '.csv'))).read()", "rents"),
        ("pyarrow.OSFile('data' + name).read()", "/wages.csv"),
        ("open(f'data/{name}.py').read()", "keys"),
    ],
)
def test_a_completed_name_is_refused_before_c_opens_it(read, text, model, open_source):
    Path("data/old").mkdir(parents=True)
    for name in "wages.csv", "old/rents.csv", "keys.py":
        Path("data", name).write_text("hidden")
    source = open_source(model(read=f"name == 'a' or {read}", before="import pyarrow\n"))
    assert "may not choose" in do(source, params={"name": text})["title"]


@pytest.mark.parametrize("when", ["step", "metrics"])
def test_a_text_opens_no_file_after_set_up(when, model, open_source):
    Path("far").mkdir()
    Path("far/wages").write_text("hidden")
    read = "world.text == 'a' or open('raf'[::-1] + '/' + world.text.lower()).read()"
    file = Path(model(read if when == "step" else "pass"))
    if when == "metrics":
        file.write_text(
            f"{file.read_text()}    def metrics(world):\n        return {{1: {read}}}\n"
        )
    source = open_source(str(file))
    problem = do(source, params={"name": "WAGES"}) or do(source, "step")
    assert "may not choose" in problem["title"]


def test_other_texts_are_taken(model, open_source, tmp_path):
    for name in "results.csv", "day1.txt", "bird":
        Path(name).touch()
    source = open_source(model("open(pathlib.Path.cwd() / f'day{world.now:g}.txt').close()"))
    assert "may not choose" in do(source, params={"name": "day1.txt"})["title"]
    for text in "km/h, or so", "$5", "~10", "/ day", "/2/3", " ", "results", "bird", tmp_path.name:
        assert do(source, params={"name": text}) is None and do(source, "step") is None
        assert source.sim.world.text == text


def test_reset_after_a_failed_one_loads_the_files_as_they_are(model, open_source):
    source = open_source(file := model())
    model(read="1 / 0")
    assert do(source) is not None
    model()
    assert do(source) is None
    extra = Path(f"extra_{file}")
    extra.write_text("n = 0")
    model(read="1 / extra.n", before=f"import {extra.stem} as extra\n")
    assert do(source) is not None
    extra.write_text("n = 2")
    assert do(source) is None and source.sim.world.text == 0.5


def test_new_code_may_lose_an_edited_parameter(model, open_source):
    source = open_source(file := model(), params={"name": "b"})
    code = Path(file).read_text().replace("params.name", "params.top")
    Path(file).write_text(code.replace('name: str = "a"', "top: float | None = 1"))
    assert do(source, params={"top": ""}) is None and source.sim.world.text is None


def test_a_failed_start_leaves_the_global_generators(model, open_source):
    with global_generators.owning():
        source = open_source(model("random.random()", "1 / len(name)", "import random\n"))
        do(source, "step")
        state = random.getstate()
        assert do(source, params={"name": ""}) is not None and random.getstate() == state


def test_the_command_names_a_scenarios_file(open_source, tmp_path):
    (tmp_path / "room.wkt").write_text(f"{ROOM}\n")
    (tmp_path / "a.toml").write_text('world = "wander"\n[params]\nplan = "room.wkt"')
    source = open_source(tmp_path / "a.toml")
    assert "room.wkt" in source.about["command"]
    assert digest_of_command(source) == source.sim.digest()


def test_broken_json_has_its_line(open_source):
    problem = do(open_source("crowd"), params={"lines": '{\n "a": [[0, 0],\n [1, 1]\n}'})
    assert "'lines' is broken JSON, at line 4" in problem["title"]


def test_pasted_json_keeps_its_lines(show, page):
    show(Slow)
    page.fill("[name=rates]", "[1,\n2,,]")
    press(page, "Apply and reset")
    expect(page.get_by_role("alert")).to_contain_text("at line 2")


def test_a_step_back_is_the_step_before(open_source):
    source = open_source("wolfsheep")
    do(source, "step")
    digest = source.sim.digest()
    do(source, "step"), do(source, "step", back=True)
    assert source.sim.digest() == digest


def test_steps_back_add_up_and_need_the_same_data(model, open_source):
    Path("rates.txt").write_text("1")
    slow = "world.now == 1 and time.sleep(0.3)"
    source = open_source(model(slow, "open('rates.txt').close()", "import time\n"))
    source.sim.run(steps=5)
    source.handle("step", {"back": True}), source.handle("step", {"back": True})
    assert source.look(None).status["back_to"] == 3
    assert do(source, "step", back=True) is None and source.sim.steps == 2
    Path("rates.txt").write_text("22")
    assert "rates.txt has changed" in do(source, "step", back=True)["title"]


def test_typed_values_outlast_resets_and_refusals(show, page):
    viewer = show("schelling", seed=1)
    page.fill("[name=size]", "10")
    page.fill("[name=wanted]", "3")
    viewer._session.receive(None, {"do": "reset", "seed": "2"})  # as from another tab
    expect(page.locator("[name=seed]")).to_have_value("2")
    press(page, "Apply and reset")
    expect(page.locator("[aria-invalid=true]")).to_have_count(2)
    viewer._session.receive(None, {"do": "reset", "seed": "2", "mark": "another tab's"})
    press(page, "Reset")
    page.keyboard.press(" ")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("[name=size]")).to_have_value("10")
    page.fill("[name=size]", "101")
    press(page, "Apply and reset")
    expect(page.locator(".command")).to_contain_text("--seed 2 --set size=101 --set wanted=3")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator(".changed")).to_have_count(0)
    expect(page.locator(".clock")).not_to_contain_text("steps")


def test_a_plan_is_uploaded(show, page, tmp_path):
    viewer = show("wander")
    page.fill("[name=plan]", "room.wkt")
    press(page, "Apply and reset")
    expect(page.get_by_role("alert")).to_contain_text("upload")
    (tmp_path / "room.wkt").write_text(f"{ROOM}\n")
    page.get_by_label("Upload plan").set_input_files(tmp_path / "room.wkt")
    expect(page.locator("[name=plan]")).to_have_value(f"{ROOM}\n")
    press(page, "Apply and reset")
    expect(page.locator(".command")).to_contain_text("POLYGON")
    assert viewer._session.source.sim.params.plan == ROOM


class Slow(sc.World):
    class Params(sc.Params):
        endless: bool = False
        rates: list[float] = []

    def setup(self):
        while self.params.endless:
            threading.Event().wait(0.01)

    def step(self):
        pass


def test_a_long_start_shows_and_is_cancelled(show, page):
    show(Slow)
    page.select_option("[name=endless]", "true")
    press(page, "Apply and reset")
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_be_hidden()
    press(page, "Step")
    expect(page.locator("b.step")).to_have_text("1")
    assert "swarmcore set-up" not in [thread.name for thread in threading.enumerate()]


def test_the_gallery_keeps_a_run_and_the_theme_is_remembered(show, page):
    show()
    hello = page.locator(".card", has=page.locator("b:text-matches('^hello')"))
    hello.click()
    press(page, "Step")
    expect(page.locator("b.step")).to_have_text("1")
    page.fill("[name=seed]", "77")
    press(page, "All worlds")
    hello.click()
    expect(page.locator("b.step")).to_have_text("1")
    expect(page.locator("[name=seed]")).to_have_value("77")
    expect(hello).to_be_hidden()
    page.go_back()
    expect(hello).to_be_visible()
    page.go_forward()
    press(page, "Undo")
    page.keyboard.press("t")
    show("hello")
    expect(page.locator(".app")).to_have_attribute("data-theme", "dark")
