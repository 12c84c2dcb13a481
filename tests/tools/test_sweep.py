import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.cli.sweep import _items
from swarmcore.tools.sweep.estimates import student_95

MODEL = """
import os
import swarmcore as sc

class Dice(sc.World):
    class Params(sc.Params):
        mode: str = "fine"
        seed: int = 0

    default_steps = 1

    def step(self):
        print("noise")
        self.roll = self.random.random()
        if self.params.mode == "raise":
            raise ZeroDivisionError("no luck")
        if self.params.mode == "die":
            os.kill(os.getpid(), 9)
        if self.params.mode == "signal" and "SEND" in os.environ:
            while not os.path.getsize("out/runs.jsonl"):
                pass
            os.kill(os.getppid(), int(os.environ["SEND"]))
            while True:
                pass

    def metrics(self):
        return {"roll": self.roll, "mode": 1, "error": 0.5, "pair": [1, 2.5], "odd": {"a": 1}}
"""
SMALL = {"steps": 2, "agents": {"bird": 5}}


@pytest.fixture
def dice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dice.py").write_text(MODEL)
    return "dice.py:Dice"


def threaded(world="flock", vary=None, **options):
    with ThreadPoolExecutor(2) as executor:
        return sc.sweep(world, vary, executor=executor, **options)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=60)


def test_one_table_on_any_workers(tmp_path):
    vary, options = (
        {"size": [50, 40], "agents.bird": [5]},
        {"replicates": 10, "seed": 1, "steps": 2},
    )
    one = sc.sweep("flock", vary, workers=1, **options)
    sc.sweep("flock", vary, workers=2, out=tmp_path, **options)
    assert one.table == pq.read_table(tmp_path / "results.parquet")
    assert one.table == threaded("flock", vary, **options).table
    seeds, last = one.table["seed"].to_pylist(), one.table.to_pylist()[-1]
    assert len(set(seeds)) == 10 and seeds[:10] == seeds[10:]
    alone = sc.run("flock", seed=last["seed"], params={"size": 40}, **SMALL)
    assert last == {
        "size": 40, "agents.bird": 5, "replicate": 9, "seed": alone["seed"],
        "digest": alone["digest"], **alone["metrics"], "error": None,
    }  # fmt: skip


def test_failures_are_named_and_the_rest_kept(dice):
    result = sc.sweep(dice, {"mode": ["die", "fine", "raise", "also"], "seed": [1]}, workers=2)
    died, fine, raised, also = result.table["error"].to_pylist()
    assert "signal 9" in died and fine is None and also is None
    assert "Traceback" in raised and "dice.py" in raised and "no luck" in raised
    assert result.table.column_names == [
        "mode", "params.seed", "replicate", "seed", "digest",
        "roll", "metrics.mode", "metrics.error", "pair", "odd", "error",
    ]  # fmt: skip


def test_only_what_is_missing_is_done(tmp_path):
    first = threaded(vary={"size": [50]}, replicates=2, out=tmp_path, **SMALL)
    with (tmp_path / "runs.jsonl").open("a") as journal:
        journal.write('{"setting": "cut sh')
    calls = []
    options = {"vary": {"size": [40, 50.0]}, "replicates": 3, **SMALL}
    more = threaded(out=tmp_path, progress=lambda *counts: calls.append(counts), **options)
    assert (more.seed, more.ran, calls[0], calls[-1]) == (first.seed, 4, (2, 6), (6, 6))
    assert more.table == threaded(seed=first.seed, **options).table
    fewer = threaded(vary={"size": [50]}, out=tmp_path, **SMALL)
    assert fewer.ran == 0 and fewer.table == pq.read_table(tmp_path / "results.parquet")
    assert fewer.table["size"].to_pylist() == [50]
    assert sc.open_sweep(tmp_path).table == pq.read_table(tmp_path / "all-results.parquet")
    assert len(sc.open_sweep(tmp_path).runs) == 6


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"steps": 3},
        {"params": {"sight": 2}},
        {"agents": {"bird": 6}},
        {"vary": {"sight": [2]}},
        {"world": "wander", "agents": None},
    ],
)
def test_another_sweep_is_not_mixed_in(change, tmp_path):
    options = {"vary": {"size": [50]}, "seed": 1, "out": tmp_path, **SMALL}
    threaded(**options)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(sc.OtherSweepError, match="another sweep"):
        threaded(**options | change)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_changed_files_are_noticed(dice, tmp_path):
    threaded(dice, out="a")
    (tmp_path / "dice.py").write_text(MODEL + "# a comment\n")
    assert threaded(dice, out="a").ran == 0
    (tmp_path / "dice.py").write_text(MODEL.replace("0.5", "0.6"))
    with pytest.raises(sc.InputError, match="code has changed"):
        threaded(dice, out="a")
    plan, options = tmp_path / "room.wkt", {"vary": {"plan": ["room.wkt"]}, "steps": 1, "out": "b"}
    plan.write_text("POLYGON ((0 0, 20 0, 20 9, 0 9, 0 0))")
    assert threaded("wander", **options).table["plan"].to_pylist() == ["room.wkt"]
    plan.write_text("POLYGON ((0 0, 30 0, 30 9, 0 9, 0 0))")
    with pytest.raises(sc.InputError, match="has changed"):
        threaded("wander", **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vary": {"size": [50, -1]}}, "size=-1"),
        ({"vary": {"sise": [1]}}, "did you mean"),
        ({"vary": {"size": []}}, "one or more"),
        ({"vary": {"size": 5}}, "one or more"),
        ({"vary": {"agents.bird": [1, -1]}}, "whole number"),
        ({"vary": {"agents.brid": [1]}}, "did you mean"),
        ({"vary": {"agents.wolf": [1]}}, "wolf"),
        ({"settings": [3]}, "dict"),
        ({"replicates": 0}, "replicates"),
        ({"replicates": 10**9}, "split"),
        ({"workers": 0}, "workers"),
        ({"steps": -1}, "steps"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_found_before_any_run(options, words, tmp_path):
    with pytest.raises(sc.InputError, match=words):
        sc.sweep("flock", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_list_of_settings_shows_the_defaults():
    table = threaded(settings=[{"size": 50}, {"agents.bird": 3}], steps=1).table
    assert table.select([1, 2]).to_pydict() == {"size": [50, 150], "agents.bird": [400, 3]}


def test_folders_that_are_not_ours(tmp_path):
    def second(done, total):
        with pytest.raises(sc.InputError, match="is running"):
            threaded(out=tmp_path / "a", **SMALL)

    threaded(out=tmp_path / "a", progress=second, **SMALL)
    (tmp_path / "results.parquet").write_text("theirs")
    with pytest.raises(sc.InputError, match="another folder"):
        threaded(out=tmp_path, **SMALL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_sweep_keeps_its_runs_and_no_worker(dice, number, monkeypatch):
    monkeypatch.setenv("SEND", str(int(number)))
    options = "--vary", "mode=fine,signal", "--workers", "1", "--out", "out"
    done = python("-m", "swarmcore", "sweep", dice, *options)  # a worker would hold the pipes
    assert done.returncode == (-9 if number == signal.SIGKILL else 128 + number), done.stderr
    assert os.path.exists("out/results.parquet") == (number != signal.SIGKILL)
    monkeypatch.delenv("SEND")
    assert threaded(dice, {"mode": ["fine", "signal"]}, out="out").ran == 1


def test_classes_of_a_script(dice, tmp_path):
    call = "print(len(sc.sweep(Dice).failures))"
    (tmp_path / "good.py").write_text(f"{MODEL}\nif __name__ == '__main__': {call}")
    assert python("good.py").stdout.split() == ["noise", "0"]
    (tmp_path / "bad.py").write_text(f"{MODEL}\n{call}\nif __name__ == '__main__': pass")
    assert 'under `if __name__ == "__main__"' in python("bad.py").stderr


def test_the_command(dice):
    options = "--vary", "mode=fine,raise", "--replicates", "3", "--workers", "1", "--out", "out"
    done = python("-m", "swarmcore", "sweep", dice, *options, "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 1 and len(found["failures"]) == 3 and "no luck" in done.stderr
    rolls = pq.read_table(found["results"])["roll"].to_numpy()[:3]
    high = rolls.mean() + 4.302653 * rolls.std(ddof=1) / 3**0.5
    assert found["settings"][0]["metrics"]["roll"]["high"] == pytest.approx(high)
    again = ["sweep", dice, "--vary", "mode=fine", "--replicates", "3", "--out", "out"]
    done = CliRunner().invoke(main, again)
    assert done.exit_code == 0 and f"{rolls.mean():.6g} ±" in done.output


def test_commas_in_values():
    assert _items('1, [2,3],{a=1,b="]"},"x,y"') == ["1", "[2,3]", '{a=1,b="]"}', "x,y"]


def test_student_quantiles():
    known = {1: 12.706205, 2: 4.302653, 3: 3.182446, 9: 2.262157, 30: 2.042272, 1000: 1.962339}
    assert {n: student_95(n) for n in known} == pytest.approx(known)


def test_a_folder_opens_from_its_journal_alone(tmp_path):
    options = {"vary": {"sight": [15, 5]}, "replicates": 2, "steps": 2, "seed": 1, "workers": 1}
    result = sc.sweep("flock", **options, out=tmp_path)
    (tmp_path / "results.parquet").unlink()  # as after kill -9
    journal = tmp_path / "runs.jsonl"
    failed = json.dumps(result.runs[0] | {"error": "a first try"})
    journal.write_text(f"{failed}\n{journal.read_text()}{failed[:30]}")
    opened = sc.open_sweep(tmp_path)
    assert opened.table.equals(result.table) and opened.summary == result.summary
    assert sorted(path.name for path in tmp_path.iterdir()) == ["runs.jsonl", "sweep.json"]
    journal.unlink()
    for folder, words in (tmp_path, "cannot read"), (tmp_path / "none", "has no sweep.json"):
        with pytest.raises(sc.InputError, match=words):
            sc.open_sweep(folder)
