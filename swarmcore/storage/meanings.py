"""The units and descriptions of a world's metrics and time, and their form in JSON files."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from swarmcore.kernel.errors import InputError
from swarmcore.model.world import World

LONGEST_UNIT, LONGEST_DESCRIPTION = 24, 200


class Meaning(NamedTuple):
    unit: str = ""
    description: str = ""


@dataclass(frozen=True)
class Meanings:
    """A key of `metrics` is a name, or a pattern in which one `*` stands for any text."""

    time: Meaning = field(default_factory=Meaning)
    metrics: dict[str, Meaning] = field(default_factory=dict)

    def of(self, metric: object) -> Meaning:
        """By its own name, or else by the longest pattern that fits."""
        name = str(metric)
        if name in self.metrics:
            return self.metrics[name]
        for pattern in sorted(self.metrics, key=len, reverse=True):
            if fits(pattern, name):
                before, _, after = pattern.partition("*")
                unit, description = self.metrics[pattern]
                part = name[len(before) : len(name) - len(after)]
                return Meaning(unit, description.replace("*", part))
        return Meaning()

    def merged(self, other: "Meanings") -> "Meanings":
        """For the runs of two worlds together. Where they disagree, it says nothing."""
        metrics = {
            name: _agreed(meaning, self.metrics.get(name, meaning))
            for name, meaning in (self.metrics | other.metrics).items()
        }
        return Meanings(_agreed(self.time, other.time), metrics)

    def as_json(self) -> dict[str, Any]:
        metrics = {name: meaning._asdict() for name, meaning in self.metrics.items()}
        return {"time": self.time._asdict(), "metrics": metrics}

    def as_entry(self) -> dict[str, Any]:
        """The optional key of a manifest."""
        return {} if self == Meanings() else {"meanings": self.as_json()}


def fits(key: str, metric: str) -> bool:
    """Whether a key of `metric_meanings`, a name or a pattern, stands for this metric."""
    before, star, after = key.partition("*")
    if not star:
        return key == metric
    return metric.startswith(before) and metric[len(before) :].endswith(after)


def meanings_of(world: World | type[World]) -> Meanings:
    """What a world declares. Its metrics' meanings add to those of its base classes."""
    cls = world if isinstance(world, type) else type(world)
    tables = [vars(base).get("metric_meanings", {}) for base in reversed(cls.__mro__)]
    metrics = {}
    for table in [*tables, world.metric_meanings]:
        if hasattr(table, "__get__"):  # a property, which only a world itself can answer
            continue
        if not isinstance(table, Mapping):
            raise InputError(
                f"{cls.__name__}.metric_meanings is {table!r:.80}; give a dict, such as "
                '{"wait": ("min", "Mean wait so far")}'
            )
        for name, given in table.items():
            if not (isinstance(name, str) and name and name.count("*") <= 1):
                raise InputError(
                    f"{cls.__name__}.metric_meanings has the key {name!r:.80}; give a metric's "
                    "name as text, in which one * may stand for any text"
                )
            metrics[name] = _checked(given, f"{cls.__name__}.metric_meanings[{name!r:.80}]")
    time = Meaning() if hasattr(world.time_meaning, "__get__") else world.time_meaning
    return Meanings(_checked(time, f"{cls.__name__}.time_meaning"), metrics)


def meanings_in(manifest: Mapping[str, Any], folder: object) -> Meanings:
    """Those that the manifest of a recording or a sweep notes, if any."""
    if "meanings" not in manifest:
        return Meanings()

    def read(entry: Any) -> Meaning:
        return _checked((entry["unit"], entry["description"]), "an entry")

    try:
        noted = manifest["meanings"]
        metrics = {name: read(entry) for name, entry in noted["metrics"].items()}
        return Meanings(read(noted["time"]), metrics)
    except (InputError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"the manifest of {folder} is damaged: its meanings are {manifest['meanings']!r:.80}; "
            "use a whole copy, or take that key out"
        ) from None


def _checked(given: Any, where: str) -> Meaning:
    is_pair = isinstance(given, tuple | list) and len(given) == 2
    if not (is_pair and all(isinstance(text, str) for text in given)):
        raise InputError(
            f"{where} is {given!r:.80}; give a unit and a description, such as "
            '("min", "Mean wait so far"), with "" for one that it lacks'
        )
    meaning = Meaning(*(" ".join(text.split()) for text in given))
    limits = LONGEST_UNIT, LONGEST_DESCRIPTION
    for what, text, most in zip(Meaning._fields, meaning, limits, strict=True):
        if len(text) > most or not text.isprintable():
            raise InputError(
                f"the {what} in {where} is {text!r:.80}; give at most {most} printable characters, "
                "with the unit first and the description second"
            )
    return meaning


def _agreed(one: Meaning, other: Meaning) -> Meaning:
    return Meaning(
        *(ours if ours == theirs else "" for ours, theirs in zip(one, other, strict=True))
    )
