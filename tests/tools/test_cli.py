import json
import os
import pty
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main

COMMAND = [sys.executable, "-m", "swarmcore"]
KEYS = "world seed time steps agents agent_steps failed setup_seconds run_seconds digest metrics"
MODEL = """
import ctypes, os, signal, time
import swarmcore as sc

class Walker(sc.Agent[sc.ContinuousActions]):
    def update(self, actions):
        pass

class Clumsy(Walker):
    def update(self, actions):
        1 / (actions.now - 2)

class Sprinter(Walker):
    def update(self, actions):
        actions.move((5, 0))

class Yard(sc.World):
    class Params(sc.Params):
        x: str = "1"
        signals: str = ""

    default_agents = {Walker: 1}

    def setup(self):
        space = sc.ContinuousSpace((10, 10))
        self.walkers = self.add_population("walkers", sc.ContinuousActions, space, max_speed=1)

    def populate(self):
        for agent, count in self.cast.items():
            self.walkers.add(agent, count, at=(float(self.params.x), 1))

class Noisy(Yard):
    def populate(self):
        self.announce("announced\\x1b[2J")

    def step(self):
        print("printed")
        os.system("echo from a child")
        ctypes.CDLL(None).puts(b"from C")

    def metrics(self):
        return {"undefined": float("nan")}

class Signalled(Yard):
    def step(self):
        for name in self.params.signals.split("+") if self.steps == 3 else ():
            signal.raise_signal(signal.Signals[name])

class Impatient(Yard):
    def populate(self):
        raise KeyboardInterrupt
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "yard.py").write_text(MODEL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # children inherit SIG_IGN
    yield tmp_path
    signal.signal(signal.SIGINT, before)
    sys.modules.pop("yard", None)


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def spawn(line):
    return subprocess.run([*COMMAND, *line.split()], capture_output=True, text=True, timeout=60)


def printed(line):
    result = invoke(f"{line} --json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_list():
    rows = [line.split()[:2] for line in invoke("list").stdout.splitlines()]
    assert ["flock", "swarmcore-sim"] in rows
    assert ["bird-numpy", "batch"] in rows
    assert printed("list") == sc.list_plugins()


def test_describe():
    text = invoke("describe flock").stdout
    for part in "bird=400", "100 steps", "together | in_turn", "Side of the square", "bird-python":
        assert part in text
    assert "loner" not in text
    assert printed("describe flock") == sc.describe("flock")


def test_the_summary_shows_a_seed_that_repeats_the_run():
    result = invoke("run flock --steps 2")
    shown = dict(line.split()[:2] for line in result.stdout.splitlines() if " " in line)
    again = printed(f"run flock --steps 2 --seed {shown['seed']}")
    assert (again["digest"], result.stderr) == (shown["digest"], "")
    assert {"neighbors", "polarization"} <= shown.keys()


def test_options():
    result = printed(
        "run flock --seed 3 --until 2.5 --threads 1 --set size=20 --set sight=4 "
        "--agents bird=1e1 --agents bird-numpy=2 --agents bird=5"
    )
    params, agents = {"size": 20, "sight": 4}, {"bird": 15, "bird-numpy": 2}
    expected = sc.run("flock", seed=3, until=2.5, params=params, agents=agents)
    assert list(result) == KEYS.split()
    assert (result["time"], result["steps"], result["agent_steps"]) == (2.5, 2, 34)
    assert result["digest"] == expected["digest"]


def test_a_scenario_and_its_overrides(folder):
    (folder / "sub").mkdir()
    (folder / "sub/plan.wkt").write_text("POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0))")
    (folder / "plan.wkt").write_text("POLYGON ((0 0, 5 0, 5 5, 0 5, 0 0))")
    (folder / "sub/run.toml").write_text(
        'world = "wander"\nseed = 1\nsteps = 2\n[params]\nplan = "plan.wkt"\n[agents]\nloner = 3'
    )
    for overrides, spelt_out in [
        ("", "--seed 1 --steps 2 --set plan=sub/plan.wkt --agents loner=3"),
        ("--seed 0 --until 4 --set plan=plan.wkt --agents curler=2",) * 2,
    ]:
        result = printed(f"run sub/run.toml {overrides}")
        assert result["digest"] == printed(f"run wander {spelt_out}")["digest"]


def test_json_stands_alone():
    done = spawn("run yard.py:Noisy --steps 1 --json")
    assert json.loads(done.stdout)["metrics"] == {"undefined": None}
    for line in r"announced\x1b[2J", "printed", "from a child", "from C":
        assert line in done.stderr.splitlines()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run flok", "did you mean 'flock'"),
        ("describe flok", "did you mean 'flock'"),
        ("run flock --set sise=3", "did you mean 'size'"),
        ("run flock --set size=big", "'size' is 'big'"),
        ("run flock --set size=true", "'size' is True"),
        ("run flock --set size=nan", "finite"),
        ("run flock --set size", "KEY=VALUE"),
        ("run flock --set order=in_turn --agents bird-numpy=1", "only acts together"),
        ("run flock --agents brid=1", "did you mean 'bird'"),
        ("run flock --agents bird=-1", "whole number"),
        ("run flock --agents loner=1", "WanderActions"),
        ("run flock --agents bird=1e12", "ask for fewer"),
        ("run flock --agents bird-python=1e30", "ask for fewer"),
        ("run schelling --agents resident-python=10", "is now called 'resident'"),
        ("run flock --steps -1", "steps is -1"),
        ("run flock --until nan", "finite"),
        ("run flock --seed -1", "seed"),
        ("run flock --threads 0", "threads"),
        ("run yard.py:Yard --set x=nan", "nan"),
        ("run yard.py:Yurd", "unknown world class 'Yurd'"),
        ("run missing.py:Yard", "no Python file"),
        ("run missing.toml", "cannot read"),
        ("run broken.toml", "not valid TOML"),
        ("run wander --set plan=broken.wkt", "not valid WKT"),
        ("run wander --set plan=missing.wkt", "missing.wkt"),
        ("run wander --set dt=1e-12", "resolution"),
    ],
)
def test_bad_input_gets_one_message(line, message, folder):
    (folder / "broken.toml").write_text("world = ")
    (folder / "broken.wkt").write_text("POLYGON ((0 0, 1 0, 1 x, 0 0))")
    result = invoke(line)
    (complaint,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert complaint.startswith("Error: ")
    assert message in complaint


@pytest.mark.parametrize(
    ("agent", "source", "error", "time"),
    [
        ("Clumsy", "1 / (actions.now - 2)", "ZeroDivisionError", 2),
        ("Sprinter", "actions.move((5, 0))", "IllegalActionError", 1),
    ],
)
def test_a_failing_agent(agent, source, error, time):
    result = invoke(f"run yard.py:Yard --agents Walker=2 --agents {agent}=1 --seed 8 --json")
    assert (result.exit_code, result.stdout) == (1, "")
    for part in source, error, f"agent 2 ({agent}) at time {time}", "seed 8":
        assert part in result.stderr
    assert result.stderr.count('  File "') == 1


def test_a_file_that_does_not_import(folder):
    (folder / "typo.py").write_text("import swarmcore as sc\nsc.Wrold")
    result = invoke("run typo.py")
    assert result.exit_code == 1
    assert 'typo.py", line 2' in result.stderr
    assert "frozen" not in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_between_events(number):
    done = spawn(f"run yard.py:Signalled --set signals={number.name} --json")
    assert (done.returncode, json.loads(done.stdout)["steps"]) == (128 + number, 3)
    assert done.stderr == f"Stopped by {number.name} at time 3.\n"


def test_a_second_signal_ends_the_event():
    result = invoke("run yard.py:Signalled --set signals=SIGINT+SIGINT")
    assert (result.exit_code, result.stdout) == (130, "")
    assert "Aborted in the middle of an event" in result.stderr
    assert (
        spawn("run yard.py:Signalled --set signals=SIGTERM+SIGTERM").returncode == -signal.SIGTERM
    )


def test_ctrl_c_during_set_up():
    assert invoke("run yard.py:Impatient").exit_code == 130


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, "run", "flock", "--steps", "3", "--json"],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        result = json.loads(process.communicate(timeout=60)[0])
    os.set_blocking(ours, False)
    screen = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert result["steps"] == 3
    assert "Running" in screen
    assert "100%" in screen


def test_a_resumed_run_counts_only_its_own_turns_in_its_rate():
    assert "agent-steps a second" in invoke("run wander --steps 3 --checkpoint early").stdout
    resumed = invoke("resume early --steps 0")
    assert resumed.exit_code == 0 and "agent-steps a second" not in resumed.stdout
