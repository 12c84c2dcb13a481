"""The profiler, the checks and the commands, on worlds of rules."""

import time
from pathlib import Path

import pytest
from click.testing import CliRunner
from rule_worlds import Job, Person, Purse, Town, earn, live, spread

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.testing import CheckError, Scene, check_world

FILE = Path(__file__).with_name("rule_worlds.py")


def invoke(command, *arguments):
    return CliRunner().invoke(main, [command, f"{FILE}:Town", *arguments])


def dawdle(me):
    if me.id == 3:
        time.sleep(0.004)


class Saving(sc.Actions[Purse]):
    pass


class Saver(sc.Agent[Saving]):
    def update(self, actions):
        pass


class Mixed(sc.World):
    class Params(sc.Params):
        order: str = "together"

    default_agents = {Saver: 100}

    def setup(self):
        self.savers = self.add_population("savers", Saving, order=self.params.order)

    def step(self):
        self.savers.ask(earn)
        self.savers.act()
        self.savers.ask(dawdle, where=self.savers.ids < 50)
        self.savers.ask(lambda me: None, where=self.savers.ids < 7)


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_the_profile_keeps_each_rule_apart_from_the_agents(order):
    with sc.Simulation(Mixed, params={"order": order}, seed=1, compile=True) as sim:
        sim.run(steps=2)
        report = sc.profile(sim, steps=5)
    rows = {row["name"].partition(":")[0]: row for row in report["classes"]}
    assert {name: (r["turns"], r["native_turns"], r["form"]) for name, r in rows.items()} == {
        "earn": (500, 500, "rule"),
        "Saver": (500, 500, "python"),
        "dawdle": (250, 245, "rule"),
        "lambda at test_rules_in_tools.py": (35, 35, "rule"),
    }
    assert sum(row["seconds"] for row in rows.values()) == pytest.approx(report["parts"]["turns"])
    assert report["classes"][0]["name"] == "dawdle"
    (why,) = report["interpreted"]
    assert (why["agent"], why["turns"], why["code"]) == ("dawdle", 5, "time.sleep(0.004)")


def test_the_profile_of_a_state_alone_has_only_rules():
    report = sc.profile(Town, seed=1, compile=False)
    assert report["digest"] == sc.run(Town, seed=1)["digest"]
    assert {(r["name"], r["form"]) for r in report["classes"]} == {
        ("spread", "rule"),
        ("live", "rule"),
    }
    assert sum(row["turns"] for row in report["interpreted"]) == report["agent_steps"]
    assert "Thing" not in invoke("profile", "--json").output


def test_a_world_of_rules_passes_every_check(mpiexec_path):
    report = check_world(f"{FILE}:Town", steps=4)
    assert all(each.status == "passed" for each in report.findings), report
    assert "with 8,400 agents" in report["threads"].message
    assert "turns as machine code" in report["compiled"].message


def test_rules_and_agents_are_both_tried_on_threads():
    message = check_world(Mixed, steps=2, only="threads")["threads"].message
    assert "rules: the same on 4 threads, with 8,400 agents" in message
    assert "the turns of dawdle, <lambda> were not shared out" in message
    assert "agents: the same on 4 threads" in message


@pytest.mark.parametrize(
    ("rule", "check", "cause"),
    [
        ("closure", "resume", "the variable count"),
        ("partial", "resume", "Bank.rule"),
        ("object", "resume", "Bank.rule"),
        ("default", "seed", "the default of 'seen'"),
        ("global", "seed", "the global COUNTS"),
    ],
)
def test_state_that_a_rule_hides_is_found(rule, check, cause):
    with pytest.raises(CheckError) as caught:
        check_world(f"{FILE}:Bank", params={"rule": rule}, steps=4, only=check)
    assert cause in caught.value.report[check].cause


def test_a_difference_names_categories():
    class Fickle(Town):
        runs = []

        def populate(self):
            self.people.add(count=1, stage="ill" if self.runs else "well")
            self.runs.append(1)

    with pytest.raises(CheckError, match="'ill' instead of 'well'"):
        check_world(Fickle, steps=1, only="seed")


def test_a_scene_runs_a_rule():
    with Scene(Town, seed=1) as scene:
        ill = scene.add(Person, at=(5, 5), stage="ill", job=Job.FARMER)
        near, far = scene.add(at=(5, 6)), scene.add(at=(15, 15), infector=ill)
        for _ in range(20):
            scene.ask(spread, ill)
        assert (near.stage, near.infector, far.stage) == ("ill", ill, "well")
        scene.ask(live, ill, near, order="by_id")
        assert ill.position != (5, 5)
        assert far.position == (15, 15)
        with pytest.raises(sc.InputError, match=r"use ask\(rule"):
            scene.turn(ill)
        with pytest.raises(sc.InputError, match="no population has the State Purse"):
            scene.add(Purse)


def test_describe_lists_the_columns():
    assert "one of well, ill, immune" in invoke("describe").output
    (people,) = sc.describe(Town)["populations"]
    columns = {each["name"]: each for each in people["columns"]}
    assert columns["job"]["categories"] == ["FARMER", "SMITH", None]
    assert (columns["rank"]["default"], columns["infector"]["type"]) == ("LOW", "reference")


def test_a_cast_is_refused_with_the_reason():
    result = invoke("run", "--agents", "people=100")
    assert result.exit_code == 2
    assert "has a State alone" in result.output


def test_a_sweep_names_categories():
    result = sc.sweep(Town, {"people": [20]}, seed=1, workers=1)
    assert result.table.select(["trade", "top"]).to_pylist() == [{"trade": "SMITH", "top": "HIGH"}]
