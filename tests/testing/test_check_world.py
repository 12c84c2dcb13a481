import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.testing import CheckError, check_world, run_plan

FILE = Path(__file__).with_name("faulty_worlds.py")
ANTS = Path(__file__).parents[2] / "plugins" / "ants" / "src"


def spec(name):
    return f"{FILE}:{name}"


def world(name):
    return sc.Scenario(spec(name)).resolve()[1]


def failure(name, check, **options):
    with pytest.raises(CheckError) as caught:
        check_world(spec(name), only=check, steps=6, **options)
    (finding,) = caught.value.findings
    assert isinstance(caught.value, AssertionError)
    assert str(finding) in str(caught.value)
    return finding


def needs_mpi():
    pytest.importorskip("mpi4py")


def test_a_sound_world_passes():
    needs_mpi()
    report = check_world(world("Sound"))
    assert (report.steps, len(report.findings)) == (6, 11)
    assert all(each.status == "passed" for each in report.findings)


@pytest.mark.parametrize(
    ("name", "check", "step", "where", "agent", "cause"),
    [
        ("GlobalRandom", "seed", 3, "memory of 'folk' at ['luck']['today']", 5, "global `random`"),
        ("GlobalNumpy", "seed", 1, "field 'rain' at [2][1]", None, "global `numpy.random`"),
        ("ClassCounter", "seed", 0, "memory of 'folk' at ['number']", 0, "Numbered.made"),
        ("SetOrder", "process", 1, "column 'wealth'", 0, "set, as in attribute SetOrder.goods"),
        ("Cached", "process", 1, "column 'wealth'", 0, "the global WEATHER"),
        ("SharedLedger", "instances", 1, "column 'wealth'", 0, "SharedLedger.ledger"),
        ("SeedsGlobally", "instances", 1, "column 'wealth'", 0, "global `random`"),
        ("ReadsRows", "storage", 1, "column 'wealth'", 0, "rows"),
        ("Forgetful", "resume", 2, "column 'wealth'", 0, "`transient` attribute Forgetful.bonus"),
        ("PaintDraws", "painting", 1, "column 'wealth'", 0, "paint() changes the world's random"),
        ("MetricsCount", "metrics", 0, "attribute MetricsCount.asked", None, "metrics() changes"),
        ("HiddenCounter", "ranks", 1, "column 'wealth'", ..., "another package holds"),
    ],
)
def test_a_fault_is_found_and_explained(name, check, step, where, agent, cause):
    if check == "ranks":
        needs_mpi()
    finding = failure(name, check)
    found = finding.difference
    assert (finding.check, found.step) == (check, step)
    assert where in found.where
    assert found.agent is not None if agent is ... else found.agent == agent
    assert found.expected != found.found
    assert cause in finding.cause


def test_both_values_are_given():
    words = "at step 2 (time 2), column 'wealth' of 'folk', agent 0: 2.0 instead of 3.0"
    assert str(failure("Forgetful", "resume").difference) == words


def test_a_missing_agent_is_named():
    found = failure("Unlucky", "seed").difference
    assert {found.expected, found.found} == {"present", "absent"}
    assert found.agent in range(12)


def test_a_long_run_is_compared_by_digests(monkeypatch):
    monkeypatch.setattr(run_plan, "KEPT_BYTES", 0)
    found = failure("Forgetful", "resume").difference
    assert (found.step, found.where) == (2, "column 'wealth' of 'folk'")


def test_a_small_world_gets_enough_agents_for_threads():
    sys.modules[world("CountsThreads").__module__].THREADS_BEFORE = set(threading.enumerate())
    finding = failure("CountsThreads", "threads", agents={"bird": 100})
    assert "8,400 agents" in finding.message
    assert (finding.difference.expected, finding.difference.found) == ("False", "True")


@pytest.mark.parametrize(
    ("name", "check", "words"),
    [
        ("Crashes", "seed", "return 1 / (2 - self.steps)"),
        ("PaintBreaks", "painting", "KeyError: 'brush'"),
        ("Unsavable", "resume", "cannot save Unsavable['tax']"),
    ],
)
def test_an_error_is_a_failure(name, check, words):
    assert words in failure(name, check).message


def test_nothing_is_compared_with_a_run_that_does_not_repeat():
    with pytest.raises(CheckError) as caught:
        check_world(spec("GlobalRandom"))
    assert {each.status for each in caught.value.report.findings[2:]} == {"skipped"}


def test_what_is_refused_is_skipped(monkeypatch):
    class Local(world("Sound")):
        seasons = (each for each in ())

    def skipped(world, check):
        finding = check_world(world, only=check, steps=2)[check]
        return finding.status == "skipped" and finding.message

    assert "generator" in skipped(spec("Generating"), "resume")
    assert "Local.seasons" in skipped(Local, "process")
    needs_mpi()
    assert "in_turn" in skipped("wolfsheep", "ranks")
    monkeypatch.setenv("MPI4PY_LIBMPI", "no-such-library.so")
    assert "cannot load MPI library" in skipped("flock", "ranks")
    monkeypatch.setattr("shutil.which", lambda *args, **options: None)
    assert "mpiexec" in skipped("flock", "ranks")


def test_agent_objects_are_left_as_they_are():
    gambler = sys.modules[world("Sound").__module__].Gambler()
    assert check_world(world("Sound"), agents=[gambler], only=["seed", "resume"]).passed
    assert not vars(gambler)


def test_the_end_is_kept():
    assert check_world(spec("Sound"), until=40.5, only="seed").time == 40.5
    assert check_world("clinic", until=30, only="resume").time == 30


def test_the_ants_pass():
    code = "from swarmcore.cli import main; main()"
    command = [sys.executable, "-c", code, "check", f"{ANTS}/swarmcore_ants/__init__.py:Ants"]
    env = os.environ | {"PYTHONPATH": str(ANTS)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([spec("Sound"), "--only", "seed", "--seed", "7"], 0, "Sound with seed 7, up to step 6"),
        ([spec("GlobalRandom")], 1, "Likely cause: it uses the global `random`"),
        (["flok"], 2, "did you mean 'flock'"),
        (["flock", "--set", "size=-1"], 2, "size"),
        (["flock", "--only", "sead"], 2, "did you mean 'seed'"),
        (["clinic", "--steps", "3"], 2, "no steps"),
    ],
)
def test_the_command(arguments, status, words):
    result = CliRunner().invoke(main, ["check", *arguments])
    assert result.exit_code == status
    assert words in result.output


def test_the_command_prints_json():
    result = CliRunner().invoke(main, ["check", spec("Forgetful"), "--only", "resume", "--json"])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"]) == (1, False)
    assert report["findings"][1]["difference"]["agent"] == 0


def test_it_needs_no_pytest():
    code = "import sys, swarmcore.testing; sys.exit('pytest' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_misspelt_name_among_the_meanings_is_found():
    class Shop(sc.World):
        metric_meanings = {"wait": ("min", ""), "late": ("", ""), "sold_*": ("kg", "")}

        def metrics(self):
            return {"wait": 1, "sold_tea": 2}

    assert "'late', which this run never gave" in str(check_world(Shop, only="metrics"))
    for wrong, right in ("wiat", "wait"), ("slod_*", "sold_tea"):
        Shop.metric_meanings = {wrong: ("", "")}
        with pytest.raises(CheckError, match=f"no metric, and lacks '{right}'"):
            check_world(Shop, only="metrics")
