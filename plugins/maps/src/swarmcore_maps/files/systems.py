"""Coordinate systems: whether a source's can be true, which to use, and the way between them."""

import contextlib
import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

import swarmcore as sc
from swarmcore_maps.layers import Floats

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

LOCAL = "local"  # as a `crs`: metres, of no real place
MOST_DISTORTION = 0.005  # of lengths, in a system that is kept; Web Mercator always has more
_FARTHEST = 1e12  # of a coordinate; some programs write 1e308 for a missing one
_MARGIN = 20  # degrees by which data may lie outside the area that their system is meant for
_NAMES_FILE = re.compile(r"(?i)(init|grids|file)\s*=\s*\S*[/\\]|PARAMETERFILE\[[^\]]*[/\\]")


@dataclass(frozen=True)
class Origin:
    """Where data came from, for messages."""

    name: str
    parameter: str = ""  # of a world, if that is how they were given

    def option(self, name: str, value: str) -> str:
        """How the user gives an option of a reader."""
        text = value.strip('"').lower() if value in ("True", "False") else value.strip('"')
        return f"{name}={value} (in a command, --set {self.parameter or 'NAME'}.{name}={text})"


@dataclass(frozen=True)
class Projection:
    """From the system of a source to one in metres. Both are None on a map of no real place."""

    source: "CRS | None"
    target: "CRS | None"
    distortion: float = 0.0  # the largest relative error of a length in `target`, at the data

    @property
    def moves(self) -> bool:
        return self.source is not self.target

    @property
    def wkt(self) -> str | None:
        return None if self.target is None else self.target.to_wkt()

    @property
    def notes(self) -> tuple[str, ...]:
        if self.target is None or self.distortion < 2 * MOST_DISTORTION:
            return ()
        error = f"up to {self.distortion:.0%}" if self.distortion < 1 else "100% and more"
        return (f"straight distances in {_name(self.target)} are off by {error} here",)

    def apply(self, points: Floats) -> Floats:
        return transformed(points, self.source, self.target) if self.moves else points

    def pipeline(self, point: Floats) -> str:
        """PROJ's text for what `apply` does at this point, so that GDAL need not choose a way."""
        with _offline():
            transformer = _transformer(self.source, self.target)
            transformer.transform(*point)
            return transformer.get_last_used_operation().definition

    def changes(self, wkt: str | None) -> bool:
        """Whether a map that has this system needs another, or other coordinates."""
        if wkt is None or self.target is None:
            return (wkt is None) != (self.target is None)
        return self.moves or not self.target.equals(wkt, ignore_axis_order=True)

    def steps(self, points: Floats) -> Floats:
        """From each point to the next: on the ellipsoid, unless the source's system is kept."""
        if self.target is None or not (self.moves or self.distortion > MOST_DISTORTION):
            planar: Floats = np.hypot(*np.diff(points, axis=0).T)
            return planar
        ellipsoid = self.target.get_geod()
        assert ellipsoid is not None
        return np.array(ellipsoid.line_lengths(*_degrees(points, self.target).T))


def system_of(crs: Any, option: str = "crs") -> "CRS":
    """The horizontal part of whatever pyproj takes for a system."""
    system = whole_system_of(crs, option)
    return system.to_2d() if len(system.axis_info) > 2 else system


def whole_system_of(crs: Any, option: str = "crs") -> "CRS":
    import pyproj

    text = crs.to_wkt() if hasattr(crs, "to_wkt") else crs
    if _NAMES_FILE.search(str(text)):
        raise sc.InputError(f"{option} is {text!r:.80}, which names a file; give an EPSG code")
    try:
        return pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError:
        raise sc.InputError(
            f"{option} is {crs!r:.80}, which is no coordinate system; give an EPSG code such as "
            "4326, or WKT"
        ) from None


def projection_for(
    points: Floats, own: str | None, crs: Any, to: Any, origin: Origin
) -> Projection:
    """For data at `points` that say they are in `own`. The user's `crs` overrules that."""
    if not np.abs(points).max() < _FARTHEST:
        raise sc.InputError(f"{origin.name} holds {_extent(points)}, which no map can; mend it")
    target = None if to is None else _wanted(to)
    stated = own if crs is None else crs
    if isinstance(stated, str) and stated.lower() == LOCAL:
        return Projection(target, target)
    source = None if stated is None else system_of(stated)
    if source is None or not _is_on_earth(source):
        raise sc.InputError(
            f"{origin.name} has no coordinate system, and holds {_extent(points)}; "
            + _remedy(points, origin)
        )
    points = _sample(points)
    if fault := _fault(points, source, origin):
        verb = "says it is" if crs is None else "is said to be"
        raise sc.InputError(
            f"{origin.name} {verb} in {_name(source)}, but holds {_extent(points)}, {fault}"
        )
    if target is None:
        target = _best(points, source)
    elif target.equals(source, ignore_axis_order=True):
        source = target
    distortion = _distortion(transformed(points, source, target), target)
    if to is not None and not np.isfinite(transformed(points, source, target)).all():
        raise sc.InputError(
            f"{origin.name} lies where {_name(target)} does not reach; check that the maps are of "
            "one place, or choose another system"
        )
    return Projection(source, target, distortion)


def transformed(points: Floats, source: "CRS | None", target: "CRS | None") -> Floats:
    if source is target:
        return points
    with _offline():
        x, y = points[0] if len(points) == 1 else points.T
        return np.column_stack(_transformer(source, target).transform(x, y))


@contextlib.contextmanager
def _offline() -> Iterator[None]:
    """PROJ can be set to download grids, and results would then depend on the network."""
    import pyproj

    network: Any = pyproj.network  # whose functions are not declared as public
    was_enabled = network.is_network_enabled()
    if was_enabled:
        network.set_network_enabled(False)
    try:
        yield
    finally:
        if was_enabled:
            network.set_network_enabled(True)


@functools.lru_cache(maxsize=32)
def _transformer(source: "CRS", target: "CRS") -> "Transformer":
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise sc.InputError(
            f"there is no way from {_name(source)} to {_name(target)}; give other systems"
        ) from None


def _wanted(to: Any) -> "CRS":
    target = system_of(to, "to")
    if not _is_metric(target):
        raise sc.InputError(
            f"to is {_name(target)}, which is not projected in metres; give a system that is, "
            "such as a UTM zone, or leave it out"
        )
    return target


def _is_metric(system: "CRS") -> bool:
    return system.is_projected and all(a.unit_conversion_factor == 1 for a in system.axis_info)


def _is_on_earth(system: "CRS") -> bool:
    is_placeholder = system.name.lower().startswith("undefined")  # in a GeoPackage
    return (system.is_projected or system.is_geographic) and not is_placeholder


def _name(system: "CRS") -> str:
    return system.name if system.name != "unknown" else system.srs[:80]


def _extent(points: Floats) -> str:
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    return f"x from {left:.8g} to {right:.8g} and y from {bottom:.8g} to {top:.8g}"


def _may_be_degrees(points: Floats) -> bool:
    return bool((np.abs(points) <= (361, 90.5)).all())  # cells may be centred on the limits


def _remedy(points: Floats, origin: Origin) -> str:
    local = 'or crs="local" for metres of no real place'
    if _may_be_degrees(points):
        return (
            f"if these are longitudes and latitudes, give {origin.option('crs', '4326')}, {local}"
        )
    return f"give the EPSG code of its true system as {origin.option('crs', 'CODE')}, {local}"


def _sample(points: Floats) -> Floats:
    """The outermost points, and some from all over."""
    outermost = points[[*points.argmin(axis=0), *points.argmax(axis=0)]]
    return np.concatenate([outermost, points[:: len(points) // 200 + 1]])


def _fault(points: Floats, system: "CRS", origin: Origin) -> str | None:
    """Why these points cannot be in this system, with the remedy."""
    if system.is_projected and _may_be_degrees(points) and np.ptp(points, axis=0).max() < 2:
        return f"which look like degrees; {_remedy(points, origin)}"
    if _fits(points, system):
        return None
    if _fits(points[:, ::-1], system):
        swap = origin.option("swap_axes", "True")
        return f"which fit only with x and y swapped; give {swap}, or {_remedy(points, origin)}"
    if system.is_geographic and not _may_be_degrees(points):
        return f"which cannot be degrees; {_remedy(points, origin)}"
    return f"which is far outside the area of that system; {_remedy(points, origin)}"


def _fits(points: Floats, system: "CRS") -> bool:
    if system.is_geographic and not _may_be_degrees(points):
        return False
    longitude, latitude = _degrees(points, system).T
    is_finite = np.isfinite(longitude + latitude)
    if not is_finite.all() or (area := system.area_of_use) is None:
        return bool(is_finite.all())
    width = (area.east - area.west) % 360 or 360
    is_inside = (longitude - area.west + _MARGIN) % 360 <= width + 2 * _MARGIN
    is_inside &= (area.south - _MARGIN <= latitude) & (latitude <= area.north + _MARGIN)
    return bool(is_inside.any())


def _degrees(points: Floats, system: "CRS") -> Floats:
    """Longitudes from Greenwich and latitudes, on the system's own ellipsoid."""
    base = system.geodetic_crs
    assert base is not None and base.prime_meridian is not None
    angles = points if system.is_geographic else transformed(points, system, base)
    meridian = base.prime_meridian.longitude * float(base.prime_meridian.unit_conversion_factor)
    unit = base.axis_info[0].unit_conversion_factor / math.radians(1)
    return angles * unit + (math.degrees(meridian), 0)


def _geodesics(system: "CRS", first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The bearings and distances from the first points to the second."""
    ellipsoid = system.get_geod()
    assert ellipsoid is not None
    bearings, _, distances = ellipsoid.inv(*_degrees(first, system).T, *_degrees(second, system).T)
    return bearings, distances


def _distortion(points: Floats, system: "CRS") -> float:
    if not np.isfinite(points).all():
        return math.inf
    steps = np.array([(1, 0), (0, 1), (0.6, 0.8), (0.8, -0.6)])
    starts = np.repeat(points, len(steps), axis=0)
    distances = _geodesics(system, starts, starts + np.tile(steps, (len(points), 1)))[1]
    if not (distances > 0).all():
        return math.inf
    return float(np.abs(1 / distances - 1).max())


def _is_upright(point: Floats, system: "CRS") -> bool:
    """Whether a picture would have north at the top, away from the poles, and not be mirrored."""
    right, up = _geodesics(system, np.array([point, point]), point + np.eye(2))[0]
    is_polar = abs(_degrees(np.array([point, point]), system)[0, 1]) > 55
    return bool((right - up) % 360 < 180 and (is_polar or abs(up) < 45))


def _best(points: Floats, source: "CRS") -> "CRS":
    """The first system that distorts little: the source's, UTM, or one centred on the data."""
    import pyproj

    longitudes, latitudes = _degrees(points, source).T
    around = np.sort(longitudes % 360)
    gaps = np.diff(around, append=around[0] + 360)
    width = 360 - gaps.max()
    longitude = (around[gaps.argmax()] - width / 2 + 180) % 360 - 180
    latitude = (latitudes.min() + latitudes.max()) / 2
    codes: list[Any] = []
    if -80 <= latitude <= 84:
        codes.append((32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60)
    centre = f"+lon_0={longitude:.2f} +lat_0={latitude:.2f} +datum=WGS84"
    codes += [f"+proj=aeqd {centre}", f"+proj=tmerc {centre}"]
    if width > 90:
        codes.append(f"+proj=aeqd +lat_0={math.copysign(90, latitude)} +datum=WGS84")
    is_candidate = _is_metric(source) and _is_upright(points[-1], source)
    errors = []
    for code in [source, *codes] if is_candidate else codes:
        system = source if code is source else pyproj.CRS(code)
        errors.append((_distortion(transformed(points, source, system), system), system))
        if errors[-1][0] <= MOST_DISTORTION:
            break
    error, system = min(errors, key=lambda each: each[0])
    if error < 0.5:
        return system
    # No system suits most of the globe, so take the plainest map of the world.
    return pyproj.CRS(4087 if width > 270 else f"+proj=eqc +lon_0={longitude:.2f} +datum=WGS84")
