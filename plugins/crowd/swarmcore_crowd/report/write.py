"""From a scenario to its report: the runs, on a sweep's workers, and then the page."""

import hashlib
import importlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import swarmcore as sc
from swarmcore_crowd.report.results import Results
from swarmcore_crowd.report.variants import Variant, measured, variants_of
from swarmcore_crowd.world import Crowd

PathLike = str | os.PathLike[str]
REPORT = sc.FileKind("crowd report", rb"<!DOCTYPE html>\s*<!-- swarmcore crowd report -->")
DEFAULT_SEED = 1


def write_report(
    scenario: PathLike | type[Crowd] | sc.Scenario,
    out: PathLike = "report.html",
    *,
    replicates: int = 100,
    seed: int | None = None,
    workers: int | None = None,
    params: Mapping[str, Any] | None = None,
    until: float | None = None,
    block_exits: bool = False,
    block_stairs: bool = False,
    vary: Mapping[str, Iterable[Any]] | None = None,
    runs: PathLike | None = None,
    overwrite: bool = False,
    progress: Callable[[int, int], object] | bool | None = None,
) -> dict[str, Any]:
    """Do what `swarmcore crowd report` does, and return what its `--json` prints.

    The folder `runs`, by default beside the report, keeps each run, so that none is done twice.
    `progress` is True for a bar on a terminal, or a function of the runs done and of all.
    """
    _check_libraries()
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise sc.InputError(f"cannot write a report as {os.fspath(out)}; end its name in .html")
    output = sc.OutputFile(out, REPORT, overwrite)
    base = sc.Scenario.of(scenario).but(seed=seed, until=until, params=params)
    base = base.but(seed=DEFAULT_SEED) if base.seed is None else base
    if not issubclass(base.resolve()[1], Crowd):
        raise sc.InputError(
            f"the world is {base.world!r:.80}; give a scenario of the world 'crowd'"
        )
    variants = variants_of(base, block_exits, block_stairs, vary)
    root = Path(out).with_suffix(".runs") if runs is None else Path(runs)
    options = {"replicates": replicates, "workers": workers, "progress": progress}
    swept, folder = _sweep(base, variants, root, options)
    rows: list[list[dict[str, Any]]] = [[] for _ in variants]
    for run in swept.runs:
        rows[run["row"]].append(run)
    results = list(map(Results, variants, rows))

    from swarmcore_crowd.report.page import page  # late: it loads Matplotlib and Jinja

    versions = json.loads((folder / "sweep.json").read_bytes())["versions"]
    source = os.fspath(scenario) if isinstance(scenario, str | os.PathLike) else None
    text = page(results, base, source, params or {}, versions)
    with output.writing() as file:
        file.write(text.encode(errors="backslashreplace"))
    first, *others = (each.summary() for each in results)
    del first["name"], first["changes"]
    return first | {
        "seed": swept.seed,
        "seeds": [run["seed"] for run in rows[0]],
        "variants": others,
        "ran": swept.ran,
        "failed": len(swept.failures),
        "report": os.fspath(out),
        "folder": os.fspath(folder),
    }


def _check_libraries() -> None:
    for module, package in ("jinja2", "Jinja2"), ("matplotlib", "Matplotlib"):
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise sc.InputError(
                f"a report needs {package} ({error}); run `pip install '.[report]'` in "
                "swarmcore's source folder, or `pip install jinja2 matplotlib`"
            ) from None


def _sweep(
    base: sc.Scenario, variants: list[Variant], root: Path, options: dict[str, Any]
) -> tuple[sc.SweepResult, Path]:
    """In a folder that is named by the inputs, so that each state of a scenario has its own."""
    params = variants[0].params
    # These two are always varied, so that one folder serves with and without blocked variants.
    usual = {"blocked_exits": params.blocked_exits, "blocked_stairs": params.blocked_stairs}
    settings = [usual | variant.changes for variant in variants]
    varied = sorted({key for each in settings for key in each})
    inputs = params.model_dump(mode="json"), base.seed, base.steps, base.until, varied
    name = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:12]
    scenario, numbers = measured(base), itertools.count(1)
    while True:
        folder = root / f"{name}-{next(numbers)}"
        is_new = not (folder / "sweep.json").exists()
        try:
            return sc.sweep(scenario, settings=settings, out=folder, **options), folder
        except sc.OtherSweepError:  # such as that of another version of the code
            if is_new:
                raise
