"""Classes of Python and NumPy that are stored as the plain values from which they are made."""

import array
import datetime
import pathlib
import random
import re
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


class Conversion(NamedTuple):
    tag: str  # its name in a file
    take_apart: Callable[[Any], tuple[Any, ...]]
    make: Callable[..., Any]  # from those parts


def _bits(name: str, seeds: Any, state: dict[str, Any]) -> Any:
    """`seeds` decides what `spawn()` gives."""
    cls = getattr(np.random, BIT_GENERATORS[BIT_GENERATORS.index(name)])
    bits = cls(0)
    bits.__setstate__((state, seeds))
    return bits


def _legacy_generator(bits: Any, state: Any) -> Any:
    generator = np.random.RandomState(bits)
    generator.set_state(state)  # which holds a spare normal number too
    return generator


def _python_generator(state: Any) -> random.Random:
    generator = random.Random(0)
    generator.setstate(state)
    return generator


def _geometry_parts(shape: Any) -> tuple[Any, ...]:
    import shapely

    return shapely.to_wkb(shape, include_srid=True), shape.geom_type == "LinearRing"


def _geometry(wkb: bytes, is_ring: bool) -> Any:
    import shapely

    shape: Any = shapely.from_wkb(wkb)  # in which a ring is a line
    return shapely.LinearRing(shape) if is_ring else shape


def _moment(cls: Any) -> Conversion:
    return Conversion(
        f"{cls.__name__} in a zone",
        lambda value: (value.replace(tzinfo=None).isoformat(), value.tzinfo, value.fold),
        lambda text, zone, fold: cls.fromisoformat(text).replace(tzinfo=zone, fold=fold),
    )


def _as_text(cls: Any) -> Conversion:
    return Conversion(cls.__name__, lambda value: (str(value),), cls)


_BITS = Conversion("bit generator", lambda b: (type(b).__name__, b.seed_seq, b.state), _bits)
GEOMETRY = Conversion("shape", _geometry_parts, _geometry)

#: By the module and name of the class, so that none has to be imported for this.
CONVERSIONS: dict[tuple[str, str], Conversion] = {
    **{("numpy", name): _BITS for name in BIT_GENERATORS},
    ("numpy", "Generator"): Conversion(
        "generator", lambda g: (g.bit_generator,), lambda bits: np.random.Generator(bits)
    ),
    ("numpy", "RandomState"): Conversion(
        "RandomState",
        lambda g: (g._bit_generator, g.get_state(legacy=False)),  # noqa: SLF001
        _legacy_generator,
    ),
    ("numpy", "SeedSequence"): Conversion(
        "SeedSequence", lambda s: (s.state,), lambda state: np.random.SeedSequence(**state)
    ),
    ("random", "Random"): Conversion("random.Random", lambda g: (g.getstate(),), _python_generator),
    ("array", "array"): Conversion("array.array", lambda a: (a.typecode, bytes(a)), array.array),
    ("builtins", "slice"): Conversion("slice", lambda s: (s.start, s.stop, s.step), slice),
    ("datetime", "datetime"): _moment(datetime.datetime),
    ("datetime", "time"): _moment(datetime.time),
    ("datetime", "timezone"): Conversion(
        "timezone", lambda z: z.__reduce__()[1], datetime.timezone
    ),
    ("zoneinfo", "ZoneInfo"): _as_text(zoneinfo.ZoneInfo),
    ("uuid", "UUID"): _as_text(uuid.UUID),
    ("pathlib", "PurePosixPath"): _as_text(pathlib.PurePosixPath),
    ("pathlib", "PureWindowsPath"): _as_text(pathlib.PureWindowsPath),
    ("re", "Pattern"): Conversion("pattern", lambda p: (p.pattern, p.flags), re.compile),
}
