"""Types for the parameters of a world that take a map.

Such a parameter holds the shapes or cells as its source has them, and the options that came with
it. Projecting and joining are left to the reader, so that the world can give options too.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import swarmcore as sc
from swarmcore_maps.files import sources
from swarmcore_maps.files.packing import packed, unpacked
from swarmcore_maps.files.systems import Origin, system_of


class _MapFile(sc.FileContent):
    content_of: ClassVar[Callable[..., Any]]
    selecting: ClassVar[tuple[str, ...]] = ("layer",)  # the options of `content_of`
    kept: ClassVar[tuple[str, ...]]  # the other options of the reader

    @classmethod
    def read(cls, source: Any, options: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
        known = "file", *cls.selecting, *cls.kept
        for name in options:
            if name not in known:
                raise sc.InputError(sc.unknown("option", name, known))
        if not isinstance(options.get("crs"), str | int | None):
            options["crs"] = system_of(options["crs"]).to_wkt()
        selection = {name: options.pop(name) for name in cls.selecting if name in options}
        if isinstance(source, cls):
            _refuse_selection(source, selection)
            return source.data, options
        return packed(cls.content_of(source, **selection)), options


class RoadFile(_MapFile):
    """The type of a parameter that takes what `read_roads` does."""

    content_of = staticmethod(sources.road_content)
    kept = "crs", "swap_axes", "tolerance", "join_crossings", "oneway", "speed", "speed_unit"


class RegionFile(_MapFile):
    """The type of a parameter that takes what `read_regions` does."""

    content_of = staticmethod(sources.region_content)
    kept = "crs", "swap_axes"


class RasterFile(_MapFile):
    """The type of a parameter that takes what `read_raster` does."""

    content_of = staticmethod(sources.raster_content)
    selecting, kept = ("layer", "band", "corner"), ("crs", "resampling", "cell_size", "nodata")


def opened(
    source: Any, cls: type[_MapFile], options: dict[str, Any], **selection: Any
) -> tuple[Any, Origin, dict[str, Any]]:
    """A reader's content and options. Those of a parameter win: they are about that very file."""
    if not isinstance(source, sc.FileContent):
        content = cls.content_of(source, **selection)
        return content, Origin(getattr(content, "name", "the map")), options
    if not isinstance(source, cls):
        raise sc.InputError(
            f"{source.name} is a {type(source).__name__}; declare its parameter as {cls.__name__}"
        )
    _refuse_selection(source, selection)
    origin = Origin(source.name, source.parameter)
    return unpacked(source.data, source.name), origin, options | source.options


def _refuse_selection(source: sc.FileContent, selection: Mapping[str, Any]) -> None:
    for name, value in selection.items():
        if value is not None:
            raise sc.InputError(
                f"{name} is {value!r:.80}, but {source.name} has been read already; give it "
                f"together with the file, as in {{file=..., {name}=...}}"
            )


def check_flags(options: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if options[name] not in (True, False):
            raise sc.InputError(f"{name} is {options[name]!r:.80}; give true or false")
