"""One call that checks a world."""

from collections.abc import Mapping
from typing import Any

from swarmcore.launch import Scenario, WorldSpec, run
from swarmcore.model.cast import Cast
from swarmcore.testing.report import CheckError, Finding, Report


def check_world(
    world: WorldSpec | Scenario,
    *,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    steps: int | None = None,
    until: float | None = None,
    seed: int | None = None,
) -> Report:
    """Check that one seed gives one result. Raises CheckError if not."""
    scenario = Scenario.of(world).but(
        seed=1 if seed is None else seed, steps=steps, until=until, params=params, agents=agents
    )
    first, second = run(scenario), run(scenario)
    finding = Finding("seed", "passed" if first["digest"] == second["digest"] else "failed")
    report = Report(first["world"], first["seed"], first["steps"], first["time"], (finding,))
    if not report.passed:
        raise CheckError(report)
    return report
