"""The bundled worlds and the ports. As a script, it runs each on all ranks and prints JSON."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "benchmarks"), str(ROOT / "tests" / "cluster"), str(Path(__file__).parent)]

import distributed_worlds  # noqa: E402
from both_ways import probing, turns_of, world_of  # noqa: E402
from ports import PORTS  # noqa: E402

import swarmcore as sc  # noqa: E402

TOGETHER = {"order": "together"}
MODELS = {name: {"world": port.world, "params": port.small} for name, port in PORTS.items()} | {
    "hello": {"world": "hello"},
    "wander": {"world": "wander"},
    "flock": {"world": "flock", "agents": {"bird-python": 40, "bird-loop": 40}},
    "schelling": {"world": "schelling", "params": TOGETHER},
    "wolfsheep": {"world": "wolfsheep", "params": TOGETHER},
    "bundled virus": {"world": "virus"},
    "bazaar": {"world": distributed_worlds.Bazaar},
    "garden": {"world": distributed_worlds.Garden},
    "depot": {"world": distributed_worlds.Depot},
    "forum": {"world": distributed_worlds.Forum},
}
FAULTS = ["attribute", "stream", "event", "find", "anyone", "others", "sight", "array", "writes"]
FAULTS += ["random", "class", "global", "memory", "object", "raises"]
ROAMING = """
    agent.count += len(me.neighbors())
    agent.trail = (agent.trail[0] + 1, [me.id] if me.lit else "dark")
    me.move(random.direction())
    if random.chance(0.1):
        me.spawn(inherit=me.lit)
    if random.chance(0.1):
        me.remove()
"""
SHARING = [
    "world.notes.append(me.id)",
    "world.level += 1",
    "world.schedule(1, world.finish)",
    "see(me.id); me.coins += world.level",
    "me.heat = me.find((me.id + 7) % 16) is None",
]


def roaming(body, count=12):
    def setup(world):
        world.notes, world.level = [], 0

    model, space = probing("ContinuousActions", body), sc.ContinuousSpace((count, 4), wrap=True)
    return {"world": world_of(model, space, count=count, setup=setup, sight=1, max_speed=1)}


def outcome(options, **more):
    """The digest or the error, and whether any turn of this process was native."""
    try:
        with sc.Simulation(**options, seed=1, **more) as sim:
            sim.run(until=6)
            return sim.digest(), turns_of(sim).native > 0
    except Exception as error:
        return f"{type(error).__name__}: {error}", False


if __name__ == "__main__":
    from mpi4py import MPI

    cases = MODELS | {body: roaming(body) for body in [ROAMING, *SHARING]}
    cases["many"] = roaming(ROAMING.replace("[me.id]", "me.id"), 9000)
    cases |= {
        f"fault {name}": {"world": distributed_worlds.Faulty, "params": {"fault": name}}
        for name in FAULTS
    }
    results = {
        name: [outcome(options, comm=MPI.COMM_WORLD, compile=way) for way in (False, True)]
        + [outcome(options, compile=False)]
        for name, options in cases.items()
    }
    if MPI.COMM_WORLD.rank == 0:
        print(json.dumps(results))
