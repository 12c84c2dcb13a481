"""One call that makes all the checks of a world."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from swarmcore.cluster.launcher.script import refuse_while_importing
from swarmcore.kernel.errors import InputError, full_disk, unknown
from swarmcore.model.agents.cast import Cast
from swarmcore.model.world_setup import listed
from swarmcore.runtime.launch import Scenario, WorldSpec
from swarmcore.testing import checks, process_checks
from swarmcore.testing.baseline import Baseline, Failed, Skipped, described
from swarmcore.testing.report import CheckError, Finding, Report

CHECKS: dict[str, Callable[[Baseline], str]] = {
    "seed": checks.check_seed,
    "process": process_checks.check_process,
    "instances": checks.check_instances,
    "compiled": checks.check_compiled,
    "threads": checks.check_threads,
    "storage": checks.check_storage,
    "resume": checks.check_resume,
    "painting": checks.check_painting,
    "metrics": checks.check_metrics,
    "ranks": process_checks.check_ranks,
}


def check_world(
    world: WorldSpec | Scenario,
    *,
    params: Mapping[str, Any] | None = None,
    agents: Cast | None = None,
    steps: int | None = None,
    until: float | None = None,
    seed: int | None = None,
    compile: bool | None = None,
    only: str | Iterable[str] | None = None,
) -> Report:
    """Check that one seed gives one result, as `swarmcore check` does. Raises CheckError if not.

    With no `steps` or `until` the runs are brief. The seed is the scenario's, or else 1.
    `only` names the checks to make.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    refuse_while_importing("checks")
    names = list(CHECKS if only is None else [only] if isinstance(only, str) else only)
    for name in names:
        if name not in CHECKS:
            raise InputError(unknown("check", name, CHECKS))
    scenario = Scenario.of(world).but(
        seed=seed, steps=steps, until=until, params=params, agents=listed(agents), compile=compile
    )
    if scenario.seed is None:
        scenario = scenario.but(seed=1)
    report = _report(scenario, steps is None and until is None, names)
    if not report.passed:
        raise CheckError(report)
    return report


def _report(scenario: Scenario, brief: bool, names: list[str]) -> Report:
    registry, cls = scenario.resolve()
    baseline = None
    try:
        baseline = Baseline(scenario, brief)
        baseline.begin()
    except Exception as error:
        _stop_if_disk_full(error)
        if baseline is None and isinstance(error, InputError | MemoryError):
            raise
        findings = [Finding("run", "failed", described(error))]
    else:
        findings = [Finding("run", "passed", "it runs")]
        for name in (name for name in CHECKS if name in names):
            if any(each.check == "seed" and each.status == "failed" for each in findings):
                findings.append(Finding(name, "skipped", "there is no one result to compare with"))
            else:
                findings.append(_finding(name, baseline))
    steps, time = (0, 0.0) if baseline is None else (baseline.first.steps, baseline.first.now)
    return Report(registry.name_of(cls), scenario.seed or 0, steps, time, tuple(findings))


def _finding(name: str, baseline: Baseline) -> Finding:
    try:
        return Finding(name, "passed", CHECKS[name](baseline))
    except Skipped as reason:
        return Finding(name, "skipped", str(reason))
    except Failed as fault:
        _stop_if_disk_full(fault)
        return Finding(name, "failed", fault.message, fault.difference, fault.cause)
    except Exception as error:
        _stop_if_disk_full(error)
        return Finding(name, "failed", described(error), None, baseline.outside_cause())


def _stop_if_disk_full(error: Exception) -> None:
    """That says nothing about the world, so it is no finding."""
    if (message := full_disk(error)) is not None:
        raise InputError(message) from error
