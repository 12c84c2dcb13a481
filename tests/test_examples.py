"""Each file in examples/ runs, compiles wholly, and has its model's known outcome."""

import ast
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from both_ways import agree
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.testing import check_world

FOLDER = Path(__file__).parent.parent / "examples"
NAMES = sorted(path.stem for path in FOLDER.glob("*.py"))
each_example = pytest.mark.parametrize("name", NAMES)


def world_of(name):
    defined = runpy.run_path(str(FOLDER / f"{name}.py")).values()
    (world,) = [each for each in defined if isinstance(each, type) and issubclass(each, sc.World)]
    return world


def simulation(name, **params):
    return sc.Simulation(world_of(name), params=params, seed=1, threads=1, compile=True)


def history(name, steps, **params):
    """An array for each metric, with its value after each step."""
    rows = []
    with simulation(name, **params) as sim:
        for _ in range(steps):
            sim.run(1)
            rows.append(sim.metrics())
    return {metric: np.array([row[metric] for row in rows]) for metric in rows[0]}


@each_example
def test_it_compiles_wholly_to_the_interpreters_digest(name):
    agree(world_of(name), steps=10)


@each_example
def test_as_a_script_it_prints_its_metrics(name, capsys):
    runpy.run_path(str(FOLDER / f"{name}.py"), run_name="__main__")
    assert isinstance(ast.parse(capsys.readouterr().out, mode="eval").body, ast.Dict)


@each_example
def test_the_command_line_runs_it(name):
    result = CliRunner().invoke(main, ["run", str(FOLDER / f"{name}.py"), "--steps", "1"])
    assert result.exit_code == 0, result.output


@each_example
def test_it_can_be_painted_and_resumed(name):
    check_world(world_of(name), steps=2, only=["painting", "resume"])


@each_example
def test_its_outcome_has_a_test(name):
    assert any(test.startswith(f"test_{name}_") for test in globals())


def test_the_index_lists_every_example():
    assert sorted(re.findall(r"\]\((\w+)\.py\)", (FOLDER / "README.md").read_text())) == NAMES


def test_schelling_segregates_far_beyond_what_anybody_wants():
    seen = history("schelling", 40, wanted=0.4)
    assert seen["alike"][0] < 0.65 < 0.75 < seen["alike"][-1]
    assert seen["unhappy"][-1] == 0


def test_wealth_is_conserved_and_becomes_unequal():
    seen = history("wealth", 100)
    assert set(seen["coins"]) == {100}
    assert 0.55 < seen["gini"][50:].mean() < 0.72


def test_life_moves_a_glider_one_cell_along_the_diagonal_in_four_steps():
    glider = {(1, 0), (2, 1), (0, 2), (1, 2), (2, 2)}
    with simulation("life", size=8) as sim:
        cells = sim.world.cells
        cells["lives"] = [(x, y) in glider for x, y in cells.positions]
        sim.run(4)
        assert {(x - 1, y - 1) for x, y in cells.positions[cells["lives"]]} == glider


def test_prisoners_dilemma_keeps_nowak_and_mays_share_of_cooperators():
    share = history("prisoners_dilemma", 150)["cooperators"][50:].mean()
    assert share == pytest.approx(12 * np.log(2) - 8, abs=0.03)


def test_virus_spreads_and_dies_out_leaving_most_resistant():
    seen = history("virus", 200)
    assert seen["infected"].max() > 60
    assert seen["infected"][-1] == 0
    assert seen["resistant"][-1] > 120


def test_boids_gather():
    company = history("boids", 200)["company"]
    assert company[-1] > 2 * company[0]


def test_civil_violence_comes_in_bursts_unless_the_regime_is_legitimate():
    active = history("civil_violence", 150)["active"][20:]
    assert active.min() == 0
    assert active.max() > 25
    assert not history("civil_violence", 10, legitimacy=0.95)["active"].any()


def test_wolf_sheep_has_fewer_sheep_and_more_grass_with_wolves():
    hunted, safe = history("wolf_sheep", 100), history("wolf_sheep", 100, wolves=0)
    assert hunted["wolves"].min() > 0
    assert 0 < hunted["sheep"].mean() < safe["sheep"].mean()
    assert hunted["grass"].mean() > safe["grass"].mean()


def test_wator_cycles_with_the_sharks_behind_the_fish():
    seen = history("wator", 300)
    fish, sharks = seen["fish"], seen["sharks"]
    assert min(fish.min(), sharks.min()) > 0
    assert np.corrcoef(fish[:-12], sharks[12:])[0, 1] > 0.4
    assert np.corrcoef(sharks[:-12], fish[12:])[0, 1] < -0.4


def test_wator_has_room_for_every_move_and_birth():
    assert not any(sc.run(world_of("wator"), seed=1, steps=30)["failed"].values())


def test_sugarscape_trades_at_a_price_near_one_as_its_people_dwindle():
    seen = history("sugarscape", 60)
    assert 30 < seen["traders"][-1] < 120
    assert np.average(seen["price"], weights=seen["deals"]) == pytest.approx(1, abs=0.2)


def test_epidemic_spreads_among_contacts_and_tracing_slows_it():
    with simulation("epidemic", people=2000, first_cases=0.01) as sim:
        sim.run(90)
        table, left = sim.table(), sim.metrics()["susceptible"]
    cases = np.flatnonzero(table["infector"] >= 0)
    have_met = [
        table[layer][cases] == table[layer][table["infector"][cases]]
        for layer in ("household", "school", "work")
    ]
    assert len(cases) > 100 and np.any(have_met, axis=0).all()
    assert (
        history("epidemic", 90, people=2000, first_cases=0.01, testing=0)["susceptible"][-1] < left
    )
