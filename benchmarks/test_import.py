"""What a program pays for importing us."""

import subprocess
import sys

import pytest

from harness import record

PROBE = """
import numpy, time
began = time.perf_counter()
{}
print(time.perf_counter() - began)
"""


@pytest.mark.parametrize(
    ("line", "under"), [("import swarmcore", 150), ("from swarmcore import Simulation", None)]
)
def test_import(line, under, monkeypatch, tmp_path):
    """The first round caches the bytecode, as an ordinary install does."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    command = [sys.executable, "-c", PROBE.format(line)]
    seconds = min(float(subprocess.check_output(command)) for _ in range(7))
    record(f"`{line}`, beyond NumPy", 1000 * seconds, "ms", under=under)
