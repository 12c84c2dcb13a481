"""Open a DXF file, and count what it would draw before any block is expanded."""

import contextlib
import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import swarmcore as sc
from swarmcore_crowd.drawings.text import plain, quoted

MAX_BYTES = 100_000_000
MAX_STORED = 300_000  # entities in the file; counted before it is parsed, which is slow
MAX_ENTITIES = 5_000_000  # on all layers, with blocks expanded
MAX_DEPTH = 32  # of blocks within blocks
SMALLER = "export only the floor that you need, without furniture and details"
REPAIR = "Export it again, or repair it with RECOVER or AUDIT in a CAD program"
TEXTS = ("TEXT", "MTEXT", "ATTRIB")
INHERITING = "0"  # within a block, this layer stands for that of the block's reference


class Document:
    """The model space of a drawing. Layers are keyed by their names in lower case."""

    def __init__(self, path: Path) -> None:
        self.dxf = _open(path)
        self.names: dict[str, str] = {}  # as the drawing spells them
        self.hidden: set[str] = set()  # off or frozen
        self.frozen: set[str] = set()
        self._counts: dict[str, Counter[tuple[str, str]]] = {}  # by block
        with reading():
            self.unit_code = self.dxf.header.get("$INSUNITS", 0)
            for layer in self.dxf.layers:
                if layer.is_frozen():
                    self.frozen.add(layer.dxf.name.lower())
                if layer.is_frozen() or layer.is_off():
                    self.hidden.add(layer.dxf.name.lower())
            self.counts = self.count(self.dxf.modelspace())
        self.layers: Counter[str] = Counter()
        for (layer, _), count in self.counts.items():
            self.layers[layer] += count

    def layer_of(self, entity: Any) -> str:
        is_known = entity.dxf.is_supported("layer")  # ezdxf keeps other types as bare tags
        values = {"layer": entity.dxf.layer} if is_known else entity.graphic_properties()
        name = str(values.get("layer", INHERITING))
        self.names.setdefault(name.lower(), name)
        return name.lower()

    def count(self, block: Any, within: tuple[str, ...] = ()) -> Counter[tuple[str, str]]:
        """The entities that a block draws, by layer and type."""
        if block.name in self._counts:
            return self._counts[block.name]
        if block.name in within:
            raise sc.InputError(f"its block {quoted(block.name)} contains itself. {REPAIR}")
        if len(within) > MAX_DEPTH:
            raise sc.InputError(
                f"it nests blocks more than {MAX_DEPTH} deep, the limit; explode them"
            )
        counts: Counter[tuple[str, str]] = Counter()
        for entity in block:
            layer, kind = self.layer_of(entity), entity.dxftype()
            if kind != "INSERT":
                counts[layer, kind] += 1
                continue
            copies = max(entity.dxf.row_count, 1) * max(entity.dxf.column_count, 1)
            counts[layer, kind] += copies
            if (inner := entity.block()) is not None:
                for (own, kind), count in self.count(inner, (*within, block.name)).items():
                    counts[layer if own == INHERITING else own, kind] += copies * count
        if counts.total() > MAX_ENTITIES:
            raise sc.InputError(
                f"its blocks expand to more than {MAX_ENTITIES:,} entities, the limit; {SMALLER}"
            )
        self._counts[block.name] = counts
        return counts


@contextlib.contextmanager
def reading() -> Iterator[None]:
    """ezdxf raises errors of many kinds on a damaged file, and logs parts of its text."""
    logger, silence = logging.getLogger("ezdxf"), logging.NullHandler()
    logger.addHandler(silence)
    try:
        yield
    except sc.InputError:
        raise
    except Exception as error:
        cause = plain(str(error).strip()[:200]) or "it ends too early"
        raise sc.InputError(f"it is damaged ({cause}). {REPAIR}") from None
    finally:
        logger.removeHandler(silence)


def _open(path: Path) -> Any:
    try:
        from ezdxf.filemanagement import readfile
        from ezdxf.lldxf.validator import is_binary_dxf_file, is_dxf_file
    except ImportError as error:
        raise sc.InputError(
            f"reading it needs ezdxf ({error}); run `pip install '.[dxf]'` in swarmcore's source "
            "folder, or `pip install ezdxf`"
        ) from None
    try:
        if not path.is_file():
            fault = "is not a regular file" if path.exists() else "does not exist"
            raise sc.InputError(f"it {fault}; give the name of a DXF file")
        size = path.stat().st_size
        data = path.read_bytes() if size <= MAX_BYTES else b""
    except OSError as error:
        raise sc.InputError(f"it cannot be read: {error.strerror}") from None
    if size > MAX_BYTES:
        raise sc.InputError(
            f"it has {size / 1e6:,.1f} MB, and the limit is {MAX_BYTES / 1e6:g} MB; {SMALLER}"
        )
    if max(data.count(b"AcDbEntity"), data.count(b"\nLINE")) > MAX_STORED:  # R12 has no marker
        raise sc.InputError(f"it holds more than {MAX_STORED:,} entities, the limit; {SMALLER}")
    if data.startswith(b"AC10"):
        raise sc.InputError("it is a DWG file; save it as DXF in a CAD program")
    with reading():
        if not (is_binary_dxf_file(str(path)) or is_dxf_file(str(path))):
            fault = "is not a DXF file, or its start is damaged" if size else "is empty"
            raise sc.InputError(f"it {fault}; export the drawing as DXF again")
        return readfile(path)
