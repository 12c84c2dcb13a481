"""State outside the columns gives the digest of one process on ranks, or is refused by name."""

import json
from pathlib import Path

import numpy as np

from swarmcore.cluster.user_code import contents, watch


def test_each_pattern_gives_the_same_digest_or_is_refused(mpiexec, tmp_path):
    script = Path(__file__).with_name("shared_state_cases.py")
    job = mpiexec(2, script, tmp_path, env={"PYTHONHASHSEED": "random"})
    assert job.returncode == 0, job.stderr
    results, wrong = json.loads(job.stdout), {}
    for name, (cause, alone, spread) in results.items():
        is_refused = spread.startswith("W cannot be spread over ranks")
        if not (spread == alone if cause is None else is_refused and cause in spread):
            wrong[name] = spread
    assert len(results) > 50
    assert wrong == {}


def test_a_large_table_is_not_read_in_every_phase(monkeypatch):
    values = {"table": np.zeros(10**6), "count": [0]}
    watching, sizes = watch.Watch([], lambda: {"values": values}, lambda value: None), []
    monkeypatch.setattr(watch, "PATIENCE", 1e9)
    monkeypatch.setattr(contents.zlib, "crc32", lambda data: sizes.append(len(data)))
    for _ in range(watch.FIRST_MOMENTS):
        watching.begin()
        assert watching.changed() is None
    assert 8 * 10**6 in sizes
    sizes.clear()
    watching.begin()
    values["count"][0] += 1
    assert (watching.changed(), sizes) == ("values", [])


def test_no_world_of_ordinary_values_differs_silently(mpiexec, tmp_path):
    script = Path(__file__).with_name("ordinary_cases.py")
    job = mpiexec(2, script, tmp_path, env={"PYTHONHASHSEED": "random"})
    assert job.returncode == 0, job.stderr
    results = json.loads(job.stdout)
    for case, (alone, *spread) in results.items():
        assert all(each == alone or each.startswith("refused") for each in spread), case
    alike = [case for case, found in results.items() if len(set(found)) == 1]
    assert len(alike) > 0.6 * len(results) and "what if" in alike
