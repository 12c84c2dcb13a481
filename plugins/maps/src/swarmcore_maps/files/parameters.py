"""Types for the parameters of a world that take a map.

Such a parameter holds the shapes or cells as its source has them, and the options that came with
it. Projecting and joining are left to the reader, so that the world can give options too.
"""

import importlib
import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

import swarmcore as sc
from swarmcore_maps.files.packing import packed, unpacked
from swarmcore_maps.files.systems import Origin, system_of


class _MapFile(sc.FileContent):
    module: ClassVar[str]  # has the reader, and `content_of`, which takes what selects the content
    reader: ClassVar[str]

    @classmethod
    def read(cls, source: Any, options: dict[str, Any]) -> tuple[bytes, dict[str, Any]]:
        known, selecting = cls.option_names()
        for name in options:
            if name not in known:
                raise sc.InputError(sc.unknown("option", name, ["file", *known]))
        if not isinstance(options.get("crs"), str | int | None):
            options["crs"] = system_of(options["crs"]).to_wkt()
        selection = {name: options.pop(name) for name in selecting if name in options}
        if isinstance(source, cls):
            _refuse_selection(source, selection)
            return source.data, options
        return packed(cls.content_of(source, selection)), options

    @classmethod
    def option_names(cls) -> tuple[list[str], list[str]]:
        """All that a parameter may have, and those among them that select the content."""
        module = importlib.import_module(cls.module)
        known, selecting = (
            list(inspect.signature(getattr(module, name)).parameters)[1:]
            for name in (cls.reader, "content_of")
        )
        return [name for name in known if name != "to"], selecting

    @classmethod
    def content_of(cls, source: Any, selection: Mapping[str, Any]) -> Any:
        return importlib.import_module(cls.module).content_of(source, **selection)


class RoadFile(_MapFile):
    """The type of a parameter that takes what `read_roads` does."""

    module, reader = "swarmcore_maps.files.roads", "read_roads"


class RegionFile(_MapFile):
    """The type of a parameter that takes what `read_regions` does."""

    module, reader = "swarmcore_maps.files.regions", "read_regions"


class RasterFile(_MapFile):
    """The type of a parameter that takes what `read_raster` does."""

    module, reader = "swarmcore_maps.files.rasters", "read_raster"


def opened(
    source: Any, cls: type[_MapFile], options: dict[str, Any], **selection: Any
) -> tuple[Any, Origin, dict[str, Any]]:
    """A reader's content and options. Those of a parameter win: they are about that very file."""
    if not isinstance(source, sc.FileContent):
        content = cls.content_of(source, selection)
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
