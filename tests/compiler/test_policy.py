"""When agents are compiled, the cache of machine code, and how the profiler explains it all."""

import json
import os
import runpy
import subprocess
import sys
import time
import traceback

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.compiler import machine_code, policy
from swarmcore.runtime.simulation import internals_of

MODEL = """
import swarmcore as sc

class Purse(sc.State):
    coins: int = 0

class Work(sc.Actions[Purse]):
    @sc.action
    def earn(self, me, coins):
        me.coins += coins * me.world.params.wage

class Worker(sc.Agent[Work]):
    def update(self, actions):
        actions.earn(actions.random.integer(0, 3))
        {more}

class Town(sc.World):
    class Params(sc.Params):
        wage: int = 1
        workers: int = 50

    def setup(self):
        self.people = self.add_population("people", Work)

    def populate(self):
        self.people.add(Worker, self.params.workers)
"""


@pytest.fixture
def town(tmp_path):
    """Each call gives new classes, of which this process has compiled nothing."""

    def make(more="pass"):
        (tmp_path / "model.py").write_text(MODEL.format(more=more))
        return runpy.run_path(str(tmp_path / "model.py"))["Town"]

    return make


def native_share(world, **options):
    (row,) = sc.profile(world, seed=1, lines=False, **options)["classes"]
    return row["native_turns"] / row["turns"]


def profile_in_new_process(folder, cache, *options, prelude=""):
    code = f"{prelude}\nfrom swarmcore.cli import main\nmain()"
    command = [sys.executable, "-c", code, "profile", "model.py:Town", "--seed=1", "--json"]
    environment = os.environ | {"SWARMCORE_CACHE": str(cache)}
    return json.loads(subprocess.check_output([*command, *options], cwd=folder, env=environment))


def test_a_tiny_run_loads_no_compiler(town, tmp_path):
    town()
    code = (
        "import sys, swarmcore as sc; sc.run('model.py:Town', steps=5);"
        "assert not {'llvmlite', 'swarmcore.compiler.program'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_a_long_run_is_compiled_from_its_first_step(town):
    assert native_share(town(), params={"workers": 20_000}, steps=300) == 1


def test_many_short_runs_come_to_be_compiled(town, monkeypatch):
    world = town()
    assert native_share(world, steps=1) == 0
    monkeypatch.setitem(policy._costs, world.populate.__globals__["Worker"], policy.Costs(60))
    assert native_share(world) == 1


def test_other_parameters_need_no_other_kernel(town, monkeypatch):
    world = town()
    assert native_share(world, compile=True) == 1
    monkeypatch.setattr("swarmcore.compiler.variants.translate", None)
    assert native_share(world, params={"wage": 7, "workers": 3}) == 1
    assert native_share(world, compile=False) == 0


def test_compile_is_one_of_three_values(town):
    with pytest.raises(sc.InputError, match="compile is 'no'; give True, False, or None"):
        sc.Simulation(town(), compile="no")


def test_a_kernel_that_is_slower_than_the_interpreter_is_set_aside(town, monkeypatch):
    """Here every other turn stops, and a stop is made to cost a millisecond."""
    world = town("if actions.id % 2: str.join('', [])")
    with sc.Simulation(world, compile=True) as sim:
        sim.run(steps=1)
        (kernel,) = next(iter(internals_of(sim).context.engine.compiler.variants.values())).kernels

        class Slow(int):
            def __add__(self, more):
                time.sleep(0.001)
                return Slow(int(self) + more)

        kernel.stops.update({site: Slow(count) for site, count in kernel.stops.items()})
        sim.run(steps=300)
        assert 25 < kernel.native < 25 * 100


@pytest.mark.parametrize("damage", [b"", b"\x7fELF", None], ids=["empty", "other", "truncated"])
def test_a_damaged_cache_is_built_again(town, tmp_path, damage):
    town()
    first = profile_in_new_process(tmp_path, tmp_path / "cache", "--compile")
    (file,) = (tmp_path / "cache").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:-100] if damage is None else damage)
    second = profile_in_new_process(tmp_path, tmp_path / "cache", "--compile")
    assert second["digest"] == first["digest"]
    assert second["classes"][0]["native_turns"] == 5000
    assert file.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_done_without(town, tmp_path):
    town()
    report = profile_in_new_process(tmp_path, tmp_path / "model.py" / "cache", "--compile")
    assert report["classes"][0]["native_turns"] == 5000


def test_the_cache_does_not_grow_for_ever(town, tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMCORE_CACHE", str(cache := tmp_path / "cache"))
    monkeypatch.setattr(machine_code, "MOST_FILES", 4)
    for coins in range(100, 107):
        assert native_share(town(f"actions.earn({coins})"), compile=True, steps=1) == 1
        assert 0 < len(list(cache.iterdir())) <= 4


def test_without_llvmlite_agents_are_interpreted(town, tmp_path):
    expected = sc.run(town(), seed=1)["digest"]
    prelude = "import sys; sys.modules['llvmlite'] = None"
    report = profile_in_new_process(tmp_path, tmp_path, "--compile", prelude=prelude)
    assert report["digest"] == expected
    assert [row["reason"] for row in report["interpreted"]] == ["llvmlite is missing"]


def test_the_profile_names_the_lines_that_sent_turns_back(town, tmp_path, capsys):
    world = town("if actions.id == 7: print('seven')")
    report = sc.profile(world, compile=True, steps=10)
    assert report["classes"][0]["native_turns"] == 490
    assert report["interpreted"] == [
        {
            "agent": "Worker",
            "file": str(tmp_path / "model.py"),
            "line": 15,
            "code": "if actions.id == 7: print('seven')",
            "reason": "a call of print()",
            "advice": "use world.log(), or print only in rare turns",
            "turns": 10,
        }
    ]
    assert capsys.readouterr().out == "seven\n" * 10


def test_the_profile_counts_only_its_own_part_of_a_run(town):
    with sc.Simulation(town("if actions.id == 7: print()"), compile=True) as sim:
        sim.run(steps=5)
        report = sc.profile(sim, steps=2)
    assert report["classes"][0]["native_turns"] == 98
    assert [row["turns"] for row in report["interpreted"]] == [2]


@pytest.mark.parametrize(
    ("more", "flag", "said"),
    [
        ("pass", "--compile", ["100.0%"]),
        ("pass", "--no-compile", ["0.0%", "compiling is switched off"]),
        ("pass", "--steps=1", ["too short for compiling to pay", "--compile does it at once"]),
        ("open", "--compile", ["100.0%"]),
        ("dir()", "--compile", ["model.py:15", "not compiled: a call of dir()", "no path through"]),
    ],
)
def test_the_command_explains(town, tmp_path, more, flag, said):
    town(more)
    output = CliRunner().invoke(main, ["profile", f"{tmp_path}/model.py:Town", flag]).output
    for words in said:
        assert words in output


def test_compiled_agents_have_no_objects_until_python_asks(town):
    with sc.Simulation(town(), compile=True) as sim:
        assert sc.profile(sim, steps=2)["memory"][0]["object_bytes"] == 0
        assert type(sim.world.people.get(3).agent).__name__ == "Worker"
        assert sc.profile(sim, steps=0)["memory"][0]["object_bytes"] > 0


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ("import random; random.random()", "actions.random"),
        ("import random; random.choice([1, 2])", "actions.random"),
        ("import numpy; numpy.random.rand()", "actions.random"),
        ("import numpy; numpy.linalg.norm([1, 2])", "use `math`"),
    ],
)
def test_the_advice_fits_the_call(town, tmp_path, more, advice):
    module, call = more.split("; ")
    (tmp_path / "model.py").write_text(f"{module}\n{MODEL.format(more=call)}")
    report = sc.profile(runpy.run_path(str(tmp_path / "model.py"))["Town"], compile=True, steps=1)
    assert advice in report["interpreted"][0]["advice"]


def test_a_kind_is_compiled_once_it_has_the_attribute_that_it_reads(town, monkeypatch):
    monkeypatch.setattr(policy, "SHORTEST_REVIEW", 0)
    world = town(
        "try: actions.earn(self.bonus)\n        except AttributeError: vars(self)['bonus'] = 1"
    )
    assert native_share(world, compile=True, steps=100) > 0.5


def test_a_rare_case_is_compiled_once_a_turn_has_met_it(town, tmp_path):
    prelude = "import numpy\nWAGES = [numpy.int64(2), 1] * 50"
    more = "actions.earn(int(WAGES[actions.id] * 2))"
    (tmp_path / "model.py").write_text(f"{prelude}\n{MODEL.format(more=more)}")
    world = runpy.run_path(str(tmp_path / "model.py"))["Town"]
    assert native_share(world, compile=True, steps=10) == 0.95


def test_a_row_that_cannot_be_recorded_shows_the_line_that_logged_it(tmp_path):
    source = MODEL.format(more="pass").replace(
        "wage\n\nclass Worker", "wage\n        me.world.log('', coins=coins)\n\nclass Worker"
    )
    (tmp_path / "model.py").write_text(source)
    world = runpy.run_path(str(tmp_path / "model.py"))["Town"]

    def shown(compile):
        with pytest.raises(sc.InputError) as raised:
            sc.run(world, seed=1, steps=2, compile=compile, record=tmp_path / str(compile))
        entries = traceback.extract_tb(raised.tb)
        lines = [(e.name, e.lineno, e.line) for e in entries if e.filename.endswith(".py")]
        return str(raised.value), lines

    assert shown(True) == shown(False)
