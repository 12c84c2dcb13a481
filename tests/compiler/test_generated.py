"""Random turns give the same results, errors and output, interpreted and compiled.

For a longer search, set SWARMCORE_FUZZ_MINUTES, and SWARMCORE_FUZZ_SEED to meet other turns. A
failure names the model's file, which pytest keeps.
"""

import contextlib
import itertools
import os
import random
import runpy
import statistics
import time
from pathlib import Path

import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

HERE = Path(__file__).parent
generated, grammar = (runpy.run_path(str(HERE / name)) for name in ("generated.py", "grammar.py"))
MINUTES = float(os.environ.get("SWARMCORE_FUZZ_MINUTES", 0))
SEED = int(os.environ.get("SWARMCORE_FUZZ_SEED", 0))
AGENTS, STEPS = 10, 3


def run_batch(name, folder):
    """Returns the share of native turns of each model."""
    shares = []

    @seed(name)
    @settings(max_examples=50, phases=[Phase.generate])  # a smaller number is no simpler turn
    @given(st.integers(0, 2**64))
    def agree(number):
        source = generated["model"](grammar["turn"](random.Random(f"{name} {number}")))
        with contextlib.suppress(generated["TooSlow"]):
            report = generated["check"](source, folder, agents=AGENTS, steps=STEPS, seconds=0.2)
            shares.append(report.native / (AGENTS * STEPS))

    agree()
    return shares


@pytest.mark.filterwarnings("ignore::SyntaxWarning")  # such as for `1 is None`
def test_random_turns(tmp_path_factory):
    shares, end = [], time.monotonic() + 60 * MINUTES
    for batch in itertools.count():
        shares += run_batch(f"{SEED} {batch}", tmp_path_factory.mktemp("models"))
        if time.monotonic() >= end:
            break
    assert len(shares) >= 45
    assert statistics.mean(shares) > 0.55
