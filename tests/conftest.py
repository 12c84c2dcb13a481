import contextlib
import gc
import importlib.util
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# A shell's background jobs ignore Ctrl-C, and so would the processes to which tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parent.parent


def pytest_collection_finish():
    gc.freeze()  # so that no later collection walks through all the libraries and tests again


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """What the tests compile stays out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARMCORE_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("other people's floor plans are not part of the project")
    return folder


@pytest.fixture(scope="session")
def mpiexec_path():
    """Missing MPI is a skip, but in CI a failure."""
    places = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    found = shutil.which("mpiexec", path=places)
    if found is None or importlib.util.find_spec("mpi4py") is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("this needs mpi4py and mpiexec: pip install -e '.[mpi]'")
    return found


@pytest.fixture(scope="session")
def mpiexec(mpiexec_path):
    """`mpiexec(n, *args)` runs `python *args` on n ranks. `env` adds to the environment."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

    def run(n, *args, env=None, timeout=120, cwd=None):
        command = [mpiexec_path, "-n", str(n), sys.executable, *map(str, args)]
        crowded = {"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"} if n > cores else {}
        with subprocess.Popen(
            command,
            env=os.environ | crowded | (env or {}),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as job:
            try:
                out, err = job.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                job.kill()  # its proxy then kills the ranks, which have sessions of their own
                out = err = ""
                with contextlib.suppress(subprocess.TimeoutExpired):
                    out, err = job.communicate(timeout=5)
                pytest.fail(f"{n} ranks had not ended after {timeout} s\n{out}\n{err}")
            except BaseException:
                job.kill()
                raise
        return subprocess.CompletedProcess(command, job.returncode, out, err)

    return run
