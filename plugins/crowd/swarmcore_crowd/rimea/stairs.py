"""The cases with stairs. They go by the mean over the seeds."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner, jam_seconds, track

STAIR = "stair"  # the name of the flight, in the files that have only one
STAIR_FOOT = 4, 17  # in case13_jam.toml
BAND_DENSITIES = 0.6, 1.5  # /m²; the range in which the band is used
LEAST_POINTS = 5  # in that range, for each seed
WAYS = {"stairs": "the stairs", "level": "the level way"}  # by their lines and journeys in case 14

# By what RiMEA 8 varies: the parameter, its value, and whether the evacuation must take longer.
VARIATIONS = {
    "1.0 m/s on the level": ("desired_speed", 1.0, True),
    "1.6 m/s on the level": ("desired_speed", 1.6, False),
    "0.8 to 1.88 m/s on the level": ("desired_speed", {"uniform": [0.8, 1.88]}, True),
    "0.4 m/s on the stair": ("speed_down", 0.4, True),
    "A start after 0 to 120 s": ("start", {"uniform": [0, 120]}, True),
    "A radius of 0.25 m": ("radius", 0.25, True),
}


def is_on_stair(sim: sc.Simulation, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    sheet = sim.world.sheet
    return np.asarray(sheet.locate(points)[0] == sheet.numbers[STAIR])


def seconds_on_stair(sim: sc.Simulation) -> float:
    """Of the only person. It is NaN unless that person gets out."""
    seconds = sum(move.seconds for move in track(sim, 1) if is_on_stair(sim, move.after).any())
    return seconds if sim.metrics()["exited"] else math.nan


def one_person(runner: CaseRunner, name: str, parameter: str) -> CaseResult:
    times = {}
    for speed in 1.0, 0.5:
        runs = runner.runs(name, {f"people.0.{parameter}": speed})
        times[speed] = float(np.mean([seconds_on_stair(sim) for sim in runs]))
    result = "; ".join(f"{speed} m/s: {time:.2f} s" for speed, time in times.items())
    return CaseResult(result, all(abs(time * speed - 10) <= 0.2 for speed, time in times.items()))


def ascent(runner: CaseRunner) -> CaseResult:
    return one_person(runner, "2", "speed_up")


def descent(runner: CaseRunner) -> CaseResult:
    return one_person(runner, "3", "speed_down")


def three_storeys(runner: CaseRunner) -> CaseResult:
    usual = runner.time("8")
    lines, verdicts = [f"As in the file: {usual:.0f} s"], []
    for title, (parameter, value, is_longer) in VARIATIONS.items():
        time = runner.time("8", {f"people.0.{parameter}": value})
        lines.append(f"{title}: {time:.0f} s")
        verdicts.append(time > usual if is_longer else time < usual)
    return CaseResult("<br>".join(lines), all(verdicts))


def points_on_stair(sim: sc.Simulation) -> Iterator[tuple[float, float]]:
    """For each half second: the density on the flight and the mean speed along it, both in plan."""
    area = sim.world.sheet.level(STAIR).plan.area
    for move in track(sim, round(0.5 / sim.world.dt)):
        before, after = is_on_stair(sim, move.before), is_on_stair(sim, move.after)
        if (both := before & after).any():
            walked = np.mean(move.after[both, 0] - move.before[both, 0])
            yield float(before.sum() + after.sum()) / 2 / area, float(walked) / move.seconds


def measured_band(way: str, density: NDArray[np.float64]) -> tuple[NDArray[np.float64], ...]:
    """Corbetta's: one standard deviation below and above the speeds of two observed groups."""
    means, deviations = {
        "up": ([(0.18, -0.55, 1.02), (0.01, 0.48)], [(-0.14, 0.35), (-0.02, 0.10)]),
        "down": ([(0.33, -1.02, 1.39), (-0.08, 0.67)], [(-0.11, 0.29), (-0.06, 0.14)]),
    }[way]
    mean, deviation = (
        np.array([np.polyval(each, density) for each in fits]) for fits in (means, deviations)
    )
    return (mean - deviation).min(axis=0), (mean + deviation).max(axis=0)


def stair_diagram(runner: CaseRunner, way: str) -> tuple[str, float, bool]:
    """A line of results, the mean speed in the band's range, and whether it fits the band."""
    points: list[tuple[float, float]] = []
    all_out = True
    for sim in runner.runs(f"13_{way}"):
        points += points_on_stair(sim)
        all_out &= not sim.agent_count
    density, speed = np.reshape(points, (-1, 2)).T
    judged = (BAND_DENSITIES[0] <= density) & (density <= BAND_DENSITIES[1])
    if not all_out or judged.sum() < LEAST_POINTS * len(runner.seeds):
        cause = "too few points" if all_out else "somebody is stuck"
        return f"{way.title()}: {cause}", math.nan, False
    low, high = measured_band(way, density[judged])
    within = float(np.mean((low <= speed[judged]) & (speed[judged] <= high)))
    mean = float(np.mean(speed[judged]))
    line = (
        f"{way.title()}: {mean:.2f} m/s, {within:.0%} of {judged.sum()} points in the band; "
        f"median of all points {np.median(speed):.2f} m/s at {np.median(density):.1f} /m²"
    )
    return line, mean, within >= 0.9


def crowd_on_stair(runner: CaseRunner) -> CaseResult:
    lines, (down, up), fits = zip(*(stair_diagram(runner, w) for w in ("down", "up")), strict=True)
    rows = []
    for sim in runner.runs("13_jam"):
        foot = sim.world.sheet.place_points(STAIR_FOOT, "lower")
        rows.append([*jam_seconds(sim, [foot]), sim.metrics()["evacuation_time"]])
    jam, time = np.mean(rows, axis=0).tolist()
    result = "<br>".join([*lines, f"The foot is jammed for {jam:.0f} of {time:.0f} s"])
    return CaseResult(result, down > up and all(fits) and jam >= 10 and time > 0)


def shares_of_ways(runner: CaseRunner, name: str, journey: str = "free") -> dict[str, float]:
    """Of the people in a file of case 14. They are NaN if somebody is stuck."""
    rows = []
    for sim in runner.runs(name, {"people.0.journey": journey}):
        people = sim.agent_count
        sim.run()
        crossed = [len(sim.world.crossings[way]) for way in WAYS]
        rows.append(np.divide(crossed, math.nan if sim.agent_count else people))
    return dict(zip(WAYS, np.mean(rows, axis=0).tolist(), strict=True))


def route_choice(runner: CaseRunner) -> CaseResult:
    lines, verdicts = [], []
    for name, quicker, slower in ("14_near", "level", "stairs"), ("14_far", "stairs", "level"):
        alone = {w: runner.time(name, {"people.0.count": 1, "people.0.journey": w}) for w in WAYS}
        free, sent = shares_of_ways(runner, name), shares_of_ways(runner, name, slower)
        lines.append(
            f"Alone, {alone['stairs']:.1f} s by the stairs and {alone['level']:.1f} s on the "
            f"level: {free[quicker]:.0%} take {WAYS[quicker]}; when sent, {sent[slower]:.0%} take "
            f"{WAYS[slower]}"
        )
        verdicts += [alone[quicker] < alone[slower], free[quicker] > 0.5, sent[slower] == 1]
    return CaseResult("<br>".join(lines), all(verdicts))
