"""Short runs of the bundled worlds, and what they give.

`python tests/storage/released.py FOLDER` writes a checkpoint and a recording of each, with
results.json, and then a sweep's folder and an unfinished recording. fixtures/released-1 was written
so by commit 92631fa, and is never written again. The runs have that commit's names for the agents,
so only it can write them; `present(options)` gives the same situation in today's names.
"""

import hashlib
import json
import os
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import swarmcore as sc
from swarmcore.runtime.simulation import internals_of

# name: (options of Simulation, the time of the checkpoint, the time of the end)
ADDED_METRICS = {"waiting_triage", "waiting_doctor", "waiting_xray"}  # since the release
RUNS = {
    "hello": ({"world": "hello"}, 2, 5),
    "wander": ({"world": "wander", "params": {"size": 15}}, 3, 8),
    "flock": ({"world": "flock", "params": {"size": 40}, "agents": {"bird": 30}}, 3, 8),
    "flock-forms": (
        {
            "world": "flock",
            "params": {"size": 40},
            "agents": dict.fromkeys(["bird", "bird-numpy", "bird-python", "bird-loop"], 8),
        },
        3,
        8,
    ),
    "clinic": ({"world": "clinic"}, 90, 240),
    "crowd": ({"world": "crowd"}, 0.5, 1.5),
    "ants": ({"world": "ants", "agents": {"follower": 8, "scout": 4}}, 5, 15),
}
for world, params, names in [
    ("schelling", {"size": 9}, ["resident"]),
    ("wolfsheep", {"size": 10}, ["sheep", "wolf"]),
    ("virus", {"size": 10, "infected": 6}, ["host"]),
]:
    for label, forms in [("", [""]), ("-python", ["-python"]), ("-mixed", ["", "-python"])]:
        cast = {name + form: 60 // len(forms) // len(names) for name in names for form in forms}
        RUNS[world + label] = {"world": world, "params": params, "agents": cast}, 3, 8

SWEEP = {
    "world": "wolfsheep",
    "vary": {"agents.wolf-python": [2, 6]},
    "params": {"size": 10},
    "agents": {"sheep": 30, "wolf": 4},
    "replicates": 2,
    "steps": 5,
    "seed": 7,
}


def present(options):
    """Of schelling, wolfsheep and virus, each agent now has one version, under its plain name."""
    if options["world"] not in ("schelling", "wolfsheep", "virus"):
        return options
    cast = Counter()
    for name, count in options["agents"].items():
        cast[name.removesuffix("-python")] += count
    return options | {"agents": dict(cast)}


def fingerprint(table):
    """Of every column but `kind`, whose names are given apart."""
    hashed = hashlib.sha256()
    for name, values in sorted(table.items()):
        if name != "kind":
            hashed.update(json.dumps([name, np.asarray(values).tolist()]).encode())
    return hashed.hexdigest()[:16]


def results_of(sim):
    metrics = {name: value for name, value in sim.metrics().items() if name not in ADDED_METRICS}
    return {
        "time": sim.now,
        "digest": sim.digest(),
        "metrics": {name: repr(value) for name, value in metrics.items()},
        "tables": {name: fingerprint(sim.table(name)) for name in sim.world.populations},
        "turns": sim.agent_steps,
    }


def contents_of(recording):
    return {
        "times": recording.times.tolist(),
        "tables": {name: fingerprint(recording.table(name)) for name in recording.tables},
    }


def write(name):
    options, middle, end = RUNS[name]
    with sc.Simulation(seed=7, **options) as sim:
        recorder = sim.record(name, interval=middle / 2)
        sim.run(until=middle)
        recorder.close()  # or the checkpoint would hold its absolute path
        sim.save(f"{name}.ckpt")
        saved = results_of(sim)
        sim.run(until=end)
        return {"saved": saved, "end": results_of(sim), **contents_of(sc.open_recording(name))}


def write_unfinished():
    """A recording that has gone on for two steps since its run's checkpoint."""
    options, middle, _ = RUNS["virus-mixed"]
    with sc.Simulation(seed=7, **options) as sim:
        recorder = sim.record("unfinished")
        sim.run(until=middle)
        bookmark, _ = internals_of(sim).recordings._feeds[recorder._feed]
        bookmark["path"] = "unfinished"  # not this machine's
        sim.save("unfinished.ckpt")
        sim.run(steps=2)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    Path("results.json").write_text(json.dumps({name: write(name) for name in RUNS}, indent=1))
    sc.sweep(**SWEEP, workers=1, out="sweep")
    write_unfinished()
