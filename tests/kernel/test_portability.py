"""C that depends on the system or the compiler is in kernel/platform.h, and nowhere else."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HEADER = ROOT / "swarmcore/kernel/platform.h"
UNPORTABLE = re.compile(
    r"""__int128 | __builtin_ | __atomic_ | __sync_ | __attribute__ | __restrict | __thread\b
    | __asm | __(?:aarch64|x86_64|APPLE|linux|GNUC|clang)__ | _Pragma | \#\ *pragma | \#\ *include
    | pthread_ | \bsched_ | clock_gettime | \bposix\b | libc\.(?:signal|time) | extern\ from\ "<""",
    re.X,
)


def test_only_the_header_has_unportable_c():
    roots = [ROOT / "swarmcore", *ROOT.glob("plugins/**/swarmcore_*")]
    paths = [path for root in roots for path in root.rglob("*")]
    sources = [path for path in paths if path.suffix in {".pyx", ".pxd", ".pxi", ".h"}]
    assert [path for path in sources if UNPORTABLE.search(path.read_text("utf-8"))] == [HEADER]


def test_on_windows_the_build_stops_and_points_to_wsl():
    code = "import multiprocessing, sys; sys.platform = 'win32'; exec(open('setup.py').read())"
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("swarmcore does not build on Windows") and "WSL" in done.stderr
