"""Checkpoints. Run as a script, this writes the fixture of the present version."""

import copy
import json
import random
import signal
import subprocess
import sys
import traceback
import zipfile
from pathlib import Path

import numpy as np
import pytest

import swarmcore as sc
from swarmcore.storage import checkpoint

FIXTURES = Path(__file__).parent / "fixtures"
WORLDS = sc.Registry.installed().world_names()
MODEL = """
import dataclasses, os, signal
import swarmcore as sc

@dataclasses.dataclass
class Tally:
    draws: list

class Walker(sc.Agent[sc.Actions]):
    def __init__(self):
        self.tally = Tally([])

    def update(self, actions):
        self.tally.draws.append(actions.random.random())

class Scripted(sc.World):
    default_agents, default_steps = {Walker: 3}, 9

    def setup(self):
        self.walkers = self.add_population("walkers", sc.Actions)
        self.tally = Tally([])
        self.every(2.5, self.note, Tally([1]))

    def note(self, tally):
        self.tally.draws.append(self.random.random() + tally.draws[0])

    def step(self):
        self.walkers.act()
        if self.now == 4 and "SEND" in os.environ:
            signal.raise_signal(int(os.environ["SEND"]))

if __name__ == "__main__":
    sim = sc.Simulation(Scripted, seed=1)
    sim.run(4)
    sim.save("script.ckpt")
    sim.run()
    print(sim.digest())
"""


def python(*arguments, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=120)


def started(world="flock", steps=3, **options):
    sim = sc.Simulation(world, seed=1, threads=1, **options)
    sim.run(steps) if sim.world.dt else sim.run(until=steps)
    return sim


def further(sim, steps=3):
    sim.run(steps) if sim.world.dt else sim.run(until=sim.now + steps)
    return sim.digest()


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in contents.items():
            archive.writestr(name, data)


@pytest.fixture
def saved(tmp_path):
    started(agents={"bird": 50}).save(tmp_path / "a.ckpt")
    return tmp_path / "a.ckpt"


def test_every_world_goes_on_in_a_new_process(tmp_path):
    expected = []
    for world in WORLDS:
        started(world).save(tmp_path / world)
        expected.append(started(world, 6).digest())
    code = """
import sys, swarmcore as sc
for name in sys.argv[1:]:
    sim = sc.load(name)
    sim.run(3) if sim.world.dt else sim.run(until=6)
    print(sim.digest())
"""
    done = python("-c", code, *WORLDS, cwd=tmp_path)
    assert done.stdout.split() == expected, done.stderr


@pytest.mark.parametrize("agent", ["bird-numpy", "bird-python"])
def test_other_forms_go_on_and_reset(agent, tmp_path):
    sim = started(agents={agent: 20})
    sim.save(tmp_path / "a")
    loaded = sc.load(tmp_path / "a")
    assert further(loaded) == further(sim)
    loaded.reset()
    assert further(loaded, 6) == sim.digest()


def test_the_plan_file_is_not_needed_again(tmp_path):
    plan = tmp_path / "room.wkt"
    plan.write_text("POLYGON ((0 0, 20 0, 20 9, 0 9, 0 0))")
    sim = started("wander", params={"plan": str(plan)})
    sim.save(tmp_path / "a")
    plan.unlink()
    assert further(sc.load(tmp_path / "a")) == further(sim)


def test_a_structured_array_keeps_its_type(tmp_path):
    sim = started("hello")
    sim.world.kept = np.ones(2, [("a", "<i2", (2, 3)), ("b", [("c", "<f4", 2), ("d", "<U3")])])
    sim.save(tmp_path / "a")
    kept = sc.load(tmp_path / "a").world.kept
    assert (kept.dtype, kept.tobytes()) == (sim.world.kept.dtype, sim.world.kept.tobytes())


def test_a_script_with_dataclasses_is_resumed_as_a_file(tmp_path):
    (tmp_path / "scripted.py").write_text(MODEL)
    digest = python("scripted.py", cwd=tmp_path).stdout.strip()
    with pytest.raises(sc.InputError, match="--world"):
        sc.load(tmp_path / "script.ckpt")
    result = sc.resume(tmp_path / "script.ckpt", world=tmp_path / "scripted.py", steps=5)
    assert result["digest"] == digest


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_resuming_finishes(number, tmp_path, monkeypatch):
    file = tmp_path / "signalled.py"
    file.write_text(MODEL)
    with monkeypatch.context() as patch:
        patch.setenv("SEND", str(int(number)))
        options = "--seed", 1, "--steps", 7, "--checkpoint", tmp_path / "a"
        done = python("-m", "swarmcore", "run", file, *options)
    assert done.returncode == 128 + number, done.stderr
    assert checkpoint.read_checkpoint(tmp_path / "a")[0]["steps"] == 4
    done = python("-m", "swarmcore", "resume", tmp_path / "a", "--world", file, "--json")
    assert json.loads(done.stdout)["digest"] == sc.run(file, seed=1, steps=7)["digest"]


def test_a_bare_simulation(tmp_path):
    sim = sc.Simulation(seed=1, resolution=1e-3)
    sim.random.random()
    sim.run(until=5)
    sim.save(tmp_path / "a")
    loaded = sc.load(tmp_path / "a")
    assert (loaded.world, loaded.now, loaded.random.random()) == (None, 5, sim.random.random())


def test_killed_saves_leave_the_last_one_and_one_leftover(saved):
    code = """
import os, sys, swarmcore as sc
os.fsync = lambda descriptor: os.kill(os.getpid(), 9)
sc.Simulation("hello").save(sys.argv[1])
"""
    before = saved.read_bytes()
    for _ in range(2):
        assert python("-c", code, saved).returncode == -9
        assert saved.read_bytes() == before
        assert len(list(saved.parent.iterdir())) == 2
    sc.load(saved).save(saved)
    assert list(saved.parent.iterdir()) == [saved]


def test_a_living_writers_file_is_left_alone(saved):
    with checkpoint.replacing_alone(saved) as file:
        file.write(saved.read_bytes())
        file.flush()
        started("hello").save(saved)
    assert sc.load(saved).name == "flock"


def test_a_full_disk_leaves_the_last_one(saved):
    code = """
import resource
from swarmcore.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
main()
"""
    before = saved.read_bytes()
    options = "--steps", 2, "--checkpoint", saved, "--overwrite"
    done = python("-B", "-c", code, "run", "flock", *options)
    assert done.returncode == 2 and "cannot write the checkpoint" in done.stderr, done.stderr
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


class Forgetful(sc.World):
    class Params(sc.Params):
        lambda_at: int = -1
        fail_at: int = -1

    def setup(self):
        if self.params.lambda_at == 0:
            self.schedule(1e6, lambda: None)

    def step(self):
        if self.now == self.params.lambda_at:
            self.schedule(1e6, lambda: None)
        if self.now == self.params.fail_at:
            raise ZeroDivisionError


@pytest.mark.parametrize("step", [0, 1])
def test_a_lambda_is_found_at_the_start(step, tmp_path):
    with pytest.raises((sc.InputError, sc.StateError), match="lambda"):
        sc.run(Forgetful, params={"lambda_at": step, "fail_at": 2}, checkpoint=tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_a_failed_run_leaves_its_last_interval(tmp_path):
    with pytest.raises(ZeroDivisionError):
        sc.run(Forgetful, params={"fail_at": 8}, checkpoint=tmp_path / "a", checkpoint_every=3)
    assert sc.load(tmp_path / "a").steps == 6
    assert sc.resume(tmp_path / "a", params={"fail_at": -1})["steps"] == 100


def test_saving_by_the_clock_changes_nothing(tmp_path):
    straight = sc.run("flock", seed=1, steps=30)["digest"]
    for _ in range(5):
        options = {"checkpoint": tmp_path / "a", "checkpoint_seconds": 1e-4, "overwrite": True}
        assert sc.run("flock", seed=1, steps=30, **options)["digest"] == straight
        assert sc.load(tmp_path / "a").digest() == straight


def test_truncated_and_foreign_files(saved):
    whole = saved.read_bytes()
    for size in (0, 10, 100, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(sc.InputError, match="truncated"):
            sc.load(saved)
    for write in (lambda: rewrite(saved, {"a": "b"}), lambda: saved.write_text("notes")):
        write()
        with pytest.raises(sc.InputError, match="not a swarmcore checkpoint"):
            sc.load(saved)
    with pytest.raises(sc.InputError, match="is no checkpoint"):
        started().save(saved)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": checkpoint.VERSION + 1}, "newer"),
        ({"end": "soon"}, "damaged"),
        ({"world": "gone", "class": "gone:Gone", "package": "their-sim"}, "install their-sim"),
    ],
)
def test_headers_that_cannot_be_used(saved, change, words):
    contents = members(saved)
    header = json.loads(contents["header.json"]) | change
    rewrite(saved, contents | {"header.json": json.dumps(header)})
    with pytest.raises(sc.InputError, match=words):
        sc.load(saved)


def test_an_oversized_file(saved, monkeypatch):
    monkeypatch.setattr(checkpoint, "total_memory", lambda: 1000)
    with pytest.raises(sc.InputError, match="too large"):
        sc.load(saved)


def forgetful(path):
    """Save four agents without attributes. Returns the members, with the state as text."""
    started(agents={"bird-python": 4}).save(path)
    contents = members(path)
    assert json.loads(contents["header.json"])["version"] == checkpoint.VERSION
    assert contents["state.json"].count(b'["empty memories",4]') == 1
    return contents | {"state.json": contents["state.json"].decode()}


@pytest.mark.parametrize(
    "count", ["0", "3", "5", "-1", "4.0", '"4"', "true", "null", "NaN", "[]", "4,4", 10**12, 10**30]
)
def test_a_wrong_count_of_empty_memories(count, tmp_path):
    contents = forgetful(tmp_path / "a")
    state = contents["state.json"].replace('memories",4]', f'memories",{count}]')
    rewrite(tmp_path / "a", contents | {"state.json": state})
    with pytest.raises(sc.InputError, match="damaged"):
        sc.load(tmp_path / "a")


@pytest.mark.parametrize(
    ("old", "new"), [('"flying",["list"]', '"flying",{}'), ('["part","birds"]', "{}")]
)
def test_countless_empty_memories_in_another_place(old, new, tmp_path):
    contents = forgetful(tmp_path / "a")
    state = contents["state.json"].replace(old, new.format(f'["empty memories",{10**15}]'))
    rewrite(tmp_path / "a", contents | {"state.json": state})
    with pytest.raises(sc.InputError, match="count of memories"):
        sc.load(tmp_path / "a")


def places(tree):
    """All but a world's own attributes, whose meaning only the world knows."""
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list) and key != "attributes":
            yield from places(value)


def damaged(contents, draw):
    """A copy with one value changed, and words for the change."""
    contents = copy.copy(contents)
    name = draw.choice(["header.json", *["state.json"] * 5, *["arrays.bin"] * 4])
    if name == "arrays.bin":
        data = bytearray(contents[name])
        at = draw.randrange(len(data))
        data[at] = draw.choice([0, 1, 127, 128, 255])
        return contents | {name: bytes(data)}, f"byte {at} is {data[at]}"
    tree = json.loads(contents[name])
    holder, key = draw.choice(list(places(tree)))
    words = f"{key!r} of {holder!r:.150}"
    holder[key] = draw.choice([None, -1, 0, 1, 300, 2**63, 2**70, 0.5, np.nan, "x", [], {}, True])
    return contents | {name: json.dumps(tree)}, f"{words} is {holder[key]!r}"


SMALL = {
    "flock": {"agents": {"bird": 6, "bird-python": 2}},
    "wander": {"agents": {"loner": 2, "curler": 2}, "params": {"size": 10}},
    "wolfsheep": {"agents": {"sheep": 9, "wolf": 3}},
    "virus": {"agents": {"host": 30}},
}


@pytest.mark.parametrize("world", SMALL)
@pytest.mark.filterwarnings("ignore::swarmcore.ResumeWarning")
def test_damage_is_refused_or_harmless(world, tmp_path, rounds=150):
    path, draw, faults = tmp_path / "a", random.Random(1), []
    started(world, **SMALL[world]).save(path)
    contents = members(path)
    for _ in range(rounds):
        changed, words = damaged(contents, draw)
        rewrite(path, changed)
        try:
            sim = sc.load(path, threads=1)
        except sc.InputError:
            continue
        try:
            with sim, np.errstate(all="ignore"):
                sim.run(until=sim.now + 2)
                sim.digest(), sim.table(), sim.state()
        except Exception as error:
            # Likewise an agent's memory, which may make its own update() raise.
            if not any(f.name == "update" for f in traceback.extract_tb(error.__traceback__)):
                faults.append(f"{words}: {error!r:.150}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("world", "params"), [("flock", {}), ("wolfsheep", {}), ("virus", {"space": "small_world"})]
)
def test_forks(world, params, tmp_path):
    sim = started(world, params=params)
    same, other, again = sim.fork(), sim.fork(seed=2), sim.fork(seed=2)
    assert other.digest() == sim.digest() and other.seed == 2
    other.save(tmp_path / "a")
    assert further(same) == further(sim)
    assert further(other) == further(again) == further(sc.load(tmp_path / "a"))
    assert (other.digest() == sim.digest()) == (world == "flock")  # whose birds draw nothing


@pytest.mark.parametrize("version", range(1, checkpoint.VERSION + 1))
@pytest.mark.filterwarnings("ignore::swarmcore.ResumeWarning")
def test_every_version_still_opens(version):
    sim = sc.load(FIXTURES / f"version-{version}.ckpt")
    table = sim.table()
    assert (sim.name, sim.seed, sim.now, sim.steps, sim.params.size) == ("flock", 1, 3, 3, 20)
    assert table["id"].tolist() == [0, 1, 2, 3]
    assert table["x"].tolist() == [1.5, 2.5, 3.5, 4.5] and table["y"].tolist() == [9, 8, 7, 6]
    sim.run(2)
    assert sim.now == 5


if __name__ == "__main__":
    fixture = started(params={"size": 20, "sight": 5}, agents={"bird": 3, "bird-python": 1})
    fixture.world.birds.place([0, 1, 2, 3], [(1.5, 9), (2.5, 8), (3.5, 7), (4.5, 6)])
    fixture.save(FIXTURES / f"version-{checkpoint.VERSION}.ckpt")


@pytest.mark.filterwarnings("ignore::swarmcore.ResumeWarning")
def test_added_columns_and_parts_take_their_defaults(tmp_path):
    tallies = []

    class Old(sc.State):
        age: int = 3

    class New(Old, added=["weight"]):
        weight: float = 70.0

    class Tally:
        count = 5

        def state(self):
            return self.count

        def restore(self, state):
            self.count = state

    class Town(sc.World):
        columns, has_tally = Old, False

        def setup(self):
            self.people = self.add_population("people", self.columns)
            if self.has_tally:
                tallies.append(self.attach("tally", Tally(), added=self.has_tally == "added"))

        def populate(self):
            self.people.add(count=2, age=[8, 9])

        def step(self):
            pass

    sc.Simulation(Town).save(path := tmp_path / "old.ckpt")
    Town.columns, Town.has_tally = New, "added"
    people = sc.load(path, world=Town).world.people
    assert people["age"].tolist() == [8, 9] and people["weight"].tolist() == [70, 70]
    assert tallies[-1].count == 5
    Town.has_tally = True
    with pytest.raises(sc.InputError, match="has the parts"):
        sc.load(path, world=Town)
