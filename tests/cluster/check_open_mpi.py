"""For `make test-openmpi` alone, whose Python loads Open MPI and borrows its other packages."""

import json
from pathlib import Path

import mpi4py
import pytest

import swarmcore as sc

pytestmark = pytest.mark.open_mpi


def test_open_mpi_gives_the_digest_of_one_process(mpiexec):
    script = """
import json, swarmcore as sc
from mpi4py import MPI

digest = sc.run("flock", seed=1, steps=5, comm=MPI.COMM_WORLD)["digest"]
if MPI.COMM_WORLD.rank == 1:
    print(json.dumps([MPI.get_vendor()[0], digest]))
"""
    done = mpiexec(2, "-c", script)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["Open MPI", sc.run("flock", seed=1, steps=5)["digest"]]


def test_the_extras_mpich_is_refused_under_this_launcher(mpiexec):
    mpich = next(Path(mpi4py.__file__).parents[3].glob("libmpi.*12*"))
    done = mpiexec(2, "-m", "swarmcore", "run", "flock", env={"MPI4PY_LIBMPI": str(mpich)})
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("Error: the launcher speaks PMIx") == 1
