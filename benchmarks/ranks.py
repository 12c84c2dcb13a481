"""A flock on each rank of a job. Arguments: how many birds, steps, and "corner" or "uniform".

It says when it is ready, runs on a line from standard input, and then prints each rank's figures.
"""

import dataclasses
import json
import math
import sys

from mpi4py import MPI

import swarmcore as sc
from swarmcore.runtime.simulation import internals_of
from swarmcore_flock.world import Flock

DENSITY, SIGHT = 0.02, 5


class Cornered(Flock):
    """The same birds, in a hundredth of the sky."""

    def populate(self):
        super().populate()
        self.birds.place(self.birds.ids, self.birds.positions / 10)


def peak_bytes():
    """Of this process alone: `getrusage` would count the launcher that it was forked from."""
    with open("/proc/self/status") as status:
        return 1024 * next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))


def main(birds, steps, start):
    comm, corner = MPI.COMM_WORLD, start == "corner"
    params = {"size": math.sqrt(birds / DENSITY) * (10 if corner else 1), "sight": SIGHT}
    options = {"seed": 1, "params": params, "threads": 1, "comm": comm}
    with sc.Simulation("flock", agents={"bird": 1}, **options | {"params": {}}) as sim:
        sim.run(1)
    imports = peak_bytes()
    with sc.Simulation(Cornered if corner else "flock", agents={"bird": birds}, **options) as sim:
        before = dataclasses.asdict(internals_of(sim).ranks.traffic)
        if comm.rank == 0:
            print("ready", flush=True)
            input()
        sim.run(steps)
        if comm.rank == 0:
            print("done", flush=True)
        used = {
            k: v - before[k] for k, v in dataclasses.asdict(internals_of(sim).ranks.traffic).items()
        }
        sim.metrics(), sim.digest()  # as the command line does, so that their memory counts
        figures = comm.gather(used | {"agents": sim.own_agents, "peak": peak_bytes() - imports})
    if comm.rank == 0:
        print(json.dumps(figures))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
