"""Plotting whatever a folder holds."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from swarmcore.kernel.errors import InputError
from swarmcore.storage.recording.manifest import MANIFEST as RECORDING_MANIFEST
from swarmcore.storage.recording.reader import Recording, open_recording
from swarmcore.tools.study import sensitivity_result as sensitivity
from swarmcore.tools.study.calibration import result as calibration
from swarmcore.tools.study.figures import PlotFile
from swarmcore.tools.study.plots.over_time import of_recording
from swarmcore.tools.study.plots.sweeps import plot_sweep
from swarmcore.tools.sweep.folder import MANIFEST as SWEEP_MANIFEST
from swarmcore.tools.sweep.results import SweepResult
from swarmcore.tools.sweep.run import open_sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    source: str | os.PathLike[str] | SweepResult | Recording,
    out: str | os.PathLike[str] | None = None,
    *,
    kind: str | None = None,
    metrics: str | Iterable[str] | None = None,
    keys: str | Iterable[str] | None = None,
    where: Mapping[str, Any] | None = None,
    band: str | None = None,
    overwrite: bool = False,
) -> "Figure":
    """Do what `swarmcore plot` does: draw the metrics of a sweep or a recording, or of its folder.

    It returns a Matplotlib figure, and saves it if `out` is given. `kind` is "time", "histogram",
    "response", "heatmap" or "scatter"; by default, the one that fits. `keys` are the varied keys
    to put first, and `where` keeps the settings that have one of a key's given values. A `band` is
    the middle 90% of the "runs", or the 95% confidence interval of the "mean". With none of these,
    the folder of a sensitivity analysis or a calibration gets that study's own plot.
    """
    if isinstance(source, str | os.PathLike):
        if all(option is None for option in (kind, metrics, keys, where, band)):
            if os.path.isfile(Path(source, calibration.FILE)):
                return calibration.open_calibration(source).plot(out, overwrite=overwrite)
            if os.path.isfile(Path(source, sensitivity.FILE)):
                return sensitivity.open_sensitivity(source).plot(out, overwrite=overwrite)
        source = _opened(Path(source))
    if isinstance(source, SweepResult):
        return plot_sweep(source, out, kind, metrics, keys, where, band, overwrite)
    if not isinstance(source, Recording):
        raise InputError(f"cannot plot {source!r:.80}; give a sweep, a recording or its folder")
    options = {"kind": None if kind == "time" else kind, "keys": keys, "where": where, "band": band}
    for name, value in options.items():
        if value is not None:
            raise InputError(f"a recording is one run, plotted over time; leave {name} out")
    file = None if out is None else PlotFile(out, overwrite)
    figure = of_recording(source, metrics)
    if file is not None:
        file.write(figure)
    return figure


def _opened(folder: Path) -> SweepResult | Recording:
    if os.path.isfile(folder / SWEEP_MANIFEST):
        return open_sweep(folder)
    if os.path.isfile(folder / RECORDING_MANIFEST):
        return open_recording(folder)
    problem = "is neither a sweep nor a recording" if os.path.exists(folder) else "does not exist"
    raise InputError(f"{folder} {problem}; give a folder that a sweep's --out or --record made")
