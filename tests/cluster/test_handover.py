"""Ranks and workers run the model as the caller has it: a script's, or a notebook's."""

import importlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import swarmcore as sc

HELPER = """
import dataclasses, functools, threading

RATE, TABLE, NOTHING, LOCK = 1, {"a": 1}, object(), threading.Lock()
EXTRA, STREAM = 0, (k for k in range(3))

@dataclasses.dataclass
class Config:
    x: int = 1

@functools.cache
def config():
    return Config()

class Base:
    scale, dropped = 1, 1
    def bonus(self):
        return 1

def by_default(table=TABLE, other=NOTHING):
    return table["a"] + (other is NOTHING) + (STREAM is None)

@functools.singledispatch
def one(kind):
    return 1

def wrapped():
    with LOCK:
        return one(0)
"""
MODEL = """
from __future__ import annotations
import abc, collections, dataclasses, enum, functools, typing
from random import random
import pydantic
import helper, swarmcore as sc

SPEED = 1
Pair = collections.namedtuple("Pair", "a b")

class Mood(enum.Enum):
    CALM, CROSS = 1, 2

@dataclasses.dataclass(frozen=True, slots=True)
class Note:
    n: int = 0
    more: tuple = dataclasses.field(default_factory=tuple)

PRICES = {Note(1): Pair(1, 2)}

class Purse(sc.State, readable=True):
    e: float = sc.visible(0.0)
    mood: Mood = Mood.CALM

class Acts(sc.ContinuousActions[Purse]):
    @sc.action
    def add(self, me, amount):
        me.e += amount

    @property
    @sc.action
    def rate(self, me):
        return me.world.rate

class Mover(sc.Agent[Acts], abc.ABC):
    @abc.abstractmethod
    def gain(self): ...

    def update(self, actions):
        actions.add(self.gain() * actions.rate + actions.e / 2)
        actions.move(actions.random.direction())

class A(Mover):
    def __init__(self, k=1):
        super().__init__()
        self.k, self.note = k, Note(2)

    def gain(self):
        return SPEED * helper.RATE + self.k

class Inner(sc.Params):
    n: int = 2

class W(helper.Base, sc.World):
    class Params(sc.Params):
        size: float = sc.Field(4, gt=0)
        inner: Inner = Inner()

        @pydantic.field_validator("size")
        @classmethod
        def doubled(cls, size):
            return 2 * size

    rate = 1.0

    def setup(self):
        space = sc.ContinuousSpace((self.params.size,) * 2, wrap=True)
        self.p = self.add_population("p", Acts, space, max_speed=1)

    @functools.cached_property
    def price(self):
        return PRICES[Note(1)].b

    def metrics(self):
        import late
        values = self.scale, hasattr(self, "dropped"), self.bonus(), helper.by_default()
        more = helper.wrapped(), helper.config().x, late.value(), W.price.func(self)
        return {"seen": [*map(int, values), *more, self.params.inner.n]}
"""
SETTINGS = """
SPEED, W.rate, helper.RATE, helper.Base.scale = 2, 3.0, 4, 5
del helper.Base.dropped
helper.Base.bonus = lambda self: 6
helper.TABLE["a"] = 7
helper.wrapped = functools.wraps(helper.wrapped)(lambda old=helper.wrapped: old() + 8)
helper.config().x = 10
helper.EXTRA = 11
cast = {(lambda k: lambda: A(k))(12): 20}
"""
RUNS = """
import json, multiprocessing
from concurrent.futures import ProcessPoolExecutor

options = {"steps": 3, "agents": cast, "params": {"inner": {"n": 13}}, "compile": True}
rows = sc.sweep(W, workers=1, seed=1, **options).table.to_pylist()
with ProcessPoolExecutor(1, multiprocessing.get_context(START)) as pool:
    rows += sc.sweep(W, executor=pool, seed=1, **options).table.to_pylist()
options["seed"] = rows[0]["seed"]
report = sc.profile(W, ranks=2, checkpoint="saved", **options)
for each in report, sc.profile(W, **options):
    rows.append(each | each["metrics"])
with sc.load("saved", world=W) as sim:
    assert sim.digest() == rows[-1]["digest"]
    assert type(sim.world.p.get(0).agent.note) is Note
print(json.dumps(rows))
"""
NOTEBOOK = """
import linecache, sys
for number, cell in enumerate(sys.argv[1:]):
    name = f"<cell {number}>"
    linecache.cache[name] = len(cell), None, cell.splitlines(True), name
    exec(compile(cell, name, "exec"))
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "late.py").write_text("from helper import EXTRA\ndef value(): return EXTRA")
    yield tmp_path
    for name in ("helper", "late", "town"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("kind", ["script", "notebook"])
def test_ranks_and_workers_have_the_callers_settings(kind, folder, mpiexec_path):
    if kind == "script":
        block = f"{SETTINGS}START = 'spawn'{RUNS}".replace("\n", "\n    ")
        (folder / "script.py").write_text(f"{MODEL}\nif __name__ == '__main__':{block}")
        command = ["script.py"]
    else:
        command = ["-c", NOTEBOOK, MODEL, SETTINGS, "START = 'fork'", RUNS]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    rows = json.loads(done.stdout)
    assert [row.get("error") for row in rows] == [None] * 4
    assert [row["seen"] for row in rows] == [[5, 0, 6, 8, 9, 10, 11, 2, 13]] * 4
    assert len({row["digest"] for row in rows}) == 1
    assert rows[2]["classes"][0]["native_turns"] == rows[3]["classes"][0]["native_turns"] > 0


def test_a_bundled_worlds_class_attribute_reaches_workers(monkeypatch):
    flock = sc.Registry.installed().world("flock")
    monkeypatch.setattr(flock, "metrics", lambda self: {"mine": 5})
    monkeypatch.setattr(flock, "default_agents", {"bird": 3})
    (row,) = sc.sweep("flock", steps=1, workers=1).table.to_pylist()
    assert (row["mine"], row["digest"]) == (5, sc.run("flock", steps=1, seed=row["seed"])["digest"])


TOWN = """
import sqlite3, swarmcore as sc

RATE, UNUSED, CACHE, SOURCE = 1, 1, {}, {"db": sqlite3.connect(":memory:"), "table": "a"}

class Town(sc.World):
    default_steps = 1

    def step(self):
        CACHE[self.random.random()] = RATE + len(SOURCE)
"""


@pytest.fixture
def town(folder):
    (folder / "town.py").write_text(TOWN)
    module = importlib.import_module("town")
    yield module
    module.SOURCE["db"].close()


def test_a_setting_that_cannot_be_sent_is_refused_by_name(town):
    town.SOURCE["table"] = "b"
    with pytest.raises(sc.InputError, match="SOURCE of town: it has changed since its import"):
        sc.sweep(town.Town, workers=1)


@pytest.mark.parametrize(
    ("change", "place"),
    [
        ("town.RATE = 2", "the global RATE of town"),
        ("town.Town.default_steps = 2", "Town.default_steps"),
        ("town.Town.metrics = lambda self: {}", "Town.metrics"),
    ],
)
def test_a_sweeps_folder_notices_a_changed_setting(town, change, place):
    def ran():
        with ThreadPoolExecutor(1) as executor:
            return sc.sweep(town.Town, executor=executor, out="runs").ran

    assert ran() == 1
    town.UNUSED = 2
    assert ran() == 0
    exec(change)
    with pytest.raises(sc.InputError, match=f"{place} has another value"):
        ran()
