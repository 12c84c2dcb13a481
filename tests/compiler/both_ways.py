"""Runs a model interpreted and compiled, and holds the two to one result."""

import collections
import functools
import hashlib
import linecache
import sys
import textwrap
import traceback
import types
from typing import Any, NamedTuple

import swarmcore as sc
from swarmcore.runtime.simulation import internals_of


class Turns(NamedTuple):
    """Those that the kernels of a simulation were given."""

    native: int
    replayed: int
    stops: dict[str, int]  # by the line of the model, and the reason


def turns_of(sim):
    native, replayed, stops = 0, 0, collections.Counter()
    compiler = internals_of(sim).context.engine.compiler
    for variants in compiler.variants.values() if compiler else ():
        assert variants.failure is None, variants.failure
        for kernel in variants.kernels:
            native, replayed = native + kernel.native, replayed + kernel.replayed
            program = kernel.program
            counted = [(program.stops[site - 1], count) for site, count in kernel.stops.items()]
            counted += [] if program.can_end else [(stop, 0) for stop in program.obstacles]
            for stop, count in counted:
                stops[f"{linecache.getline(stop.file, stop.line).strip()}: {stop.reason}"] += count
    return Turns(native, replayed, dict(stops))


class Result(NamedTuple):
    seen: list[str]  # what the model has logged
    error: Any
    digest: str


def described(error):
    """All that a user is shown of it."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    return type(error), str(error), getattr(error, "__notes__", None), lines


def run(world, steps, drive=None, **options):
    options = {"seed": 1, "threads": 1} | options
    if not isinstance(world, str):
        options.setdefault("registry", sc.Registry())
    with sc.Simulation(world, **options) as sim:
        error, seen = None, []
        internals_of(sim).context.event_log.sinks.append(lambda *row: seen.append(repr(row)))
        try:
            sim.run(steps) if drive is None else drive(sim)
        except Exception as raised:
            error = described(raised)
        return Result(seen, error, sim.digest()), turns_of(sim)


def agree(world, steps=3, *, threads=(1,), stops=False, fails=None, **options):
    """Returns the turns of the last compiled run. Unless it `stops`, all must be native."""
    expected, _ = run(world, steps, compile=False, **options)
    assert (expected.error and expected.error[0]) is fails, expected.error
    for count in threads:
        found, turns = run(world, steps, compile=True, threads=count, **options)
        for ours, theirs in zip(found.seen, expected.seen, strict=False):
            assert ours == theirs, f"{ours} is not {theirs}"
        assert found == expected, (found[1:], expected[1:])
        assert turns.native, turns
        assert stops or not (turns.replayed or turns.stops), turns
    return turns


@functools.cache
def module_of(source):
    """A module of this text, which the compiler can read as it reads a file."""
    name = f"model_{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    module = sys.modules[name] = types.ModuleType(name)
    file = module.__file__ = f"{name}.py"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), vars(module))
    return module


PROBE = """
import enum, math, typing
import numpy as np
import swarmcore as sc

NUMPY = np.int8(1), np.float32(0.1)

class Mood(enum.IntEnum):
    CALM = 0
    CROSS = 1

class Pair(typing.NamedTuple):
    one: int
    other: float

class Row(sc.State):
    coins: int = sc.visible(5)
    heat: float = sc.visible(0.5)
    lit: bool = sc.visible(False)
    secret: float = 1.0
    wins: int = 0
    reach: int = 1
    heading: float = 0.0

class Probing(sc.{base}[Row]):
    @sc.action
    def probe(self, me, agent):
        actions, world, random = self, me.world, me.random
        see = lambda value: world.log("seen", value=value)
{body}

class Prober(sc.Agent[Probing]):
    def __init__(self):
        self.count, self.trail = 0, (0.0, 0)

    def update(self, actions):
        actions.probe(self)

class Cousin(Prober):
    pass
"""


def probing(base, body):
    """A module whose agents run these lines in an action. `see(value)` logs a value."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), " " * 8)
    return module_of(PROBE.format(base=base, body=lines))


def one_each(lines, before=""):
    """A body in which each agent tries one of the lines, by its id, and notes what it raises."""
    cases = [f"if case == {k}: {line}" for k, line in enumerate(lines)]
    return "\n".join(
        [
            textwrap.dedent(before),
            f"case = me.id % {len(lines) + 1}",
            "try:",
            *[f"    {case}" for case in cases],
            "except Exception as error:",
            "    see((type(error).__name__, str(error)))",
            "see(case)",
        ]
    )


def world_of(model, space=None, *, count=12, others=4, setup=None, populate=None, **options):
    """Two kinds in `folk`, a second population `others` in their space, and an empty one."""

    class Scene(sc.World):
        def setup(self):
            self.folk = self.add_population("folk", model.Probing, space, **options)
            self.others = self.add_population("others", model.Probing, space, **options)
            self.add_population("nobody", model.Probing, space, **options)
            self.pond = self.add_stock("pond", coins=20, heat=3.5, fish=7)
            if setup is not None:
                setup(self)

        def populate(self):
            self.folk.add(model.Prober, count - count // 3)
            self.others.add(model.Prober, others)
            self.folk.add(model.Cousin, count // 3)
            for each in self.folk, self.others:
                each["coins"] = each.random.integer(0, 6)
                each["heat"] = each.random.normal()
                each["lit"] = each.random.chance(0.5)
                each["reach"] = each.random.integer(0, 4)
            if populate is not None:
                populate(self)

    return Scene
