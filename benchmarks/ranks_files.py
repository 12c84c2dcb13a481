"""A flock's files on each rank of a job. It prints the highest peak of memory after each stage.

Given a folder and a number of birds, it saves them there and records a frame. Given the folder
alone, it resumes them and saves again.
"""

import json
import math
import sys
from pathlib import Path

from mpi4py import MPI
from ranks import DENSITY, SIGHT, peak_bytes

import swarmcore as sc

COMM = MPI.COMM_WORLD


def finish(sim, path):
    """As `swarmcore run --steps 2 --checkpoint` does. Returns the peak."""
    sim.run(2)
    sim.save(path)
    sim.metrics(), sim.digest()
    return max(COMM.allgather(peak_bytes()))


def save(folder, birds):
    params = {"size": math.sqrt(birds / DENSITY), "sight": SIGHT}
    options = {"seed": 1, "params": params, "threads": 1, "comm": COMM}
    with sc.Simulation("flock", agents={"bird": birds}, **options) as sim:
        found = {"saved": finish(sim, folder / "saved")}
        sim.record(folder / "recording").close()
        return found | {"recorded": max(COMM.allgather(peak_bytes()))}


def resume(folder):
    with sc.load(folder / "saved", threads=1, comm=COMM) as sim:
        return {"resumed": finish(sim, folder / "resumed"), "digest": sim.digest()}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    found = save(folder, int(sys.argv[2])) if sys.argv[2:] else resume(folder)
    if COMM.rank == 0:
        print(json.dumps(found))
