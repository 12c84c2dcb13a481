"""Recording three columns of 10,000 agents that do nothing, so that only the recording is timed."""

import tempfile
from pathlib import Path

import mesa
import numpy as np

import swarmcore as sc
from harness import Side, compare, peak_megabytes, record

AGENTS, STEPS = 10_000, 1000
PEER_STEPS = 100  # it keeps every row in memory, and only slows down with more
WORLD = """
import swarmcore as sc

class Body(sc.State):
    a: float = 0
    b: float = 0
    c: float = 0

class Resting(sc.Actions[Body]):
    pass

class Stone(sc.Agent[Resting]):
    def update(self, actions):
        pass

class Quarry(sc.World):
    default_agents = {Stone: %d}

    def setup(self):
        self.stones = self.add_population("stones", Resting)

    def populate(self):
        super().populate()
        for column in "abc":
            self.stones[column] = self.stones.random.random()

    def step(self):
        pass
"""


def world_in(folder):
    path = Path(folder) / "quarry.py"
    path.write_text(WORLD % AGENTS)
    return path


def ours():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        with sc.Scenario.of(world_in(folder)).simulation(threads=1) as sim:
            sim.record(out, columns=["a", "b", "c"])
            yield lambda: sim.run(STEPS - 1)
        assert len(sc.open_recording(out).table("stones", columns=["id"])["id"]) == AGENTS * STEPS


def peer():
    model = mesa.Model()
    for values in np.random.default_rng(1).random((AGENTS, 3)).tolist():
        agent = mesa.Agent(model)
        agent.a, agent.b, agent.c = values
    collector = mesa.DataCollector(agent_reporters={name: name for name in "abc"})

    def collect():
        for _ in range(PEER_STEPS):
            model.step()
            collector.collect(model)
        assert len(collector.get_agent_vars_dataframe()) == AGENTS * PEER_STEPS

    yield collect


test_recording = compare(
    "A recorded row of 3 columns, 10,000 agents: to Parquet on disk, against a DataFrame in memory",
    Side("swarmcore", ours, per=AGENTS * STEPS, rounds=3),
    Side("Mesa", peer, per=AGENTS * PEER_STEPS, rounds=3),
    at_least=10,
)


def test_recording_memory(tmp_path):
    run = f"run {world_in(tmp_path)} --record {tmp_path}/out --overwrite --record-columns a,b,c"
    short, long = (peak_megabytes(f"{run} --steps {steps}") for steps in (STEPS // 5, STEPS))
    record("Peak memory, recording 10,000 agents × 1,000 steps", long, "MB", under=400)
    record("Its growth from 200 steps to 1,000", long - short, "MB", under=20)
