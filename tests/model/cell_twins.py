"""The bundled worlds of cells, open to the Cython agents of probes.pyx as well as their own.

Run on any number of ranks, it prints the digest of a mixed cast in each.
"""

import json

import probes

import swarmcore as sc
from swarmcore_schelling import Resident, Schelling
from swarmcore_virus import Host, Virus
from swarmcore_wolfsheep import Sheep, Wolf, WolfSheep

TWINS = {Resident: probes.Resident, Sheep: probes.Sheep, Wolf: probes.Wolf, Host: probes.Host}


class Open:
    def add_population(self, name, actions, *args, **options):
        both = actions, getattr(probes, actions.__name__)
        return super().add_population(name, both, *args, **options)


class Town(Open, Schelling):
    pass


class Pasture(Open, WolfSheep):
    pass


class Outbreak(Open, Virus):
    pass


ILL = {"size": 20, "infected": 5, "mortality": 0.05}
CASES = {
    "schelling": (Town, {"size": 30}, {Resident: 700}),
    "wolfsheep": (Pasture, {"size": 30}, {Sheep: 200, Wolf: 40}),
    **{
        f"virus {space}": (Outbreak, ILL | {"space": space}, {Host: 200})
        for space in ("grid", "small_world", "clustered")
    },
}


def options(case, order, cython):
    """`cython` is the share of each class that its twin replaces."""
    world, params, cast = CASES[case]
    agents = {}
    for cls, count in cast.items():
        agents |= {TWINS[cls]: int(count * cython), cls: count - int(count * cython)}
    return {"world": world, "params": params | {"order": order}, "agents": agents, "seed": 1}


if __name__ == "__main__":
    from mpi4py import MPI

    digests = {}
    for case in CASES:
        with sc.Simulation(**options(case, "together", 0.5), comm=MPI.COMM_WORLD) as sim:
            sim.run(steps=10)
            digests[case] = sim.digest()
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps(digests))
