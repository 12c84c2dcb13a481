"""Compiled Python agents against the same agents in Python."""

import json
import random
import subprocess
import sys
import textwrap
import traceback

import pytest

import swarmcore as sc
from swarmcore.tools.compiler.program import Program

HEAD = """\
import math
import numpy as np
import swarmcore as sc

SCALE, COUNT, BIG, TALLY = 0.1, 3, 2**70 + 1, 0
NOTES = []

class Body(sc.State):
    mass: float = sc.visible(1.5)
    age: int = sc.visible(2**62)
    lit: bool = sc.visible(False)
    secret: float = 0.25

class Deeds(sc.ContinuousActions[Body]):
    def before_turn(self, me: Body) -> None:
        me.mass += me.random.normal(0, 0.1)
        me.lit, me.secret = not me.lit, me.mass * 2

    @sc.action
    def feed(self, me: Body, amount: float, *, years: int = 1) -> float:
        if amount < 0:
            raise sc.IllegalActionError(f"cannot eat {amount}")
        me.mass = me.mass + amount / years
        me.age += years
        return amount

class Field(sc.World):
    def setup(self):
        space = sc.ContinuousSpace((6, 6))
        self.add_population("bodies", Deeds, space, sight=3, max_speed=1)

    def populate(self):
        self.populations["bodies"].add(Subject, 8)
"""


def model(folder, code):
    path = folder / f"model_{folder.name}.py"
    path.write_text(HEAD + textwrap.dedent(code))
    world = sc.Scenario(str(path)).resolve()[1]
    return world, sys.modules[world.__module__]


def both(world, module, steps=2):
    """The notes and the digest, from Python and from the compiled copy."""
    found = []
    for compiled in False, True:
        module.NOTES.clear()
        module.TALLY = 0
        with sc.Simulation(world, seed=1, compile=compiled) as sim:
            sim.run(steps)
            assert (sim._stage.engine.kinds[0].update is not None) == compiled
            found.append((list(map(repr, module.NOTES)), sim.digest()))
    return found


@pytest.mark.parametrize("order", ["together", "in_turn"])
def test_the_looping_bird_keeps_its_digest(order):
    options = {"seed": 1, "steps": 10, "agents": {"bird-loop": 100}, "params": {"order": order}}
    assert (
        sc.run("flock", compile=True, **options)["digest"] == sc.run("flock", **options)["digest"]
    )


def test_its_loop_is_on_doubles_and_makes_no_neighbour():
    with sc.Simulation("flock", agents={"bird-loop": 1}) as sim:
        program = Program(engine := sim._stage.engine, engine.kinds[0])
    program.entry_points()
    assert "_sc_real_dx = _sc_real_dx + _sc.told(" in (text := program.text())
    assert "_sc.neighbor(" not in text
    assert [source.code.co_name for source in program.sources] == ["update", "velocity", "fly"]


def expression(choose, depth):
    if depth == 0:
        leaves = "x y zero huge i big 0 2 -3 0.5 -0.0 True SCALE COUNT BIG self.rate self.n math.pi"
        return choose([*leaves.split(), "other.dx", "other.mass", "other.age", "other.lit"])
    a, b, c = (expression(choose, choose([0, depth - 1])) for _ in range(3))
    return choose(
        [f"({a} {op} {b})" for op in ("+", "-", "*", "/", "//", "%", "or", "and", "<", ">=", "==")]
        + [f"({a} * {b} + {c})", f"({a} / {b})", f"({a} if {b} else {c})", f"({a} < {b} <= {c})"]
        + [f"({a}) ** {choose([2, 3, -1, 0.5])}", f"(-{a})", f"(not {a})", f"int({a})"]
        + [f"{name}({a})" for name in ("abs", "math.sqrt", "math.exp", "math.sin", "float")]
        + [f"{name}({a}, {b})" for name in ("min", "max", "math.atan2")]
    )


def test_random_arithmetic_gives_the_same_values_types_and_errors(tmp_path):
    choose, count = random.Random(1).choice, 40
    methods = "".join(
        f"""
        def case_{k}(self, actions: Deeds, x: float, y: float, i: int):
            zero, huge, big = 0.0, 1e308, 2**63 - 1
            for other in actions.neighbors():
                value = {expression(choose, 3)}
                NOTES.append(({k}, value))
        """
        for k in range(count)
    )
    calls = "".join(
        f"""
            try:
                self.case_{k}(actions, x, y, actions.id - 4)
            except (ArithmeticError, ValueError, TypeError) as error:
                NOTES.append(({k}, type(error)))"""
        for k in range(count)
    )
    code = f"""
    class Subject(sc.Agent[Deeds]):
        def __init__(self):
            self.rate: float = 1.5
            self.n = 7
        {methods}
        def update(self, actions):
            x, y = actions.random.normal(), actions.random.random(){calls}
    """
    python, compiled = both(*model(tmp_path, code), steps=1)
    assert len(python[0]) > 10 * count
    assert compiled[0] == python[0]


@pytest.fixture(scope="module")
def idioms(tmp_path_factory):
    code = """
    def mix(a: float, b: float = 2.0, *more, scale=1, **rest) -> float:
        return (a + b) * scale + len(more) + len(rest)

    def stays_python(n):
        yield from range(n)

    class Base(sc.Agent[Deeds]):
        def update(self, actions: Deeds) -> None:
            NOTES.append("base")

    def make():
        seen = 0

        class Subject(Base):
            WEIGHT = 0.5
            fault = None

            def __init__(self):
                self.total = 0.0
                self.mood = 1
                self.__own = [1]

            def pull(self, near: sc.Neighbors, power: float) -> float:
                total = 0
                for other in near.within(2):
                    total += self.WEIGHT * other.mass / other.distance**power
                return total

            def update(self, actions: Deeds) -> None:
                global TALLY
                nonlocal seen
                super().update(actions)
                TALLY += 1
                seen += 0
                near, best, least = actions.neighbors(), None, math.inf
                for other in near:
                    if other.id == actions.id + 1:
                        continue
                    for third in actions.neighbors(radius=2):
                        self.total += third.x * other.y
                        if third.distance > 1.5:
                            break
                    else:
                        NOTES.append(other.kind)
                    if other.distance < least:
                        best, least = other, other.distance
                    NOTES.append((best is other, other.age * other.age, other.age // -7))
                scale = 0.25
                NOTES.append([o.dx * scale for o in near if o.lit] + [scale for scale in (1, 2)])
                NOTES.append(sorted(near.ids, key=lambda id, s=scale: -id * s))
                NOTES.append((mix(1), mix(1.0, 2.0, 3, scale=2, z=1), mix(np.float64(2))))
                NOTES.append((self.pull(near, 2.0), self.pull(near, 1), [*stays_python(2)]))
                box, self.trail = {"k": -0.0, "list": [1]}, np.zeros(2)
                box["k"] += 0
                box["list"] *= 2
                self.trail += 1
                self.trail[1:] -= 0.5
                NOTES.append((box, (-0.0 and SCALE) + (COUNT - COUNT), self.trail.tolist()))
                a, b = 1.0, 2.0
                a, b = b, a + b
                while (a := a + 1) < 5:
                    b *= 1.5
                if actions.id % 2:
                    late = 0.5
                try:
                    NOTES.append(f"{late:.2f} {b!r} {a} {'it'}")
                except UnboundLocalError:
                    NOTES.append("unbound")
                self.__own.append(self.mood * b + actions.feed(1, years=2) + actions.feed(0.5))
                self.mood = np.float64(2) if actions.now > 1 else 3
                for attempt in (
                    lambda: actions.feed(-1.0),
                    lambda: actions.move((2, 0)),
                    lambda: actions.feed(1.0, years=2**63),
                    lambda: best.secret,
                ):
                    try:
                        attempt()
                    except Exception as error:
                        NOTES.append(error)
                actions.move(actions.random.direction())
                if self.fault == "rule":
                    actions.feed(-2.5)  # here
                if self.fault == "hidden":
                    for other in near:
                        b += other.secret  # there

        return Subject

    Subject = make()
    """
    return model(tmp_path_factory.mktemp("idioms"), code)


def test_ordinary_python_does_what_it_did(idioms):
    python, compiled = both(*idioms, steps=3)
    assert "'unbound'" in python[0]
    assert compiled == python


@pytest.mark.parametrize(
    ("fault", "message", "frames"),
    [
        ("rule", "cannot eat -2.5", [("update", "# here"), ("feed", "raise sc.Illegal")]),
        ("hidden", "'secret' is hidden", [("update", "# there")]),
    ],
)
def test_rules_hold_and_tracebacks_point_at_the_users_lines(
    idioms, monkeypatch, fault, message, frames
):
    world, module = idioms
    monkeypatch.setattr(module.Subject, "fault", fault)
    with pytest.raises(sc.IllegalActionError, match=f"agent 0 .*{message}") as caught:
        sc.run(world, seed=1, compile=True)
    own = [f for f in traceback.extract_tb(caught.tb) if f.filename == module.__file__]
    assert [frame.name for frame in own] == [name for name, _ in frames]
    assert all(mark in frame.line for frame, (_, mark) in zip(own, frames, strict=True))


def test_a_second_process_takes_it_from_the_cache_and_needs_no_compiler(
    own_cache, monkeypatch, tmp_path
):
    options = {"seed": 1, "steps": 2, "agents": {"bird-loop": 50}}
    sc.run("flock", compile=True, checkpoint=tmp_path / "a.ckpt", **options)
    built = sorted(own_cache.iterdir())
    monkeypatch.setenv("CC", "no-such-compiler")
    command = [sys.executable, "-m", "swarmcore", "resume", tmp_path / "a.ckpt", "--steps", "1"]
    resumed = json.loads(subprocess.check_output([*command, "--compile", "--json"]))
    assert resumed["digest"] == sc.run("flock", **options | {"steps": 3})["digest"]
    assert sorted(own_cache.iterdir()) == built


SIMPLE = """
class Subject(sc.Agent[Deeds]):
    def update(self, actions):
        actions.feed(1.0)
"""


def test_without_a_compiler_it_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(
        sc.InputError, match="needs a C compiler, and there is no 'no-such-compiler'"
    ):
        sc.Simulation(model(tmp_path, SIMPLE)[0], compile=True)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("match 1:\n            case _: pass", "line 38, has a match statement"),
        ("print(locals())", r"locals\(\)"),
        ("include = 1", "a variable named 'include'"),
    ],
)
def test_code_that_cannot_be_compiled_is_named(tmp_path, statement, reason):
    with pytest.raises(sc.InputError, match=f"Subject.update cannot be compiled: .*{reason}"):
        sc.Simulation(model(tmp_path, f"{SIMPLE}        {statement}\n")[0], compile=True)


def test_a_file_that_has_changed_since_its_import_is_not_compiled(tmp_path):
    world, module = model(tmp_path, SIMPLE)
    (tmp_path / f"{module.__name__}.py").write_text(HEAD + SIMPLE.replace("1.0", "20.0"))
    with pytest.raises(sc.InputError, match=r"has changed since Subject\.update was imported"):
        sc.Simulation(world, compile=True)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the syntax is from Python 3.12")
def test_a_function_with_type_parameters(tmp_path):
    code = """
        def first[T](items: list[T]) -> T:
            NOTES.append(T)
            return items[0]

        class Subject(sc.Agent[Deeds]):
            def update(self, actions: Deeds) -> None:
                actions.feed(first([0.5]))
    """
    plain, compiled = both(*model(tmp_path, code))
    assert plain == compiled and plain[0]
