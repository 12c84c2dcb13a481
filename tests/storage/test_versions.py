"""Stored files note the versions of what can change a result."""

import json
import zipfile

import shapely

import swarmcore as sc

NAMES = {"swarmcore", "python", "numpy", "shapely", "geos", "llvmlite"}


def test_recordings_checkpoints_and_sweeps_note_versions(tmp_path):
    with sc.Simulation("wolfsheep", seed=1) as sim, sim.record(tmp_path / "run"):
        sim.save(tmp_path / "saved")
    sc.sweep("wolfsheep", steps=1, workers=1, out=tmp_path / "sweep")
    with zipfile.ZipFile(tmp_path / "saved") as archive:
        texts = [archive.read("header.json")]
    texts += [(tmp_path / name).read_bytes() for name in ("run/manifest.json", "sweep/sweep.json")]
    first, *others = (json.loads(text)["versions"] for text in texts)
    assert first.keys() >= NAMES and others == [first, first]
    assert first["geos"] == shapely.geos_version_string
