"""The cases that compare times, flows and jams. They go by the mean over the seeds."""

import itertools

import numpy as np
import shapely

from swarmcore_crowd.rimea.runner import CaseResult, CaseRunner, jam_seconds


def shut_exits(runner: CaseRunner) -> CaseResult:
    four = runner.time("9")
    two = runner.time("9", {"doors.north_west.open": False, "doors.north_east.open": False})
    result = f"Four exits {four:.0f} s, two {two:.0f} s: {two / four:.2f} times"
    return CaseResult(result, 1.7 <= two / four <= 2.3)


def exit_choice(runner: CaseRunner) -> CaseResult:
    rows = []
    for sim in runner.runs("11"):
        people = sim.agent_count
        (jam,) = jam_seconds(sim, [(20.5, 20)])  # the mouth of the nearer exit
        metrics = sim.metrics()
        shares = metrics["exited_near"] / people, metrics["exited_far"] / people
        rows.append([*shares, jam, metrics["evacuation_time"]])
    near, far, jam, time = np.mean(rows, axis=0).tolist()
    result = f"Nearer {near:.1%}, jammed for {jam:.0f} of {time:.0f} s; other {far:.1%}"
    return CaseResult(result, near > 0.5 and jam >= 10 and far >= 0.05 and time > 0)


def goal_distance(runner: CaseRunner) -> CaseResult:
    end = 15  # of the passage
    times = {
        past: runner.time(
            "12a", {"stages.goal.area": shapely.box(end + past, 4.5, end + past + 0.5, 5.5)}
        )
        for past in (0, 2, 5, 10)
    }
    result = "; ".join(f"{past} m: {time:.1f} s" for past, time in times.items())
    return CaseResult(result, all(a <= b for a, b in itertools.pairwise(times.values())))


def passage_length(runner: CaseRunner) -> CaseResult:
    short, long = runner.time("12b_short"), runner.time("12b_long")
    return CaseResult(f"1 m: {short:.1f} s; 5 m: {long:.1f} s", short < long)


def two_passages(runner: CaseRunner) -> CaseResult:
    rows = []
    for sim in runner.runs("12c"):
        mouths = [np.mean(sim.world.params.lines[name], axis=0) for name in ("first", "second")]
        rows.append([*jam_seconds(sim, mouths), sim.metrics()["evacuation_time"]])
    first, second, time = np.mean(rows, axis=0).tolist()
    result = f"Jammed for {first:.1f} s and {second:.1f} s, of {time:.0f} s"
    return CaseResult(result, first >= 10 and second == 0 and time > 0)


def passage_width(runner: CaseRunner) -> CaseResult:
    flows = {cm / 100: runner.flow(f"12d_{cm}cm") for cm in (80, 100, 120)}
    result = "<br>".join(
        f"{width} m: {flow:.2f} /s, or {flow / width:.2f} /(m s)" for width, flow in flows.items()
    )
    return CaseResult(result, all(0 < a < b for a, b in itertools.pairwise(flows.values())))


def corner(runner: CaseRunner) -> CaseResult:
    short, bent, long = (runner.time(f"15_{name}") for name in ("short", "corner", "long"))
    result = f"Short {short:.1f} s, corner {bent:.1f} s, long {long:.1f} s"
    return CaseResult(result, short < bent < long)
