"""Run as two ranks: worlds of ordinary values, spread, saved and loaded, beside one process."""

import json
import random
import sys
from pathlib import Path

from mpi4py import MPI

import swarmcore as sc

sys.path.insert(0, str(Path(__file__).parent.parent / "storage"))
from ordinary_values import KEPT, PATTERNS, VALUES, Ordinary
from test_what_if import Town

FILE, COMM = Path(sys.argv[1], "a"), MPI.COMM_WORLD


def digests(world, params, changes=None):
    """Of one process; of ranks; and of ranks from a checkpoint. A refusal stands for its own."""
    found = []
    for comm, saves in (None, bool(changes)), (COMM, bool(changes)), (COMM, True):
        try:
            sim = sc.Simulation(world, seed=1, params=params, comm=comm, threads=1)
            sim.run(steps=3)
            if saves:
                sim.save(file := FILE if comm else FILE.with_name(f"alone-{COMM.rank}"))
                sim = sc.load(file, comm=comm, threads=1, params=changes)
            sim.run(steps=3)
            found.append(sim.digest())
        except (sc.InputError, sc.StateError) as refusal:
            found.append(f"refused: {refusal}")
    return found


choose = random.Random(18).sample
cases = [{"in_agents": [name]} for name in VALUES] + [{"patterns": [name]} for name in PATTERNS]
for _ in range(10):
    places = {place: choose(sorted(KEPT), 2) for place in ("in_setup", "in_populate", "in_agents")}
    cases.append(places | {"patterns": choose(sorted(PATTERNS), 1)})
results = {json.dumps(params): digests(Ordinary, params) for params in cases}
results["what if"] = digests(Town, {}, {"reach": 4, "price": 2, "lockdown": 5})
if COMM.rank == 0:
    print(json.dumps(results))
