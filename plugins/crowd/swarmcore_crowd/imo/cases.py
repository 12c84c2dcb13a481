"""Every test, with its criterion in words. Those that RiMEA has too are judged there."""

import itertools
import math
from pathlib import Path

import numpy as np

import swarmcore as sc
from swarmcore_crowd import rimea
from swarmcore_crowd.rimea import Case, CaseResult, CaseRunner
from swarmcore_crowd.rimea.individuals import by_id, drawn_and_walked
from swarmcore_crowd.rimea.runner import jam_seconds
from swarmcore_crowd.rimea.stairs import STAIR_FOOT

FOLDER = Path(__file__).parent
RIMEA_FILES = {"2": "2", "3": "3", "5": "5", "6": "6", "9": "9", "10": "10", "11": "13_jam"}
SLOWEST, FASTEST = 0.97, 1.62  # m/s, of men from 30 to 50 years
KOLMOGOROV = 1.95  # over √n, the distance between distributions that chance exceeds once in 1000
ROOM_MOUTH = 4, 2  # in test 11. A jam within reach of this point is in the room, before its exit


def files_of(name: str) -> list[Path]:
    if name in RIMEA_FILES:
        return [rimea.FOLDER / f"case{RIMEA_FILES[name]}.toml"]
    return [FOLDER / f"case{name}.toml"]


def corridor(runner: CaseRunner) -> CaseResult:
    time = runner.time(FOLDER / "case1.toml")
    return CaseResult(f"{time:.2f} s", abs(time - 40) <= 0.8)


def exit_flow(runner: CaseRunner) -> CaseResult:
    flows = runner.flows(FOLDER / "case4.toml", 0, "door")
    result = f"{np.mean(flows):.2f} /s; at most {max(flows):.2f}"
    return CaseResult(result, all(0 < flow <= 1.33 for flow in flows))


def assigned_speeds(runner: CaseRunner) -> CaseResult:
    drawn, walked = drawn_and_walked(runner, FOLDER / "case7.toml")
    error = float(np.max(np.abs(walked / drawn - 1)))
    shares = (np.sort(walked) - SLOWEST) / (FASTEST - SLOWEST)
    steps = np.linspace(0, 1, len(walked) + 1)
    distance = float(np.max([steps[1:] - shares, shares - steps[:-1]]))
    allowed = KOLMOGOROV / math.sqrt(len(walked))
    result = (
        f"Walked {walked.min():.2f} to {walked.max():.2f} m/s, {walked.mean():.2f} on average; "
        f"off by {error:.1%} at most; "
        f"Kolmogorov's distance {distance:.2f}, of {allowed:.2f} allowed"
    )
    in_range = drawn.min() >= SLOWEST and drawn.max() <= FASTEST
    return CaseResult(result, bool(in_range and error <= 0.02 and distance <= allowed))


def last_arrival(sim: sc.Simulation) -> float:
    """When the last of the first group enters the east room. It is NaN if somebody is stuck."""
    groups = by_id(sim, "group")
    sim.run()
    times = [time for id, time in sim.world.crossings["east_room"] if groups[id] == 0]
    return math.nan if sim.agent_count else float(max(times))


def counterflow(runner: CaseRunner) -> CaseResult:
    times = {}
    for count in 0, 10, 50, 100:
        runs = runner.runs(FOLDER / "case8.toml", {"people.1.count": count})
        times[count] = float(np.mean([last_arrival(sim) for sim in runs]))
    result = "; ".join(f"{count}: {time:.0f} s" for count, time in times.items())
    return CaseResult(
        f"Against {result}", all(a < b for a, b in itertools.pairwise(times.values()))
    )


def flows_by_fifth(times: list[float]) -> list[float]:
    """People a second, for each fifth of those who crossed a line at these times."""
    ranks = np.linspace(0, len(times) - 1, 6).round().astype(int)
    return list(np.diff(ranks) / np.diff(np.take(times, ranks)))


def jams_before_stair(runner: CaseRunner) -> CaseResult:
    rows = []
    for sim in runner.runs(RIMEA_FILES["11"]):
        places = sim.world.sheet.place_points([ROOM_MOUTH, STAIR_FOOT], "lower")
        jams = jam_seconds(sim, list(places))
        if sim.agent_count:
            return CaseResult(f"{sim.agent_count} people are stuck", False)
        times = [time for _, time in sim.world.crossings["corridor"]]
        rows.append([*jams, sim.now, *flows_by_fifth(times)])
    room, foot, time, *flows = np.mean(rows, axis=0).tolist()
    result = (
        f"Jammed for {room:.0f} s and {foot:.0f} s, of {time:.0f} s; "
        f"flows {', '.join(f'{flow:.2f}' for flow in flows)} /s"
    )
    is_steady = np.allclose(flows[2:], np.mean(flows[2:]), rtol=0.15, atol=0)
    return CaseResult(result, room >= 10 and foot >= 10 and is_steady)


CASES = {
    "1": Case("Corridor", "40 m at 1 m/s take 40 s, within 2%", corridor),
    "2": rimea.CASES["2"],
    "3": rimea.CASES["3"],
    "4": Case("Flow of an exit", "At most 1.33 people a second in each run", exit_flow),
    "5": rimea.CASES["5"],
    "6": rimea.CASES["6"],
    "7": Case(
        "Speeds of a group",
        "Each walks within 2% of its drawn speed, and those are uniform from 0.97 to 1.62 m/s",
        assigned_speeds,
    ),
    "8": Case("Counterflow", "The more come the other way, the longer it takes", counterflow),
    "9": rimea.CASES["9"],
    "10": rimea.CASES["10"],
    "11": Case(
        "Jams before a stair",
        "The room's exit and the stair's foot each jam for 10 s or more; between them, the flow of "
        "each of the last three fifths of the people is within 15% of their mean",
        jams_before_stair,
    ),
}
