"""One run of a sweep, in whichever process does it."""

import copy
import dataclasses
import shutil
import tempfile
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from swarmcore.kernel.errors import full_disk
from swarmcore.model.agents.cast import Cast
from swarmcore.runtime.data_files import DataFiles
from swarmcore.runtime.launch import Scenario
from swarmcore.runtime.simulation import Simulation, internals_of
from swarmcore.tools.sweep.content import plain_metric

#: Its "digest", "metrics" and "error"; the notes of its "files", those "validated" and those
#: "written"; and its "series" as kinds and columns, or the folder of its "recording".
Outcome = dict[str, Any]
MOST_FRAMES = 100_000  # of metrics in memory; a longer series goes through the disk


@dataclass(frozen=True)
class RecordOptions:
    every: int | None
    interval: float | None
    columns: list[str] | None  # besides the metrics


@dataclass(frozen=True)
class Common:
    """What all the runs of a sweep share."""

    scenario: Scenario
    record: RecordOptions | None
    scratch: Path | None  # where a run may leave its recording


class Job(NamedTuple):
    params: dict[str, Any]  # the changes to the scenario's
    agents: Cast | None
    seed: int
    runs: int = 1  # about how many its process will do, which decides whether compiling pays


def failure(text: str) -> Outcome:
    return {"digest": None, "metrics": {}, "error": text.encode(errors="replace").decode()}


def run_one(common: Common, job: Job, is_own: bool = False) -> Outcome:
    """Unless it `is_own`, what the model could change is copied first."""
    try:
        scenario = common.scenario.but(seed=job.seed, params=job.params, agents=job.agents)
        if not is_own:
            params = {key: _copied(value) for key, value in scenario.params.items()}
            scenario = dataclasses.replace(
                scenario, params=params, agents=copy.deepcopy(scenario.agents)
            )
        with (validated := DataFiles()).watching():
            sim = scenario.simulation(threads=1)
        with sim:
            if (policy := internals_of(sim).context.engine.compiler) is not None:
                policy.runs = job.runs
            recorded = _run(sim, scenario, common)
            outcome = {
                "digest": sim.digest(),
                "metrics": plain_metric(sim.metrics()),
                "error": None,
            }
            files = internals_of(sim).builder.files
        read = {"files": files.notes(), "validated": validated.notes(), "written": files.written}
        return outcome | read | recorded
    except (Exception, SystemExit) as error:
        return failure(full_disk(error) or traceback.format_exc())


def _copied(value: Any) -> Any:
    try:
        return copy.deepcopy(value)
    except TypeError:  # a lock, for one
        return value


def _run(sim: Simulation, scenario: Scenario, common: Common) -> Outcome:
    steps, until, record = scenario.steps, scenario.until, common.record
    if record is None:
        sim.run(steps, until)
        return {}
    gap = record.interval or (record.every or 1) * (sim.world.dt or 0)
    is_long = gap and (sim.end_time(steps, until) or 0) / gap > MOST_FRAMES
    if common.scratch is None or not (record.columns or is_long):
        with sim.record(every=record.every, interval=record.interval) as history:
            sim.run(steps, until)
        return {"series": (history.rows.kinds, history.rows.columns)}
    folder = Path(tempfile.mkdtemp(dir=common.scratch))
    try:
        options: dict[str, Any] = {"every": record.every, "interval": record.interval}
        with sim.record(folder / "run", columns=record.columns or ["metrics"], **options):
            sim.run(steps, until)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return {"recording": str(folder / "run")}
