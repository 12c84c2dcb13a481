"""The bundled worlds, the ports and the manual's examples give one result either way."""

import json
import re
import runpy

import known_models
import numpy as np
import pytest
from both_ways import turns_of
from known_models import MODELS, ROOT

import swarmcore as sc
from swarmcore.runtime.builder import WorldBuilder

EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.S | re.M)
    )
    if "(sc.Agent" in code or ".ask(" in code
]


@pytest.mark.parametrize("name", MODELS)
def test_on_threads_in_recordings_and_across_a_checkpoint(name, tmp_path):
    digests, tables = set(), []
    for way, threads in [(False, 1), (True, 3)]:
        with sc.Simulation(**MODELS[name], seed=1, threads=threads, compile=way) as sim:
            with sim.record(tmp_path / f"{way}"):
                sim.run(until=3)
                sim.save(tmp_path / "half")
                sim.run(until=6)
            digests.add(sim.digest())
            recording = sc.open_recording(tmp_path / f"{way}")
            tables.append({table: recording.table(table) for table in recording.tables})
            turns = turns_of(sim)  # of none, if no agent is Python's
            assert turns.native or not (turns.replayed or turns.stops) or name == "hello", turns
        with sc.load(tmp_path / "half", threads=1, compile=not way) as sim:
            sim.run(until=6)
            digests.add(sim.digest())
    assert len(digests) == 1
    np.testing.assert_equal(*tables)


def test_ranks_give_the_same_digests_and_refusals(mpiexec):
    job = mpiexec(2, known_models.__file__)
    assert job.returncode == 0, job.stderr
    results = json.loads(job.stdout)
    for name, ((interpreted, _), (compiled, _), (alone, _)) in results.items():
        assert compiled == interpreted, name
        assert compiled == alone or "cannot be spread" in compiled, name
    for name in ["flock", "life", known_models.ROAMING]:
        assert results[name][1][1], f"{name} was not compiled"


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_of_the_manual(code, tmp_path_factory, monkeypatch):
    assemble, close, digests = WorldBuilder.__init__, sc.Simulation.close, {False: [], True: []}

    def assemble_one_way(parts, world, seed, *rest):
        assemble(parts, world, 1 if seed is None else seed, *rest[:-1], way)

    def note_and_close(sim):
        digests[way].append(sim.digest())
        close(sim)

    monkeypatch.setattr(WorldBuilder, "__init__", assemble_one_way)
    monkeypatch.setattr(sc.Simulation, "close", note_and_close)
    for way in digests:  # noqa: B007
        monkeypatch.chdir(folder := tmp_path_factory.mktemp("example"))
        (folder / "example.py").write_text(code)
        runpy.run_path(str(folder / "example.py"), run_name="__main__")
    assert digests[False] == digests[True]
