"""Run on every rank, with tiny blocks: prints what each case gave, as JSON.

Arguments are a folder and names of models. Files whose names end in "alone" are from one process.
"""

import contextlib
import json
import os
import resource
import signal
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Literal
from unittest import mock

import numpy as np
from distributed_cases import MODELS
from mpi4py import MPI

import swarmcore as sc
from swarmcore.cluster.communicator import Communicator
from swarmcore.model import distributed
from swarmcore.model.snapshot.digest import digest_of
from swarmcore.model.snapshot.shares import memories
from swarmcore.runtime.simulation import internals_of
from swarmcore.storage import checkpoint_arrays
from swarmcore.storage.checkpoint import read_checkpoint

COMM = MPI.COMM_WORLD


class Villager(sc.State):
    mood: Literal["calm", "cross"] = "calm"
    debt: int | None = None


class Living(sc.CellActions[Villager]):
    pass


class AllLiving(sc.CellBatchActions[Villager]):
    pass


class Diarist(sc.Agent[Living]):
    def __init__(self):
        self.days = self.again = []
        self.weights = np.zeros(3)

    def update(self, actions):
        self.days.append(actions.random.random())
        self.weights[len(self.days) % 3] += actions.id


class Idler(sc.Agent[Living]):
    def update(self, actions):
        pass


class Idlers(sc.BatchAgent[AllLiving]):
    independent = True

    def update(self, actions):
        pass


class Ledger:
    """A world's own part, with the names that a population, a field and a layer use."""

    def __init__(self):
        arrays = {"columns": {"id": np.arange(50)}, "values": np.ones(50), "source": np.ones(50)}
        self.kept = arrays | {"agents": [[k] for k in range(50)]}

    def state(self):
        return self.kept

    def restore(self, state):
        self.kept = state


class Village(sc.World):
    class Params(sc.Params):
        side: int = 12

    default_agents = {Diarist: 60, Idler: 40}

    def setup(self):
        land = sc.Grid((self.params.side, self.params.side))
        self.people = self.add_population("people", (Living, AllLiving), land)
        self.soil = self.add_field("soil", land, float)
        self.kin = self.add_links("kin", directed=False)
        self.ledger = self.attach("ledger", Ledger())
        self.notes = self.same_notes = [np.zeros(40)]

    def populate(self):
        super().populate()
        ids = np.arange(len(self.people))
        self.kin.add(ids[1:], ids[:-1] // 99 * 99, weight=ids[1:] / 2)

    def step(self):
        people, kept = self.people, self.ledger.kept
        people.act()
        people.remove(people.random.chance(0.02) & (people.ids > 0) & (self.steps % 3 == 0))
        people["mood"][people.random.chance(0.2)] = "cross"
        people["debt"][people.random.chance(0.2)] = self.steps
        self.soil.values += self.soil.random.random()
        for array in (self.notes[0], kept["columns"]["id"], kept["values"], kept["source"]):
            array += 1
        kept["agents"].append([len(self.same_notes)])


class WholeFrames(sc.Recorder):
    def frame(self, frame):
        sizes = len(frame.populations["people"]["id"]), frame.fields["soil"].size
        self.path.write_text(json.dumps([*sizes, len(frame.links["kin"]["source"])]))


def village(comm=COMM, **options):
    return sc.Simulation(Village, seed=5, comm=comm, **options)


def through_a_checkpoint(name, stem, comm):
    """Record a run, and go back to its checkpoint. Returns the digests of both endings."""
    world, steps, params, agents = MODELS.get(name, (Village, 6, {}, None))
    steps, saved = min(steps, 6) // 2, Path(f"{stem}.ckpt")
    with sc.Simulation(world, seed=5, params=params, agents=agents, comm=comm) as sim:
        sim.run(1)
        sim.save(f"{stem}.bare")
        with sim.record(stem):
            sim.run(steps)
            sim.save(saved)
            sim.run(steps)
        straight = sim.digest()
    with sc.load(saved, comm=comm) as sim, sim.record(stem, overwrite=True):
        sim.run(steps)
        return [straight, sim.digest(), sim.fork().digest(), digest_of(sim.state())]


def model(name):
    alone = None if COMM.rank else through_a_checkpoint(name, f"{name} alone", None)
    return {"alone": alone, "ranks": through_a_checkpoint(name, f"{name} ranks", COMM)}


def apart():
    """Each rank is in a folder of its own, as if the ranks shared no file system."""
    folder = Path(f"rank {COMM.rank}" if COMM.rank else ".")
    folder.mkdir(exist_ok=True)
    with contextlib.chdir(folder):
        if COMM.rank == 1:
            Path("village apart.ckpt").write_bytes(Path("../village alone.bare").read_bytes())
        return through_a_checkpoint("village", "village apart", COMM)


def most_received():
    """The most bytes that one exchange brings any rank, with 900 agents and as many cells."""
    sizes, call = [], Communicator._call

    def noting(self, collective, *buffers, sent):
        sizes.append((buffers[1][0] if isinstance(buffers[1], list) else buffers[1]).nbytes)
        call(self, collective, *buffers, sent=sent)

    with village(params={"side": 30}, agents={Diarist: 900}) as sim:
        sim.run(1)
        with mock.patch.object(Communicator, "_call", noting):
            sim.save("large.ckpt")
            sim.record("large").close()
    return max(COMM.allgather(max(sizes)))


def errors_of(work):
    try:
        work()
    except (sc.InputError, OSError) as error:
        return COMM.allgather(str(error))
    return COMM.allgather(None)


@contextlib.contextmanager
def no_room_on(rank):
    """Its files cannot grow beyond a few bytes."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    if COMM.rank == rank:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def full_disk():
    found = {"saving": [], "recording": []}
    for rank in (0, 1):
        with village() as sim:
            sim.save("kept")
            digest = sim.digest()
            sim.run(1)
            with no_room_on(rank):
                found["saving"] += errors_of(lambda: sim.save("kept"))
            with sim.record(f"full {rank}"), no_room_on(rank):
                found["recording"] += errors_of(lambda: sim.run(1))
        with sc.load("kept", comm=COMM) as sim:
            found[f"whole {rank}"] = sim.digest() == digest
    return found


def damage():
    """A bit is changed in each rank's share of each member."""
    found = []
    with zipfile.ZipFile("village ranks.bare") as archive:
        members = archive.infolist()[1:]
    for member in members:
        for share in np.linspace(0.1, 0.9, COMM.size):
            if COMM.rank == 0:
                data = bytearray(Path("village ranks.bare").read_bytes())
                data[member.header_offset + int(share * member.file_size)] ^= 1
                Path("damaged").write_bytes(data)
            COMM.barrier()
            found += errors_of(lambda: sc.load("damaged", comm=COMM))
    return found


def unread():
    """The digests of a stored state that is left in its file, and of one that is read whole."""
    with village() as sim:
        path, ranks = Path("village ranks.bare"), internals_of(sim).ranks
        trees = [dict(read_checkpoint(path, each)[1]["parts"])["kin"] for each in (ranks, None)]
        return [type(trees[0][2][1]).__name__, *map(digest_of, trees)]


def shared_memory():
    if COMM.rank == 0:
        with village(None, agents={Diarist: 60}) as sim:
            sim.world.people.get(59).agent.days = sim.world.people.get(0).agent.days
            sim.save("shared")
    COMM.barrier()
    return errors_of(lambda: sc.load("shared", comm=COMM))


def renamed():
    """Both kinds get new names, and the idlers another form."""
    before, after = sc.Registry(), sc.Registry()
    before.add_agent("writer", Diarist), before.add_agent("loafer", Idler)
    after.add_agent("diarist", Diarist, formerly=["writer"])
    after.add_agent("idlers", Idlers, formerly=["loafer"])
    with village(registry=before, agents={"loafer": 40, "writer": 60}) as sim:
        sim.run(1)
        sim.save("old")
    Idler.__qualname__ = "Gone"
    quiet = warnings.catch_warnings(action="ignore", category=sc.ResumeWarning)
    with mock.patch.dict(globals(), Idler=None), quiet:
        alone, sim = sc.load("old", registry=after), sc.load("old", registry=after, comm=COMM)
    Idler.__qualname__ = "Idler"
    with alone, sim:
        return [
            [each.digest(), sorted(set(each.table()["kind"].tolist()))] for each in (alone, sim)
        ]


def plugin():
    registry = sc.Registry()
    registry.add_recorder(".sizes", WholeFrames)
    with village(registry=registry) as sim:
        sim.record("frame.sizes").close()
    return json.loads(Path("frame.sizes").read_text()) if COMM.rank == 0 else None


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    distributed.BLOCK, memories.BLOCK, checkpoint_arrays.BLOCK_BYTES = 32, 16, 1000
    results = {name: model(name) for name in sys.argv[2:]}
    cases = apart, most_received, full_disk, damage, unread, shared_memory, renamed, plugin
    results |= {case.__name__: case() for case in cases}
    if COMM.rank == 0:
        print(json.dumps(results))
