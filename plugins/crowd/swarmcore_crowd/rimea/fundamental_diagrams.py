"""The cases that measure speed against density."""

import dataclasses
import itertools
import math

import numpy as np

import swarmcore as sc
from swarmcore_crowd.experiments.setups import single_file_percentiles
from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner, track

SPOTS = np.array([(450, 5), (500, 5), (500, 2)])  # the centres of the measurement squares
SIDE = 2.0  # m, of each square
LONG_STEP = 0.1  # s; the walker's longest, which halves the minutes that the wide corridor takes
RING_LENGTH = 40.0  # m, of the centre line of the ring, which is centred on the origin


def density_and_speed(sim: sc.Simulation) -> tuple[float, float]:
    """The density, and the speed along the corridor, for 60 s after the first 10."""
    sim.run(until=10)
    walked = stayed = 0.0
    for move in track(sim, round(0.5 / sim.world.dt), until=70):
        for spot in SPOTS:
            inside = np.all(np.abs(move.before - spot) < SIDE / 2, axis=1)
            walked += float(np.sum(move.after[inside, 0] - move.before[inside, 0]))
            stayed += int(inside.sum()) * move.seconds
    return stayed / (60 * len(SPOTS) * SIDE**2), walked / stayed if stayed else math.nan


def wide_corridor(runner: CaseRunner) -> CaseResult:
    one_seed = dataclasses.replace(runner, seeds=runner.seeds[:1])  # a run has up to 60,000 people
    lines, speeds = [], []
    for filled in 0.5, 1, 2, 3, 4, 5, 6:
        runs = one_seed.runs("4", {"people.0.density": filled, "dt": LONG_STEP})
        ((density, speed),) = map(density_and_speed, runs)
        speeds.append(speed)
        lines.append(
            f"{filled} /m² ({density:.2f} in the spots): "
            f"{speed:.3f} m/s, {density * speed:.2f} /(m s)"
        )
    return CaseResult("<br>".join(lines), all(a > b for a, b in itertools.pairwise(speeds)))


def speed_on_ring(sim: sc.Simulation) -> float:
    """The mean speed along the middle of the ring, for 60 s after the first 60."""
    sim.run(until=60)
    turned = 0.0
    for move in track(sim, 20, until=120):
        turned += float(np.mean(np.angle((move.after @ [1, 1j]) / (move.before @ [1, 1j]))))
    return turned / math.tau * RING_LENGTH / 60


def single_file(runner: CaseRunner) -> CaseResult:
    rows = None if runner.data is None else single_file_percentiles(runner.data)
    lines, within = [], []
    for density in 0.5, 1.0, 1.5, 2.0, 2.5, 3.0:
        runs = runner.runs("16", {"people.0.count": round(density * RING_LENGTH)})
        speed = float(np.mean([speed_on_ring(sim) for sim in runs]))
        line = f"{density} /m: {speed:.3f} m/s"
        if rows is not None:
            low, high = (float(np.interp(density, rows[:, 0], rows[:, k])) for k in (1, 3))
            within.append(low <= speed <= high)
            line += f", {'in' if within[-1] else '**outside**'} {low:.3f} to {high:.3f}"
        lines.append(line)
    return CaseResult("<br>".join(lines), None if rows is None else all(within))
