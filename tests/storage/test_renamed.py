"""Files open with an agent that has been renamed, merged or given another form."""

import sys
from types import ModuleType

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.render.replay import Replay

OLD = """
class Tallier(sc.Agent[sc.Actions]):
    def __init__(self, by=1):
        self.by, self.seen = by, []

    def update(self, actions):
        self.seen.append(self.by * actions.random.random())

class Teller(Tallier):
    pass

class Idler(sc.Agent[sc.Actions]):
    def update(self, actions):
        pass

class Idlers(sc.BatchAgent[sc.BatchActions]):
    def update(self, actions):
        pass

class Hoarders(Idlers):
    def __init__(self):
        self.hoard = 3
"""


class Clerk(sc.Agent[sc.Actions]):
    def __init__(self, by=1):
        self.by, self.seen = by, []

    def update(self, actions):
        self.seen.append(self.by * actions.random.random())


class Guest(sc.Agent[sc.Actions]):
    def update(self, actions):
        pass


class Guests(sc.BatchAgent[sc.BatchActions]):
    def update(self, actions):
        pass


class Office(sc.World):
    def setup(self):
        self.staff = self.add_population("staff", (sc.Actions, sc.BatchActions))


def registry(**agents):
    """Each agent is given as its class, and then what it was formerly."""
    made = sc.Registry()
    made.add_world("office", Office)
    for name, (cls, *formerly) in agents.items():
        made.add_agent(name, cls, formerly=formerly)
    return made


def started(agents, names):
    sim = sc.Simulation("office", seed=1, agents=agents, registry=names, compile=False)
    sim.run(steps=2)
    return sim


@pytest.fixture
def stored(tmp_path):
    """Run the cast that `make(old)` gives, with a module `old` that is then gone."""

    def run(make):
        old = sys.modules["old"] = ModuleType("old")
        exec("import swarmcore as sc" + OLD, vars(old))
        classes = {k: cls for k, cls in vars(old).items() if isinstance(cls, type)}
        names = registry(**{name.lower(): [cls] for name, cls in classes.items()})
        try:
            with started(make(old), names) as sim:
                sim.record(tmp_path / "run").close()
                sim.save(tmp_path / "a")
        finally:
            del sys.modules["old"]
            for cls in classes.values():
                cls.__module__ = "gone"  # they outlive their module
        return tmp_path / "a"

    return run


def assert_same(loaded, new):
    assert loaded.table()["kind"].tolist() == new.table()["kind"].tolist()
    for _ in range(2):
        assert loaded.digest() == new.digest()
        loaded.step(), new.step()


CLERK = Clerk, "tallier", "teller"


def test_two_agents_become_one_and_keep_their_memories(stored):
    path, names = stored(lambda old: {"tallier": 2, "teller": 3}), registry(clerk=CLERK)
    loaded, new = sc.load(path, registry=names), started({"clerk": 5}, names)
    assert_same(loaded, new)
    loaded.reset(), new.reset()
    assert_same(loaded, new)


def test_only_the_name_changes(tmp_path):
    started({"tallier": 2}, registry(tallier=[Clerk])).save(tmp_path / "a")
    names = registry(clerk=[Clerk, "tallier"], tallier=[Guest])  # and another has taken it
    assert_same(sc.load(tmp_path / "a", registry=names), started({"clerk": 2}, names))


def test_what_a_factory_made_stays_apart(stored):
    path = stored(lambda old: {"tallier": 2, (lambda: old.Teller(5)): 1})
    names, agents = registry(clerk=CLERK), {"clerk": 2, (lambda: Clerk(5)): 1}
    assert_same(sc.load(path, registry=names), started(agents, names))


@pytest.mark.parametrize("cls", [Guest, Guests])
def test_a_change_of_form_among_agents_with_memories(stored, cls):
    path = stored(lambda old: {"idlers": 2, "idler": 1, "tallier": 2})
    names = registry(clerk=CLERK, guest=[cls, "idler", "idlers"])
    assert_same(sc.load(path, registry=names), started({"guest": 3, "clerk": 2}, names))


@pytest.mark.parametrize(("was", "cls"), [("Hoarders", Guest), ("Tallier", Guests)])
def test_attributes_are_not_dropped_in_a_change_of_form(stored, was, cls):
    path = stored(lambda old: {was.lower(): 2})
    with pytest.raises(sc.InputError, match="cannot move between forms"):
        sc.load(path, registry=registry(guest=[cls, was.lower()]))


def test_an_undeclared_class_is_asked_for(stored):
    path = stored(lambda old: {"teller": 2})
    with pytest.raises(sc.InputError, match="needs the class old:Teller"):
        sc.load(path, registry=registry(clerk=[Clerk, "tallier"]))


def test_a_class_that_still_exists_is_itself():
    names = registry(clerk=[Clerk, "guest"], guest=[Guest])
    sim = started({"guest": 2}, names)
    assert_same(sim.fork(), sim)


def test_a_replay_shows_the_present_names(stored):
    folder = stored(lambda old: {"tallier": 2, "teller": 1, "idler": 1}).with_name("run")
    replay = Replay(folder, registry(clerk=CLERK))
    assert [legend.names for legend in replay.paint(0).legends] == [("clerk", "idler")]
    assert replay.note is None and replay.inspect(0, 2)["kind"] == "clerk"
    staff = replay._painters[0].staff
    assert np.array_equal(staff.is_kind(Clerk), staff.table()["kind"] == "clerk")
    assert staff.is_kind("clerk").sum() == 3
    assert sc.open_recording(folder).table("staff")["kind"][2] == "teller"


@pytest.mark.parametrize("amount", [1, [Clerk()]])
def test_a_program_is_told_the_present_name(amount):
    names = registry(clerk=CLERK)
    with pytest.raises(sc.InputError, match="'teller' is now called 'clerk'"):
        started({"teller": amount}, names)
    assert names.agent_names() == ["clerk"] and not names.problems()


@pytest.mark.parametrize("formerly", ["old", None, [Guest], [""], ["a:B"], ["a b"], ["clerk"]])
def test_a_bad_declaration_registers_nothing(formerly):
    names = sc.Registry()
    with pytest.raises(sc.InputError, match="formerly"):
        names.add_agent("clerk", Clerk, formerly=formerly)
    assert not names.agent_names()


def test_two_agents_cannot_have_one_past():
    with pytest.raises(sc.InputError, match="both claim the former agent name 'tallier'"):
        registry(clerk=[Clerk, "tallier"], guest=[Guest, "tallier"])
