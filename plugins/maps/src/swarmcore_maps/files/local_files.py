"""Copies of a map's files in a folder of their own, which are all that GDAL gets to see.

GDAL takes some names for addresses, follows what some formats refer to, and opens whatever lies
beside a file. So it only gets plain names, and files whose first bytes have been checked.
"""

import contextlib
import functools
import gzip
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import swarmcore as sc

LARGEST = 2 << 30  # bytes of one file, unpacked
_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg", ".tfw", ".tifw", ".wld")
_APPENDED = (".aux.xml", "-wal", ".msk")  # companions whose names add to the whole name
OSM_START = rb"(?:\xef\xbb\xbf)?(<\?xml[-\w\s='\".]*\?>)?\s*<osm\s"
#: The first bytes of each format, by the suffix that its copy gets.
_STARTS = {
    ".shp": rb"\0\0\x27\x0a",
    ".gpkg": rb"SQLite format 3\0",
    ".parquet": rb"PAR1",
    ".osm": OSM_START,
    ".pbf": rb"(?s)\0\0\0.\n\tOSMHeader",
    ".tif": rb"II[*+]\0|MM\0[*+]",
    ".asc": rb"(?i)(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(n\0?[cr]\0?o|[xy]\0?l\0?l|c\0?e\0?l)",
    ".geojson": rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{",
}
Opener = Callable[[], IO[bytes] | gzip.GzipFile]


class Formats(NamedTuple):
    suffixes: tuple[str, ...]  # by which such files are found in an archive or a folder
    words: str


VECTORS = Formats(
    (".shp", ".gpkg", ".geojson", ".parquet", ".json", ".osm", ".pbf"),
    "a shapefile, GeoJSON, a GeoPackage, GeoParquet or an OpenStreetMap file",
)
RASTERS = Formats((".tif", ".tiff", ".asc"), "a GeoTIFF or an ASCII grid")


@contextlib.contextmanager
def copies_of(source: str | os.PathLike[str], formats: Formats) -> Iterator[dict[str, Path]]:
    """The maps in a file, a zip archive or a folder, by their names without a suffix.

    The suffix of each copy tells its format.
    """
    given = os.fspath(source)
    if re.match(r"/vsi|\w\w+:/", given) and not os.path.exists(given):
        raise sc.InputError(f"{given} is no local file; download it, and give the name of the copy")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        try:
            files, chosen = _listing(Path(os.path.expanduser(given)), formats, stack)
            stems = [PurePosixPath(name).stem for name in chosen]
            copies = {
                stem if stems.count(stem) == 1 else name: _copy_map(
                    files, name, Path(folder, str(number)), formats
                )
                for number, (name, stem) in enumerate(zip(chosen, stems, strict=True))
            }
        except sc.InputError as error:
            raise sc.InputError(f"cannot read {given}: {error}") from None
        except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as e:
            cause = getattr(e, "strerror", None) or e
            raise sc.InputError(
                f"cannot read {given}: {cause}; give the name of {formats.words}"
            ) from None
        yield copies


def _listing(
    path: Path, formats: Formats, stack: contextlib.ExitStack
) -> tuple[Mapping[str, Opener], list[str]]:
    """The files at hand, and which of them are maps."""
    files: dict[str, Opener]
    if path.is_dir():
        files = _files_in(path)
    elif path.exists() and not path.is_file():
        raise sc.InputError(f"it is no ordinary file; give {formats.words}")
    elif _start_of(path).startswith(b"PK"):
        archive = stack.enter_context(zipfile.ZipFile(path))
        if sum(each.file_size for each in archive.infolist()) > 2 * LARGEST:
            raise sc.InputError(f"it unpacks to over {LARGEST >> 29} GB; unpack the part you need")
        files = {name: functools.partial(archive.open, name) for name in archive.namelist()}
    else:
        files = _files_in(path.parent, path.name.partition(".")[0]) | {path.name: _opener(path)}
        if path.suffix.lower() in _COMPANIONS[:4] and formats is VECTORS:
            main = [name for name in files if name.lower() == f"{path.stem}.shp".lower()]
            return files, main[:1] or [path.name]
        return files, [path.name]
    visible = sorted(name for name in files if not PurePosixPath(name).name.startswith("."))
    chosen = [name for name in visible if name.lower().endswith(formats.suffixes)]
    chosen = [name for name in chosen if not name.lower().endswith(".json")] or chosen
    if not chosen:
        raise sc.InputError(f"it holds no file that is {formats.words}; give one that does")
    return files, chosen


def _files_in(folder: Path, prefix: str = "") -> dict[str, Opener]:
    names = [name for name in os.listdir(folder) if name.lower().startswith(prefix.lower())]
    return {name: _opener(folder / name) for name in names if (folder / name).is_file()}


def _opener(path: Path) -> Opener:
    return lambda: gzip.open(path) if _start_of(path).startswith(b"\x1f\x8b") else path.open("rb")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def _copy_map(files: Mapping[str, Opener], name: str, base: Path, formats: Formats) -> Path:
    with files[name]() as file:
        start = file.read(256)
    if not start.strip():
        raise sc.InputError(f"{PurePosixPath(name).name} is empty; give {formats.words}")
    suffix = next((each for each, rule in _STARTS.items() if re.match(rule, start)), None)
    if suffix is None or suffix not in formats.suffixes:
        raise sc.InputError(f"it is not {formats.words}; save it as one, with QGIS for example")
    copy = base.with_suffix(suffix)
    _copy(files[name], copy)
    whole = re.sub(r"(?i)\.gz$", "", name)
    stem = os.path.splitext(whole)[0]
    wanted = {whole + end: Path(f"{copy}{end}") for end in _APPENDED}
    wanted |= {each + end: base.with_suffix(end) for each in (whole, stem) for end in _COMPANIONS}
    in_any_case = {each.lower(): each for each in sorted(files)}
    for companion, target in wanted.items():
        if found := companion if companion in files else in_any_case.get(companion.lower()):
            _copy(files[found], target)
            if target.suffix == ".msk" and not re.match(_STARTS[".tif"], _start_of(target)):
                target.unlink()
    if suffix == ".shp" and not base.with_suffix(".shx").exists():
        raise sc.InputError(f"{stem}.shx is missing; keep all files of a shapefile together")
    if suffix == ".shp" and copy.stat().st_size < 2 * int.from_bytes(start[24:28]):
        raise sc.InputError(f"{name} is shorter than its header says; use a whole copy")
    return copy


def _copy(opener: Opener, target: Path) -> None:
    with opener() as source, target.open("wb") as copy:
        while block := source.read(1 << 20):
            if copy.tell() + len(block) > LARGEST:
                raise sc.InputError(f"it is over {LARGEST >> 30} GB; cut out the part you need")
            copy.write(block)
