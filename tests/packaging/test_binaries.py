"""The binaries under test check their bounds if, and only if, SWARMCORE_DEBUG=1 says so."""

import importlib
import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
    for root in [ROOT / "swarmcore", *ROOT.glob("plugins/*/swarmcore_*")]
    for path in root.rglob("*.pyx")
]


def test_the_intended_build_is_imported():
    debug = os.environ.get("SWARMCORE_DEBUG") == "1"
    binaries = [Path(importlib.import_module(name).__file__).resolve() for name in MODULES]
    assert {path.is_relative_to(ROOT.resolve() / "build/debug") for path in binaries} == {debug}
    # The message of checked(), in kernel/buffer.pxd.
    assert any(b"index out of bounds\0" in path.read_bytes() for path in binaries) == debug
