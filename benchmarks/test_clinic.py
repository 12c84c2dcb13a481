"""A year of the clinic."""

import time

import swarmcore as sc
from harness import record


def test_clinic_year():
    started = time.perf_counter()
    patients = sc.run("clinic", seed=1, until=365 * 24 * 60)["metrics"]["arrived"]
    assert patients > 100_000
    record(
        f"A year of `clinic`, {patients:,} patients", time.perf_counter() - started, "s", under=60
    )
