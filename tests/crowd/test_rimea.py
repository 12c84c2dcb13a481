"""The quick RiMEA cases pass, their criteria can fail, and the command keeps the table."""

from pathlib import Path

import pytest

import swarmcore as sc
from swarmcore_crowd.experiments.setups import PERCENTILES
from swarmcore_crowd.rimea import CASES, FOLDER, CaseRunner, table
from swarmcore_crowd.rimea.__main__ import main

PAGE = Path(__file__).parents[2] / "docs" / "rimea.md"
ONE_SEED = CaseRunner(seeds=(1,))
PEOPLE = {"1": 1, "4": 5000, "5": 10, "6": 20, "7": 50, "9": 1000, "10": 23, "11": 1000}
PEOPLE |= dict.fromkeys(["12a", "12b", "12c", "12d"], 150) | {"15": 500, "16": 40}
PEOPLE |= {"2": 1, "3": 1, "8": 300, "13": 100, "13_jam": 150, "14": 100}


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.toml")), ids=lambda path: path.stem)
def test_each_file_runs_at_full_size(path):
    case = path.stem.removeprefix("case")
    people = PEOPLE.get(case) or PEOPLE[case.partition("_")[0]]
    assert sc.run(path, steps=1, threads=1)["agents"] == people


@pytest.mark.parametrize("name", ["1", "5", "6", "7", "10", "12a", "12b", "12c", "12d"])
def test_a_quick_case_passes(name):
    outcome = CASES[name].judge(ONE_SEED)
    assert outcome.passed is True, outcome.summary


def test_a_corner_takes_between_the_straight_times():
    outcome = CASES["15"].judge(ONE_SEED)
    assert outcome.passed is True, outcome.summary


def test_a_single_file_is_within_the_measured_band(shared_data):
    outcome = CASES["16"].judge(CaseRunner(seeds=(1,), data=shared_data))
    assert outcome.passed is True, outcome.summary


def test_a_single_file_is_judged_by_the_outer_percentiles(tmp_path):
    (tmp_path / PERCENTILES).write_text("title\n" * 5 + "0;1,0;1,5;2,0\n4;0,0;0,5;1,0\n")
    result, passed = CASES["16"].judge(CaseRunner(seeds=(1,), data=tmp_path))
    sparse, *_, dense = result.split("<br>")
    assert sparse.endswith("in 0.875 to 1.875") and dense.endswith("**outside** 0.250 to 1.250")
    assert passed is False


def test_a_single_file_has_no_verdict_without_data():
    result, passed = CASES["16"].judge(ONE_SEED)
    speeds = [float(line.split()[2]) for line in result.split("<br>")]
    assert passed is None
    assert speeds[0] == pytest.approx(1.34, abs=0.02)  # free walking
    assert speeds == sorted(speeds, reverse=True) and speeds[-1] > 0


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("1", {"people.0.desired_speed": 1.0}),
        ("1", {"people.0.desired_speed": 0, "patience": 2}),
        ("5", {"people.0.desired_speed": 0, "people.0.start": 1, "patience": 2}),
        ("6", {"people.0.desired_speed": 0, "patience": 2}),
        ("7", {"people.0.start": 5}),
        ("10", {"journeys.out.start": {"nearest": ["main", "side"]}}),
        ("12c", {"people.0.count": 8}),
    ],
)
def test_a_case_fails_with_unfit_parameters(name, changes):
    assert CASES[name].judge(CaseRunner(seeds=(1,), changes=changes)).passed is False


def test_the_page_has_every_case_with_its_criterion():
    rows = [line.split("|") for line in table.split(PAGE)[1].strip().splitlines()[2:]]
    assert [(row[1].strip(), row[3].strip()) for row in rows] == [
        (name, case.criterion) for name, case in CASES.items()
    ]


def test_the_command_replaces_only_its_rows(tmp_path, capsys):
    page, (begin, end) = tmp_path / "page.md", table.MARKERS["rimea"]
    page.write_text(f"above\n{begin}\n| 9 | kept |\n| 1 | stale |\n{end}\nbelow\n")
    main(["--out", str(page), "2", "1"])
    stair, corridor = capsys.readouterr().out.splitlines()[2:]
    assert stair.endswith("| pass |") and corridor.endswith("| pass |")
    rows = [*table.HEADER, corridor, stair, "| 9 | kept |"]
    lines = ["above", begin, "", *rows, "", end, "below"]
    assert page.read_text().splitlines() == lines


def test_a_failure_is_in_the_table():
    assert table.row("1", CaseRunner(changes={"people.0.desired_speed": 2})).endswith(
        "| **fail** |"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["12"], "there is no case '12'"),
        (["--data", "."], PERCENTILES),
        (["--out", "notes.md"], "no place for the table"),
        (["--out", "absent/page.md"], "a folder that exists"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("notes.md").write_text("mine")
    with pytest.raises(SystemExit):
        main(arguments)
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    assert Path("notes.md").read_text() == "mine"
