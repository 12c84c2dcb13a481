"""The settings of a sweep that one plot shows."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from swarmcore.kernel.errors import InputError
from swarmcore.tools.study.plots.key_axis import KeyAxis, identity
from swarmcore.tools.study.plots.page import counted, named, short
from swarmcore.tools.sweep.content import plain
from swarmcore.tools.sweep.estimates import estimate, is_number
from swarmcore.tools.sweep.folder import Record

if TYPE_CHECKING:
    from swarmcore.tools.sweep.results import SweepResult


class Settings:
    """`runs` has those of each setting. `axes` are the keys `first`, then others that differ."""

    def __init__(
        self, result: "SweepResult", first: list[str], where: Mapping[str, Any] | None
    ) -> None:
        groups: dict[str, list[Record]] = {}
        for run in result.distinct_runs:
            groups.setdefault(run["setting"], []).append(run)
        if not groups:
            raise InputError("this sweep has no finished run yet; run it, and plot it then")
        varied = result.keys
        self.runs = _selected(list(groups.values()), varied, {} if where is None else where)
        axes = [self._axis(key) for key in dict.fromkeys(first + varied)]
        self.axes = [axis for axis in axes if len(axis.levels) > 1 or axis.key in first]
        if self.axes:
            order = np.lexsort([axis.level_of for axis in reversed(self.axes)])
            self.runs = [self.runs[place] for place in order]
            self.axes = [self._axis(axis.key) for axis in self.axes]
        self.counts = np.array([len(runs) for runs in self.runs])
        failures = [run["error"] for runs in self.runs for run in runs if run["error"] is not None]
        if len(failures) == self.counts.sum():
            cause = short(str(failures[0]).strip().rpartition("\n")[2], 200)
            raise InputError(
                f"there is nothing to plot, as every run failed, the first with {cause}; "
                "mend that, and run the sweep again"
            )
        fixed = [axis.label_of(0) for axis in axes if len(axis.levels) == 1]
        self.title = ", ".join([short(result.world), *fixed[:4], *["…"] * (len(fixed) > 4)])
        self.title += f": {counted(int(self.counts.sum()), 'run')}"
        self.title += f" of {len(self):,} settings" if len(self) > 1 else ""
        self.title += f", {len(failures):,} failed" if failures else ""

    def __len__(self) -> int:
        return len(self.runs)

    def _axis(self, key: str) -> KeyAxis:
        return KeyAxis(key, [runs[0]["values"].get(key) for runs in self.runs])

    def label(self, setting: int, axes: list[KeyAxis] | None = None) -> str:
        parts = [axis.label_of(setting) for axis in (self.axes if axes is None else axes)]
        return short(", ".join(parts), 64)

    @property
    def metrics(self) -> list[str]:
        """Those whose final value is a number in some run, or missing in all."""
        kinds: dict[str, set[type]] = {}
        for runs in self.runs:
            for run in runs:
                for name, value in run["metrics"].items():
                    kinds.setdefault(name, set()).add(type(value))
        return [n for n, k in kinds.items() if k & {bool, int, float} or k == {type(None)}]

    def finals(self, setting: int, metric: str) -> list[float]:
        """Of the runs that have a value."""
        values = (run["metrics"].get(metric) for run in self.runs[setting])
        return [float(value) for value in values if is_number(value)]

    def means(self, metric: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """For each setting: the mean, half of its 95% interval, and the runs with a value."""
        found = [estimate(self.finals(setting, metric), ()) for setting in range(len(self))]
        mean, high = (np.array([each[key] for each in found], float) for key in ("mean", "high"))
        return mean, high - mean, np.array([each["n"] for each in found])


def _selected(
    settings: list[list[Record]], keys: list[str], where: Mapping[str, Any]
) -> list[list[Record]]:
    if not isinstance(where, Mapping):
        raise InputError(f"where is {where!r:.80}; give a dict of varied keys and their values")
    for key, given in where.items():
        named([key], keys, "varied key")
        values = [runs[0]["values"].get(key) for runs in settings]
        wanted = plain(list(given) if isinstance(given, range | np.ndarray) else given)
        is_several = isinstance(wanted, list) and wanted and wanted not in values
        kept: set[int] = set()
        for one in wanted if is_several else [wanted]:
            found = [n for n, value in enumerate(values) if identity(value) == identity(one)]
            found = found or [n for n, value in enumerate(values) if _reads_as(value, one)]
            if not found:
                labels = KeyAxis(key, values).labels
                have = ", ".join(labels[:12]) + ", ..." * (len(labels) > 12)
                raise InputError(f"no setting has {key}={short(one)}; give one of {have}")
            kept.update(found)
        settings = [settings[n] for n in sorted(kept)]
    return settings


def _reads_as(value: Any, given: Any) -> bool:
    """The command gives text, and a float may have been computed, as 0.1 + 0.2 is."""
    if identity(value)[0] == "number":
        try:
            return math.isclose(value, float(given), rel_tol=1e-12) or given == f"{value:.4g}"
        except (TypeError, ValueError, OverflowError):
            return False
    return given in (str(value), identity(value)[1])
