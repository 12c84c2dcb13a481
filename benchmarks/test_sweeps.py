"""Many short runs with their step data on two workers, beside Mesa's `batch_run`."""

import tempfile
import time
from pathlib import Path

import mesa
from mesa.examples import BoltzmannWealth

import swarmcore as sc
from harness import Side, compare, record

WEALTH = str(Path(__file__).parent.parent / "examples" / "wealth.py")
PEOPLE, REPLICATES, STEPS = [60, 80, 100, 120, 140], 200, 100
RUNS = len(PEOPLE) * REPLICATES


class GiniAlone(BoltzmannWealth):
    """Mesa's example, without its table of agents."""

    def __init__(self, n):
        super().__init__(n)
        self.datacollector = mesa.DataCollector({"Gini": self.compute_gini})
        self.datacollector.collect(self)


class Idle(sc.World):
    def step(self):
        pass

    def metrics(self):
        return {"steps": self.steps}


def ours(columns):
    def sweep(out):
        result = sc.sweep(
            WEALTH, {"people": PEOPLE}, replicates=REPLICATES, steps=STEPS, seed=1, workers=2,
            record_every=1, record_columns=columns, out=out,
        )  # fmt: skip
        assert result.series.num_rows == RUNS * (STEPS + 1)
        assert not columns or result.read("people").num_rows == sum(PEOPLE) * REPLICATES * (
            STEPS + 1
        )

    def prepare():
        with tempfile.TemporaryDirectory() as out:
            yield lambda: sweep(out)

    return Side("swarmcore", prepare, rounds=3)


def theirs(model):
    def prepare():
        yield lambda: mesa.batch_run(
            model, {"n": PEOPLE}, number_processes=2, iterations=REPLICATES,
            data_collection_period=1, max_steps=STEPS, display_progress=False,
        )  # fmt: skip

    return Side("Mesa", prepare, rounds=1)


WORK = f"{RUNS:,} runs of Boltzmann wealth, {STEPS} steps each"
SERIES, EXAMPLE = ours(None), theirs(BoltzmannWealth)
test_series = compare(f"{WORK}, with the metrics", SERIES, theirs(GiniAlone), at_least=10)
test_example = compare(
    "The same, beside Mesa's example as it is, which collects each agent too",
    SERIES,
    EXAMPLE,
    at_least=10,
)
test_agents = compare(
    "The same, with each agent's coins on both sides", ours("coins"), EXAMPLE, at_least=10
)


def test_overhead():
    """A whole run of one empty step on one worker, with its series and journal on the disk."""
    with (
        tempfile.TemporaryDirectory() as out,
        sc.SweepPool(Idle, replicates=RUNS, steps=1, workers=1, record_every=1, out=out) as pool,
    ):
        began = time.perf_counter()
        assert pool.run().ran == RUNS
        seconds = time.perf_counter() - began
    record(
        "A sweep's overhead for each run, with starting its worker",
        1e3 * seconds / RUNS,
        "ms",
        under=2,
    )
