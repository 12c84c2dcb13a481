"""Whether a launcher started this process as a rank, and the communicator of its job."""

import os
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from swarmcore.kernel.errors import InputError, whole_number
from swarmcore.kernel.platform import inherited_from_user_of

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm as Intracomm
else:
    Intracomm = Any  # for annotations, since importing mpi4py starts MPI

INSTALL = (
    "run `pip install '.[mpi]'` in swarmcore's source folder, or `pip install mpi4py mpich` "
    "(without mpich where a cluster has its own MPI)"
)
MATCH_LAUNCHER = "use the mpiexec of that MPI, or give srun an --mpi= that it supports"
# The variables for a rank and for the job's size. Slurm's come last, since an mpiexec inside an
# allocation starts its helpers with srun. sbatch sets SLURM_PROCID too, but no step's size.
VARIABLES = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
SIZELESS = ["PMIX_RANK", "PMI_RANK", "PALS_RANKID"]
RANK_PREFIXES = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_", "PALS_RANKID", "SLURM_STEP_NUM_TASKS")


class RankInfo(NamedTuple):
    rank: int
    size: int | None  # not every launcher says


def place() -> RankInfo | None:
    """What a launcher says of this process; None if it is no rank."""
    env = os.environ
    for rank, size in [*VARIABLES, *((name, "") for name in SIZELESS)]:
        if env.get(rank, "").isdecimal() and (not size or env.get(size, "").isdecimal()):
            # The shell of `srun --pty` passes its port on to the tasks of the steps that it starts.
            in_shell = rank == "SLURM_PROCID" and "SLURM_PTY_PORT" in env and int(env[size]) == 1
            # A rank's child is no rank, but a wrapper script's child is.
            if in_shell or inherited_from_user_of("libmpi", rank):
                return None
            return RankInfo(int(env[rank]), int(env[size]) if size else None)
    return None


def without_rank_variables(env: Mapping[str, str]) -> dict[str, str]:
    """The environment for a child, which must not take itself for its parent's rank."""
    return {
        name: value
        for name, value in env.items()
        if not name.startswith(RANK_PREFIXES) or name.startswith("PMIX_MCA_")  # a site's settings
    }


def world(size: int | None) -> Intracomm:
    """Start MPI, in a job that its launcher says is of this size."""
    checks_first = _offers_only_pmix() and "mpi4py.MPI" not in sys.modules
    try:
        import mpi4py

        if checks_first:  # since MPICH would end the process
            mpi4py.rc.initialize, mpi4py.rc.finalize = False, True
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # the latter if it finds no MPI library
        why = str(error).partition("\n")[0]
        raise InputError(
            f"this is a job of several processes, which needs MPI ({why}); {INSTALL}"
        ) from None
    if checks_first and _lacks_pmix(MPI.Get_library_version()):
        raise InputError(
            "the launcher speaks PMIx, as Open MPI's does, but mpi4py loads an MPICH that was "
            f"built without it; {MATCH_LAUNCHER}, or `pip uninstall mpich` to use the cluster's MPI"
        )
    if checks_first:
        MPI.Init_thread()
    if size is not None and size != MPI.COMM_WORLD.size:
        raise InputError(
            f"the launcher started {size} processes, but {MPI.get_vendor()[0]}, which mpi4py "
            f"loads, counts {MPI.COMM_WORLD.size}, so each would do the whole run; "
            f"{MATCH_LAUNCHER}, such as pmi2 or pmix"
        )
    return MPI.COMM_WORLD


def _offers_only_pmix() -> bool:
    return "PMIX_RANK" in os.environ and not {"PMI_RANK", "PMI_FD", "PMI_PORT"} & os.environ.keys()


def _lacks_pmix(library: str) -> bool:
    """MPICH's description of itself lists the options that it was configured with."""
    return "MPICH configure:" in library and "pmix" not in library.lower()


def communicator(ranks: int | None, comm: Intracomm | None) -> Intracomm | None:
    """`comm`, or with `ranks` that of the job which this process is in. None if there is none."""
    if comm is not None and not hasattr(comm, "Get_size"):
        raise InputError(f"comm is {comm!r:.80}; give a communicator, such as MPI.COMM_WORLD")
    if ranks is None:
        return comm
    whole_number(ranks, "ranks", 1)
    if comm is None:
        if (here := place()) is None:
            return None
        comm = None if here.size == 1 else world(here.size)
    size = 1 if comm is None else comm.Get_size()
    if size != ranks:
        raise InputError(f"ranks is {ranks}, but this job has {size}; give {size}, or leave it out")
    return comm
