"""`import swarmcore` leaves the program that embeds it as it was."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import swarmcore

HEAVY = {"click", "pyarrow", "pydantic", "rich", "shapely", "PIL", "websockets"}
PROBE = """
import json, logging, os, signal, sys, threading

def look():
    tasks = "/proc/self/task"  # also shows threads that Python does not know of
    return {
        "threads": len(os.listdir(tasks)) if os.path.isdir(tasks) else threading.active_count(),
        "signals": [repr(signal.getsignal(number)) for number in signal.valid_signals()],
        "logging": repr((logging.root.level, logging.root.handlers, logging.root.manager.disable)),
        "environment": hash(frozenset(os.environ.items())),
        "hooks": repr((sys.excepthook, threading.excepthook, sys.stdout, sys.stderr)),
    }

before = look()
import swarmcore
with open(sys.argv[1], "w") as report:
    json.dump({"before": before, "after": look(), "modules": list(sys.modules)}, report)
"""


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    report = tmp_path_factory.mktemp("import") / "report.json"
    # Not our own environment, which has been through the import already. NumPy's BLAS would
    # start threads of its own.
    environment = {"PYTHONPATH": swarmcore.get_include(), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", PROBE, report], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(report.read_text()) | {"printed": done.stdout + done.stderr}


@pytest.mark.parametrize("what", ["threads", "signals", "logging", "environment", "hooks"])
def test_changes_nothing(probe, what):
    assert probe["after"][what] == probe["before"][what]


def test_prints_nothing(probe):
    assert probe["printed"] == ""


def test_loads_no_heavy_library(probe):
    assert not HEAVY.intersection(probe["modules"])


def test_every_public_name_exists():
    assert [name for name in swarmcore.__all__ if not hasattr(swarmcore, name)] == []


def test_an_unbuilt_tree_says_what_to_do(tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(swarmcore.__file__).parent, tmp_path / "swarmcore", ignore=unbuilt)
    # -S keeps the import hook of an editable install from supplying the binaries.
    command = [sys.executable, "-E", "-S", "-c", "import swarmcore"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    message = done.stderr.splitlines()[-1]
    assert message.startswith("ImportError")
    assert "has not been compiled" in message
    assert "make demo" in message
