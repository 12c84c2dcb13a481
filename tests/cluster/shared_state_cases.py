"""Ways in which ordinary code keeps state outside its columns. On two ranks, prints how each ends.

A case is code for the modules `util` and `model`, and an expression that each agent adds to its
column in every turn. Its argument is a folder for those modules.
"""

import importlib
import json
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import swarmcore as sc

IMPORTS = """
import array, collections, contextvars, dataclasses, functools, itertools, math, os, random, time
import threading, types
import numpy as np
import swarmcore as sc
"""
MODEL = """
import util
{top}

class Purse(sc.State):
    e: float = 0.0
    a: int = 0
    b: int = 0
    c: int = 0
    d: int = 0

class Acts(sc.ContinuousActions[Purse]):
    @sc.action
    def add(self, me, amount):
        me.e += amount + {action}

class A(sc.Agent[Acts]):
{agent}
    def update(self, actions):
        actions.add({turn})
        actions.move(actions.random.direction())

class W(sc.World):
    default_agents = {{{maker}: 21}}
{world}
    def setup(self):
        space = sc.ContinuousSpace((4, 4), wrap=True)
        self.p = self.add_population("p", Acts, space, max_speed=1)
        {setup}

    def step(self):
        self.p.act()
        {step}
"""


class Case(NamedTuple):
    cause: str | None  # what its refusal names; None if it must give the digest of one process
    turn: str = "0"
    util: str = ""
    top: str = ""
    agent: str = ""
    action: str = "0"
    world: str = ""
    setup: str = ""
    step: str = ""
    maker: str = "A"


RNG = "rng = np.random.default_rng(1)\n"
DRAW = RNG + "def draw(): return rng.random()\n"
BOX = "class Box:\n    n = 0\n    def next(self):\n        self.n += 1\n        return self.n\n"
SLOW = "def slow(k): return math.sqrt(k + 1)\n"
TABLES = "TABLE = np.arange(2e6)\nNAMES = {str(k): [k] for k in range(50_000)}\n"
F, K = "util.f(actions.id)", "util.f(actions.id % 3)"


def memo(body, cause=None, start="{}", turn=K):
    return Case(cause, turn, f"{SLOW}C = {start}\ndef f(k):\n{textwrap.indent(body, '    ')}")


CASES = {
    "a generator in another module": Case("rng of util", "util.rng.random()", RNG),
    "an imported function": Case("rng of util", "draw()", DRAW, "from util import draw"),
    "an import in a function": Case(
        "rng of late", "util.f()", "def f():\n    from late import draw\n    return draw()"
    ),
    "a computed name": Case("rng of util", "getattr(util, 'r' + chr(110) + 'g').random()", RNG),
    "a counter": Case("n of util", "util.f()", "n = 0\ndef f():\n global n\n n += 1\n return n"),
    "a dataclass on a class": Case(
        "A.box", "self.box.next()", "@dataclasses.dataclass\n" + BOX, agent="box = util.Box()"
    ),
    "an object with slots": Case(
        "box",
        "util.box.next()",
        BOX.replace("n = 0", "__slots__ = 'n',") + "box = Box(); box.n = 0",
    ),
    "a namespace": Case(
        "A.ns", "self.ns.rng.random()", agent="ns = types.SimpleNamespace(rng=random.Random(1))"
    ),
    "a class in another module": Case("Box", "util.Box.next(util.Box)", BOX),
    "a default argument": Case(
        "default of 'seen'", F, "def f(k, seen=[]):\n seen.append(k)\n return len(seen)"
    ),
    "a function's attribute": Case("f of util", F, "def f(k):\n f.n += 1\n return f.n\nf.n = 0"),
    "a cached generator": Case(
        "f of util", "util.f().random()", "@functools.cache\ndef f(): return random.Random(1)"
    ),
    "a cached list": Case(
        "f of util",
        "util.f(1).pop()",
        "@functools.lru_cache(8)\ndef f(k): return list(range(999))",
    ),
    "a property": Case("rng", "self.x", DRAW, agent="x = property(lambda self: util.draw())"),
    "a classmethod": Case("rng", "self.x()", DRAW, agent="x = classmethod(lambda c: util.draw())"),
    "a staticmethod": Case("rng", "self.x()", DRAW, agent="x = staticmethod(util.draw)"),
    "a closure": Case(
        "variable n",
        "util.f()",
        "def make(n):\n def f():\n  nonlocal n\n  n += 1\n  return n\n return f\nf = make(0)",
    ),
    "a bound method": Case("draw", "util.draw()", RNG + "draw = rng.random"),
    "a partial": Case("draw", "util.draw()", RNG + "draw = functools.partial(rng.uniform, 0, 2)"),
    "a decorator": Case(
        "rng", "util.f(1)", DRAW + "@functools.singledispatch\ndef f(k): return draw()"
    ),
    "an iterator": Case("it", "next(util.it)", "it = iter(range(999))"),
    "a cycle": Case("it", "next(util.it)", "it = itertools.cycle([1, 2, 3, 4])"),
    "a generator expression": Case("it", "next(util.it)", "it = (0 * k for k in range(999))"),
    "a deque in a dict": Case(
        "D", "util.D['a'].popleft()", "D = {'a': collections.deque(range(999))}"
    ),
    "a typed array": Case("xs", "util.xs.pop()", "xs = array.array('d', range(999))"),
    "a thread's own": Case(
        "own", "util.own.rng.random()", RNG + "own = threading.local(); own.rng = rng"
    ),
    "the global generator": Case(
        "global `random`", "rand()", top="from random import random as rand"
    ),
    "a parameter": Case(
        "W.params",
        action="me.world.params.left.pop()",
        world="class Params(sc.Params):\n    left: list[int] = list(range(999))",
    ),
    "the world's transient": Case(
        "W.box",
        util=BOX,
        action="me.world.box.next()",
        world="transient = 'box',",
        setup="self.box = util.Box()",
    ),
    "the world's method": Case(
        "rng", util=DRAW, action="me.world.f()", world="def f(self): return util.draw()"
    ),
    "the world in a global": Case(
        "W.left", "util.w.left.pop()", setup="util.w = self; self.left = list(range(999))"
    ),
    "a maker's argument": Case(
        "",
        "self.box.next()",
        BOX,
        agent="transient = 'box',\ndef __init__(self, box): self.box = box",
        maker="functools.partial(A, util.Box())",
    ),
    "a rule": Case("rng", util=DRAW, step="self.p.ask(lambda me: setattr(me, 'e', util.draw()))"),
    "a late write to a large table": Case(
        "TABLE",
        F,
        TABLES + "def f(k):\n TABLE[k] += now > 4\n return TABLE[0]\nnow = 0",
        step="util.now = self.now + 1",
    ),
    "the first to come": memo("if 0 not in C: C[0] = k\nreturn C[0]", "C of util"),
    "numbering": memo("return C.setdefault(k, len(C))", "C of util"),
    "having been seen": memo("if k in C: return 0\nC[k] = 1\nreturn C[k]", "C of util"),
    "a cache of lists": memo("C.setdefault(k, []).append(1)\nreturn len(C[k])", "C of util"),
    "a lazy generator": memo(
        "global C\nif C is None: C = random.Random(1)\nreturn C.random()", "C of util", "None"
    ),
    "a cache of the clock": Case(
        "f", K, "@functools.cache\ndef f(k): return time.time_ns() % 9973"
    ),
    "an unseeded constant": Case("X of util", "util.X", "X = random.SystemRandom().random()"),
    "the world's unseeded draws": Case(
        "gives to its agents", step="self.p['e'] += np.random.default_rng().random(len(self.p))"
    ),
    "the world's clock": Case("gives to its agents", step="self.p['e'] = time.time_ns() % 999983"),
    "the order of a set": Case(
        "column 'e'",
        step="for k in set('abcdefghijklmnop'): self.p['e'] = self.p['e'] / 2 + ord(k)",
    ),
    "a set whose order is harmless": Case(None, step="for k in set('abcde'): self.p[k] += ord(k)"),
    "an agent's transient": Case(
        None,
        "self.rng.random()",
        agent="transient = 'rng',\ndef __init__(self): self.rng = random.Random(1)",
    ),
    "a constant in a transient": Case(
        None,
        "self.table[actions.id]",
        TABLES,
        agent="transient = 'table',\ndef __init__(self): self.table = util.TABLE",
    ),
    "large tables": Case(None, "util.TABLE[actions.id] + util.NAMES['7'][0]", TABLES),
    "the world's own generator": Case(None, util=DRAW, step="self.p['e'] += util.draw()"),
    "a global that the world sets": Case(None, "util.x", "x = 0", step="util.x = self.now"),
    "a logger": Case(None, "util.log.debug('') or 1", "import logging\nlog = logging.getLogger()"),
    "a table of pandas": Case(
        None, "util.T['a'].loc[1]", "import pandas\nT = pandas.DataFrame({'a': [1.0, 2.0]})"
    ),
    "lru_cache": Case(None, F, "@functools.lru_cache(4)\ndef f(k): return k / 3"),
    "cached lists": Case(None, F + "[0]", "@functools.cache\ndef f(k): return [k / 3]"),
    "cached_property": Case(
        None, "util.b.x", "class B:\n x = functools.cached_property(lambda b: 2)\nb = B()"
    ),
    "a cache with `not in`": memo("if k not in C:\n    C[k] = slow(k)\nreturn C[k]"),
    "a cache with `in`": memo("if k in C: return C[k]\nv = slow(k)\nC[k] = v\nreturn v", turn=F),
    "a cache with get": memo("v = C.get(k)\nif v is None: v = C[k] = slow(k)\nreturn v"),
    "a cache with try": memo("try: return C[k]\nexcept KeyError: C[k] = slow(k)\nreturn C[k]"),
    "a cache with setdefault": memo("return C.setdefault(k, slow(k))"),
    "a lazy table": memo("global C\nif C is None: C = np.arange(9.0)\nreturn C[k]", start="None"),
    "a cache in the world's transient": Case(
        None,
        action="me.world.f(me.id)",
        world="transient = 'c',\ndef f(self, k):\n"
        "    if k not in self.c: self.c[k] = k / 3\n    return self.c[k]",
        setup="self.c = {}",
    ),
}


def outcome(folder, case, comm):
    parts = case._asdict() | {
        n: textwrap.indent(getattr(case, n), "    ") for n in ("agent", "world")
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {"util": case.util, "late": DRAW, "model": MODEL.format(**parts)}.items():
        (folder / f"{name}.py").write_text(IMPORTS + text)
        sys.modules.pop(name, None)
    sys.path.insert(0, str(folder))
    try:
        world = importlib.import_module("model").W
        return sc.run(world, seed=1, steps=6, comm=comm)["digest"]
    except sc.InputError as error:
        return str(error)
    finally:
        sys.path.remove(str(folder))


if __name__ == "__main__":
    from mpi4py import MPI

    found = {}
    for number, (name, case) in enumerate(CASES.items()):
        folder = Path(sys.argv[1], f"{number}-{MPI.COMM_WORLD.rank}")
        alone = None if case.cause is not None else outcome(folder, case, None)
        found[name] = [case.cause, alone, outcome(folder, case, MPI.COMM_WORLD)]
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps(found))
