"""The cases with stairs and the IMO's tests pass and can fail, and `crowd verify` reports them."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore_crowd import imo, rimea
from swarmcore_crowd.rimea import CaseRunner, stairs, table
from swarmcore_crowd.verification import NAMES, ThreadedRunner, case_of, choose, files_of, verify

PAGE = Path(__file__).parents[2] / "docs" / "rimea.md"


def command(*arguments):
    return CliRunner().invoke(main, ["crowd", "verify", "--replicates", "1", *map(str, arguments)])


@pytest.fixture(autouse=True)
def two_variations(monkeypatch):
    """Of the six in RiMEA 8, each of which is a run of 300 people."""
    kept = "1.6 m/s on the level", "0.4 m/s on the stair"
    monkeypatch.setattr(stairs, "VARIATIONS", {key: stairs.VARIATIONS[key] for key in kept})


@pytest.mark.parametrize(
    "name",
    ["rimea2", "rimea3", "rimea8", "rimea13", "rimea14", "imo1", "imo4", "imo7", "imo8", "imo11"],
)
def test_a_case_passes(name):
    (found,) = verify(name, replicates=1)
    assert found.passed is True, found.measured


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("rimea2", {"stairs.stair.kind": "ramp"}),
        ("rimea3", {"floors.upper.elevation": 4}),
        ("rimea8", {"people.0.count": 1, "people.0.desired_speed": 1.34}),
        ("rimea13", {"people.0.count": 30, "people.0.speed_up": 0.4}),
        ("rimea14", {"people.0.count": 2, "people.0.speed_up": 0.1, "people.0.speed_down": 0.2}),
        ("imo1", {"people.0.desired_speed": 0.95}),
        ("imo4", {"standard": None}),
        ("imo7", {"people.0.desired_speed": {"uniform": [1.2, 1.4]}}),
        ("imo7", {"people.0.profile": "male_under_30"}),
        ("imo8", {"people.0.count": 5, "people.1.count": 0}),
        ("imo11", {"stairs.stair.kind": "ramp"}),
    ],
)
def test_a_case_fails_with_unfit_parameters(name, changes):
    assert case_of(name).judge(CaseRunner(seeds=(1,), changes=changes)).passed is False


def test_the_band_spans_both_groups():
    density = np.array([1.0])
    assert np.ravel(stairs.measured_band("up", density)) == pytest.approx([0.41, 0.86])
    assert np.ravel(stairs.measured_band("down", density)) == pytest.approx([0.51, 0.88])


def test_every_file_belongs_to_a_case():
    files = {path for name in NAMES for path in files_of(name)}
    assert files == {*rimea.FOLDER.glob("*.toml"), *imo.FOLDER.glob("*.toml")}
    assert all(map(files_of, NAMES))


@pytest.mark.parametrize(("name", "people"), [("1", 1), ("4", 100), ("7", 50), ("8", 200)])
def test_each_file_runs_at_full_size(name, people):
    assert sc.run(*imo.files_of(name), steps=1, threads=1)["agents"] == people


def test_the_page_has_every_test_with_its_criterion():
    rows = [line.split("|") for line in table.split(PAGE, "imo")[1].strip().splitlines()[2:]]
    assert [(row[1].strip(), row[3].strip()) for row in rows] == [
        (name, case.criterion) for name, case in imo.CASES.items()
    ]


def test_cases_are_chosen_by_name():
    assert choose() == list(NAMES)
    assert choose("imo") == [f"imo{number}" for number in range(1, 12)]
    assert choose(["IMO 1", "rimea-1", "imo1"]) == ["rimea1", "imo1"]
    assert choose("rimea12", skip="rimea12b") == ["rimea12a", "rimea12c", "rimea12d"]


def test_workers_and_threads_change_no_result():
    cases = ["rimea6", "imo6", "rimea2"]
    assert verify(cases, replicates=1, workers=2) == verify(cases, replicates=1, workers=1)
    runners = CaseRunner((1,)), ThreadedRunner((1,), threads=2)
    assert len({runner.time("6") for runner in runners}) == 1


def test_the_command_prints_a_table_and_where_the_files_are():
    result = command("imo1")
    assert result.exit_code == 0
    (row,) = [line for line in result.stdout.splitlines() if line.startswith("imo1")]
    assert imo.CASES["1"].criterion in row and row.split()[-3:] == ["40.00", "s", "pass"]
    assert str(imo.FOLDER / "case1.toml") in result.stdout
    assert "[1/1] imo1: pass" in result.stderr


def test_the_seed_is_used():
    first, second = (json.loads(command("imo7", "--json", "--seed", k).stdout) for k in (1, 2))
    assert (first["passed"], first["failed"], second["seeds"]) == (1, 0, [2])
    assert first["cases"][0]["measured"] != second["cases"][0]["measured"]


def test_a_failure_gives_status_1_and_is_written(tmp_path, monkeypatch):
    text = (imo.FOLDER / "case1.toml").read_text()
    (tmp_path / "case1.toml").write_text(text.replace("desired_speed = 1", "desired_speed = 2"))
    monkeypatch.setattr(imo.cases, "FOLDER", tmp_path)
    page = tmp_path / "page.md"
    result = command("imo1", "rimea1", "--workers", 1, "--json", "--out", page)
    assert result.exit_code == 1
    assert [case["passed"] for case in json.loads(result.stdout)["cases"]] == [True, False]
    assert table.split(page, "rimea")[1].strip().endswith("| pass |")
    assert table.split(page, "imo")[1].strip().endswith("| **fail** |")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["4"], "there is no case '4'"),
        (["imo1", "--skip", "imo"], "also skipped"),
        (["--seed", "-1"], "seed is -1"),
        (["--replicates", "0"], "replicates is 0"),
        (["--workers", "0"], "workers is 0"),
        (["--data", "."], "--data is ."),
        (["--out", "notes.md"], "no place for the table"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("notes.md").write_text("mine")
    result = command(*arguments)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
    assert Path("notes.md").read_text() == "mine"
