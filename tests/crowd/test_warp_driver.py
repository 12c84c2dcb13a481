"""The WarpDriver model against its equations. benchmarks/test_models.py has JuPedSim's tracks."""

import numpy as np
import pytest
from scipy import stats
from shapely import box

import swarmcore as sc

DT, HALL = 0.01, box(0, 0, 40, 20)
VARIED = {
    "anticipation_time": 1.5,
    "repulsion": 0.8,
    "repulsion_range": 0.45,
    "time_uncertainty": 0.3,
    "velocity_uncertainty_x": 0.5,
    "velocity_uncertainty_y": 0.1,
}


def hall():
    ends = {"east": box(39, 0, 40, 20), "west": box(0, 0, 1, 20)}
    params = {
        "plan": HALL,
        "dt": DT,
        "stages": {name: {"kind": "exit", "area": area} for name, area in ends.items()},
        "journeys": {name: {"start": name} for name in ends},
    }
    return sc.Simulation("crowd", seed=1, params=params, threads=1)


def velocities(me, others, draws=2000):
    """Of one who faces along x and wants to go on, for many draws. Vectors are complex numbers."""
    times = np.linspace(0, me.anticipation_time, 20)
    path = me.desired_speed * times + 1j * np.random.default_rng(0).uniform(
        -0.05, 0.05, (draws, 20)
    )
    along, across = 1 / (1 + me.velocity_uncertainty_x), 1 + me.velocity_uncertainty_y
    shrink, blur = 1 / (1 + me.time_uncertainty * times), me.repulsion_range**2
    chance, in_space, in_time, push = 0, 0, 0, 0

    def disc(distance):
        return stats.ncx2.cdf(1 / blur, 2, distance**2 / blur) / stats.chi2.cdf(1 / blur, 2)

    for offset, heading in others:
        touching = 2 * me.radius
        place = ((path - offset) / heading - me.desired_speed * times) / touching * shrink
        warped = along * place.real + 1j * across * place.imag
        slope = (disc(abs(warped) + 0.1) - disc(abs(warped) - 0.1)) / 0.2 * warped / abs(warped)
        slope = (along * slope.real + 1j * across * slope.imag) * shrink
        later = -me.time_uncertainty * (place.conj() * slope).real - me.desired_speed * slope.real
        its = disc(abs(warped)) * shrink**2 * along * across
        in_space = in_space * (1 - its) + slope * heading * (1 - chance)
        in_time = in_time * (1 - its) + later * (1 - chance)
        chance = chance + its - chance * its
        push -= max(3 * touching - abs(offset), 0) * offset / abs(offset) ** 2

    def mean(values):
        return (values * chance).sum(axis=1) / chance.sum(axis=1)

    def limited(velocity):
        return velocity * np.minimum(1, me.desired_speed / abs(velocity))

    stride = me.repulsion * mean(chance)
    wanted = mean(path) - stride * mean(in_space), mean(times) - stride * mean(in_time)
    velocity = limited(limited(wanted[0] / wanted[1]) + me.desired_speed * push)
    return (velocity + abs(velocity)) / 2


@pytest.mark.parametrize("parameters", [{}, VARIED], ids=["default", "varied"])
@pytest.mark.parametrize(
    "others",
    [[(2 + 0.15j, -1)], [(1.2 - 1j, 1j), (2.5 + 0.2j, -1)], [(0.7 + 0.3j, -0.6 - 0.8j)]],
    ids=["head on", "two", "close"],
)
def test_a_step_follows_the_equations(others, parameters):
    found = []
    with hall() as sim:
        for _ in range(40):  # each id has its own draws
            ids = [
                sim.world.add_people(
                    [(20 + at.real, 10 + at.imag)],
                    "east",
                    "warp-driver",
                    heading_x=complex(heading).real,
                    heading_y=complex(heading).imag,
                    **parameters,
                )[0]
                for at, heading in [(0j, 1), *others]
            ]
            sim.step()
            me = sim.world.people.get(ids[0])
            found.append(complex(me.vx, me.vy))
            if len(found) == 1:
                wanted = velocities(me, others)
            sim.world.people.remove(ids)
    assert abs(wanted.mean() - 1.2) > 0.04
    assert abs(np.mean(found) - wanted.mean()) < 0.002 + 4 * wanted.std() / 40**0.5
    assert np.std(found) == pytest.approx(wanted.std(), rel=0.4)


def test_two_who_meet_exactly_head_on_pass_without_touching():
    with hall() as sim:
        sim.world.add_people([(16, 10)], "east", "warp-driver")
        sim.world.add_people([(24, 10)], "west", "warp-driver")
        for _ in range(700):
            sim.step()
            first, second = sim.world.people.positions
            assert np.hypot(*(first - second)) > 0.3
        assert first[0] > 23 and second[0] < 18


def test_one_who_gets_nowhere_for_five_seconds_steps_aside_for_one():
    with hall() as sim:
        [id] = sim.world.add_people([(20, 10)], "east", "warp-driver", desired_speed=0.05)
        sim.run(until=5)
        assert sim.world.people.get(id).position == pytest.approx((20.25, 10))
        sim.run(until=6.05)
        assert abs(sim.world.people.get(id).y - 10) == pytest.approx(0.025 * 0.97, rel=0.02)
