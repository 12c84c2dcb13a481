"""Choosing an agent, and what is shown of it."""

import pytest
from playwright.sync_api import expect

import swarmcore as sc
from swarmcore.viewer.live import SimulationSource
from swarmcore.viewer.picking import Picker
from swarmcore.viewer.recorded import RecordingSource


class Life(sc.State, inner="scratch", labels={"mood": ["calm", "cross"]}):
    age: int = 0
    mood: int = 1
    team: int = 1
    scratch: float = 0.0


class Brief(sc.World):
    """Two agents at one point. The second goes in step 4."""

    def setup(self):
        self.all = self.add_population("all", Life, sc.ContinuousSpace((4, 4)))

    def populate(self):
        self.all.add(count=2, at=[(2, 2)] * 2)

    def step(self):
        self.all["age"] += 1
        self.all.remove((self.all["age"] == 4) & (self.all.ids == 1))

    def looks(self, population):
        return sc.Look("team", size=1, categories=["north", "south"])


def test_clicks_at_one_place_go_through_its_agents():
    canvas, picker, chosen = sc.Canvas(), Picker(), [None]
    canvas.markers([(0, 0), (0, 0), (0.9, 0)], 0.2, ids=[1, 2, 3])
    for x in (0, 0.01, 0, 0, 0.9, 0.9, 9):
        chosen.append(picker.pick(canvas, x, 0, 1, chosen[-1]))
    assert chosen[1:] == [2, 1, 3, 2, 3, 2, None]
    assert [picker.pick(canvas, 0, 0, 1, None) for _ in range(2)] == [2, 2]  # let go in between


def test_an_agent_keeps_its_last_state_though_that_was_not_drawn(tmp_path):
    with sc.Simulation(Brief, seed=1) as sim:
        sim.record(tmp_path / "run")
        live = SimulationSource(sim)
        look = live.look(1)
        assert (look.agent["mood"], look.agent["team"], look.last_seen) == ("cross", "south", None)
        assert "scratch" not in look.agent
        sim.run(9)
        look = live.look(1)
        assert (look.agent["age"], look.last_seen, look.status["problem"]) == (3, 3, None)
        live.close()
    replay = RecordingSource(tmp_path / "run")
    for frame, age, last_seen in [(0, 0, None), (9, 3, 3), (2, 2, None), (4, 3, 3)]:
        replay.handle("seek", {"frame": frame})
        look = replay.look(1)
        assert (look.agent["age"], look.last_seen) == (age, last_seen)


@pytest.mark.parametrize("world", ["crowd", "clinic"])
def test_stages_have_names_and_inner_columns_are_left_out(world, tmp_path):
    with sc.Simulation(world, seed=1) as sim:
        sim.run(until=0.1 if world == "crowd" else 60)
        sim.record(tmp_path / "run").close()
        member = next(iter(sim.world.journeys.population))
        for source in SimulationSource(sim), RecordingSource(tmp_path / "run"):
            state = source.look(member.id).agent
            source.close()
            assert state["stage"] == sim.world.journeys.stage(member.stage).name
            assert isinstance(state["journey"], str)
            assert state.get("urgency", "routine") in ("urgent", "routine")
            assert not state.keys() & {"came_from", "goal", "aim_x", "stiffness", "set_out"}


@pytest.mark.parametrize("options", [{"inner": ["agee"]}, {"labels": {"agee": ["a"]}}])
def test_a_misspelt_column_is_refused(options):
    with pytest.raises(sc.InputError, match=r"agee.*age"):
        type(Life)("Wrong", (Life,), {}, **options)


def test_the_page_picks_the_next_and_says_that_it_is_gone(show, page):
    with sc.Simulation(Brief, seed=1) as sim:
        show(sim)
        scene, title = page.locator(".scene"), page.locator(".agent h2")
        for id in (1, 0, 1):
            scene.click()
            expect(title).to_have_text(f"Agent {id}")
        sim.run(6)
        expect(title).to_have_text("Agent 1 is gone")
        expect(page.locator("dt:text-is('last seen') + dd")).to_have_text("at time 3")
        expect(page.locator("dt:text-is('age') + dd")).to_have_text("3")
