"""Run on every rank: prints what each case gave, as JSON. Arguments are a folder and case names."""

import json
import sys
from pathlib import Path

import distributed_worlds as worlds
import numpy as np
from mpi4py import MPI

import swarmcore as sc
from swarmcore.model.population.core import core_of
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.runtime.simulation import internals_of

COMM, TOGETHER = MPI.COMM_WORLD, {"order": "together"}
HALL = {
    "plan": "POLYGON ((0 0, 14 0, 14 6, 0 6, 0 0), (6 1, 7 1, 7 5, 6 5, 6 1))",
    "stages": {
        "mid": {"kind": "waypoint", "at": (4, 3), "distance": 2},
        "line": {"kind": "queue", "slots": [(11, 1), (10, 1), (9, 1)], "every": 1},
        "north": {"kind": "exit", "area": "POLYGON ((13 4, 14 4, 14 6, 13 6, 13 4))"},
        "south": {"kind": "exit", "area": "POLYGON ((13 0, 14 0, 14 2, 13 2, 13 0))"},
    },
    "journeys": {
        "out": {
            "start": "mid",
            "next": {
                "mid": {"round_robin": {"line": 1, "north": 2}},
                "line": {"least_targeted": ["north", "south"]},
            },
        }
    },
    "lines": {"gap": ((6.5, 0), (6.5, 6))},
    "people": [{"count": 12}, {"count": 8, "agent": "cfsm"}, {"rate": 1, "count": 4}],
    "dt": 0.1,
}
MODELS = {
    "flock": ("flock", 12, {}, None),
    "flock of all forms": ("flock", 6, {}, {"bird": 60, "bird-python": 50, "bird-numpy": 40}),
    "flock of two": ("flock", 10, {"size": 20}, {"bird": 2}),  # some rank owns nothing
    "flock that sees all": ("flock", 6, {"sight": 110}, {"bird": 100}),  # wider than any region
    "flock in cell order": ("flock", 4, {"size": 2600, "sight": 5}, {"bird": 140_000}),
    "wander": ("wander", 15, {}, None),
    "schelling": ("schelling", 5, TOGETHER | {"size": 30}, {"resident": 699}),
    "wolfsheep": ("wolfsheep", 12, TOGETHER | {"size": 30}, {"sheep": 200, "wolf": 40}),
    "virus": ("virus", 15, {"size": 25, "mortality": 0.05}, {"host": 399}),
    "virus on a small world": ("virus", 12, {"space": "small_world", "mortality": 0.05}, None),
    "virus on clusters": ("virus", 12, {"space": "clustered", "size": 20}, None),
    "crowd": ("crowd", 140, HALL, None),
    "bazaar": (worlds.Bazaar, 8, {}, None),
    "bazaar with walls and slow mail": (worlds.Bazaar, 6, {"wrap": False, "delay": 2}, None),
    "garden": (worlds.Garden, 10, {}, None),
    "garden that seeps": (worlds.Garden, 6, {"seeps": True, "space": "hex"}, None),
    "garden in a cube": (worlds.Garden, 6, {"space": "cube"}, None),
    "garden on a graph": (worlds.Garden, 8, {"space": "graph"}, None),
    "garden on a cylinder": (worlds.Garden, 6, {"space": "tube"}, None),
    "garden on a cylinder of hexagons": (worlds.Garden, 6, {"space": "hex tube"}, None),
    "bazaar on a cylinder": (worlds.Bazaar, 4, {"wrap": [False, True]}, None),
    **{
        f"roads between {labels}": (worlds.Roads, 4, {"labels": labels}, None)
        for labels in ("numbers", "ids", "pairs")
    },
    "square": (worlds.Square, 6, {}, None),
    "depot": (worlds.Depot, 10, {}, None),
    "forum": (worlds.Forum, 8, {}, None),
    "arrays": (worlds.Arrays, 4, {}, None),
    "relay": (worlds.Relay, 4, {}, None),
    "bank": (worlds.Bank, 2, {}, None),
}
FAULTS = [
    "order",
    "attribute",
    "stream",
    "event",
    "find",
    "anyone",
    "others",
    "sight",
    "array",
    "writes",
    "random",
    "maker",
    "class",
    "global",
    "memory",
    "batch",
    "process",
    "object",
]


def model(folder, name):
    """Its digest; and that of the run resumed from halfway, from one process's checkpoint."""
    world, steps, params, agents = MODELS[name]
    heard, half = [], folder / f"{name}-{COMM.size}.ckpt"
    with sc.Simulation(world, seed=5, params=params, agents=agents, comm=COMM) as sim:
        sim.listen(heard.append)
        with sim.record(folder / f"{name}-{COMM.size}", every=steps // 2, overwrite=True):
            sim.run(steps // 2)
            sim.save(half)
            sim.run(steps - steps // 2)
        table = {key: values.tolist() for key, values in sim.table().items() if len(values) < 9999}
        found = {
            "digest": sim.digest(),
            "seen": digest_of([sim.metrics(), sim.failed, table, heard]),
        }
    with sc.load(folder / f"{name}-1.ckpt", comm=COMM) as sim:
        sim.run(steps - steps // 2)
        return found | {"resumed": sim.digest()}


def fault(name):
    try:
        with sc.Simulation(worlds.Faulty, seed=1, params={"fault": name}, comm=COMM) as sim:
            sim.run(2)
    except Exception as error:
        return COMM.allgather([type(error).__name__, str(error), getattr(error, "__notes__", [])])


def rule_faults():
    found = {}
    for name in "race", "peers", "reference", "tally":
        try:
            sc.run(worlds.Square, seed=1, steps=3, params={"fault": name}, comm=COMM)
        except (sc.InputError, sc.IllegalActionError) as error:
            found[name] = COMM.allgather(str(error))
    return found


def ranks(world, steps):
    with sc.Simulation(world, seed=1, comm=COMM) as sim:
        owners = []
        for _ in range(steps):
            sim.run(1)
            (population,) = sim.world.populations.values()
            population.neighbors().count()  # which brings everybody home
            owners.append(COMM.allgather(core_of(population).store.local.read("id").tolist()))
        return {"owners": owners, "x": sim.table()["x"].tolist(), "digest": sim.digest()}


def embedding():
    """What a program does with a simulation, on every rank alike."""
    with sc.Simulation("flock", agents={"bird": 50}, comm=COMM) as sim:
        seeds = set(COMM.allgather(sim.seed))
        sim.reset(3)
        history = sim.record()
        sim.run(2)
        state, twin = sim.state(), sim.fork()
        if sim.rank == sim.ranks - 1:
            sim.subscribe(lambda sim: sim.stop())
        sim.run(100)
        stopped, digest = COMM.allgather(sim.steps), sim.digest()
        twin.step()
        neighbors = history.table()["neighbors"].tolist()
        sim.restore(state)
        sim.step()
        painted = len(sim.paint().layers)
        return (
            len(seeds),
            set(stopped).pop(),
            digest,
            twin.digest(),
            sim.digest(),
            neighbors,
            painted,
        )


def gathered():
    """The bundled worlds' steps and metrics need no array whole."""
    found = {}
    for name in ("flock", "wander", "schelling", "wolfsheep", "virus"):
        world, _, params, agents = MODELS[name]
        with sc.Simulation(world, seed=1, params=params, agents=agents, comm=COMM) as sim:
            before = internals_of(sim).ranks.traffic.gathered_bytes
            sim.run(3)
            sim.metrics()
            sim.digest()
            found[name] = internals_of(sim).ranks.traffic.gathered_bytes - before
    return found


def sums():
    values = np.array([1e308, 1e308, 1e-300, -1e308, -1e308, 0.1, 3e-17, -0.1])
    with sc.Simulation("flock", seed=1, agents={"bird": len(values)}, comm=COMM) as sim:
        birds = sim.world.birds
        birds["vx"] = values
        return birds.sum("vx"), birds.sum(abs(birds["vx"])) == np.inf


if __name__ == "__main__":
    place = Path(sys.argv[1])
    if COMM.size == 3:
        sys.modules["pymetis"] = None  # so that graphs are cut by id
    cases = {name: (model, place, name) for name in MODELS}
    cases |= {name: (fault, name) for name in [*FAULTS, "raises"] if COMM.size == 2}
    cases |= {"rivals": (ranks, worlds.Rivals, 1), "corner": (ranks, worlds.Corner, 3)}
    cases |= {"rule faults": (rule_faults,)}
    cases |= {"line": (ranks, worlds.Line, 1)}
    cases |= {case.__name__: (case,) for case in (embedding, gathered, sums)}
    results = {name: cases[name][0](*cases[name][1:]) for name in sys.argv[2:] or cases}
    if COMM.rank == 0:
        print(json.dumps(results))
