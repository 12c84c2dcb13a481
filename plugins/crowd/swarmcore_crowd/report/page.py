"""Fills the report's template, which escapes every text that it is given."""

import datetime
import math
import shlex
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

import swarmcore as sc
from swarmcore_crowd.painting.jams import JAM_SPEED
from swarmcore_crowd.report import cells, charts, inputs, layout, maps, meter
from swarmcore_crowd.report.results import FEWEST_TO_BOUND, TOLERANCE, Quantile, Results
from swarmcore_crowd.report.variants import as_settings

MOST_LARGE = 3  # storeys; a building with more gets smaller maps


def page(
    results: list[Results],
    scenario: sc.Scenario,
    source: str | None,
    changes: Mapping[str, Any],
    versions: Mapping[str, str],
) -> str:
    """`source` is the scenario's file or name, if it has one, and `changes` what was set in it."""
    base, *variants = results
    storeys = maps.storeys_of(base.variant.layout)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "interval": interval, "worded": inputs.worded}
    name = Path(source).name if source else str(getattr(scenario.world, "__name__", scenario.world))
    return environment.get_template("report.html").render(
        name=name,
        date=datetime.date.today().isoformat(),
        results=results,
        base=base,
        variants=variants,
        scenario=scenario,
        params=base.variant.params,
        versions=versions,
        command=source and _run_command(name, scenario, changes),
        settings=lambda each: shlex.join(_set_options(each.variant.changes)),
        tables=inputs.input_tables(base.variant.params),
        fingerprint=inputs.fingerprint(base.variant.params),
        storey_maps=[maps.StoreyMap(base, s, len(storeys) <= MOST_LARGE) for s in storeys],
        variant_map=lambda each: maps.StoreyMap(each, maps.worst_storey(each, base)),
        radius=cells.AROUND * base.variant.layout.size,
        charts=charts,
        maps=maps,
        titled=layout.titled,
        meter=meter,
        jam_speed=JAM_SPEED,
        scales={"Floors": layout.WALKWAY, "Stairs": layout.STAIR},
        tolerance=f"{TOLERANCE:.0%}",
        fewest_to_bound=FEWEST_TO_BOUND,
        never=math.inf,
    )


def _template(name: str) -> str:
    return resources.files(__package__).joinpath("templates", name).read_text("utf-8")


def _set_options(changes: Mapping[str, Any]) -> list[str]:
    return [word for each in as_settings(changes) for word in ("--set", each)]


def _run_command(name: str, scenario: sc.Scenario, changes: Mapping[str, Any]) -> str:
    end = [] if scenario.until is None else ["--until", f"{scenario.until:.12g}"]
    return shlex.join(["swarmcore", "run", name, *_set_options(changes), *end, "--seed", "SEED"])


def number(value: float | None, digits: int = 0, unit: str = "") -> str:
    if value is None:
        return "–"
    return "never" if value == math.inf else f"{value:,.{digits}f}{unit}"


def interval(found: Quantile) -> str:
    if found.low == math.inf:
        return "never"
    if found.high == math.inf:
        return "unbounded" if found.low == -math.inf else f"{found.low:,.1f} s or more"
    if found.low == -math.inf:
        return f"up to {found.high:,.1f} s"
    return f"{found.low:,.1f} to {found.high:,.1f} s"
