"""Random turns give the same results, errors and output, interpreted and compiled.

For a longer search, set SWARMCORE_FUZZ_MINUTES, and SWARMCORE_FUZZ_SEED to meet other turns. A
failure names the model's file, which pytest keeps.
"""

import itertools
import os
import random
import runpy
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


@pytest.mark.filterwarnings("ignore::SyntaxWarning")  # such as for `1 is None`
def test_random_turns(tmp_path_factory):
    native, end = [], time.monotonic() + 60 * MINUTES
    for batch in itertools.count():
        folder = tmp_path_factory.mktemp("models")

        @seed(f"{SEED} {batch}")
        @settings(max_examples=50, phases=[Phase.generate])  # a smaller number is no simpler turn
        @given(st.integers(0, 2**64))
        def agree(number):
            turn = grammar["turn"](random.Random(f"{SEED} {batch} {number}"))  # noqa: B023
            source = generated["model"](turn)
            report = generated["check"](source, folder, agents=AGENTS, steps=STEPS)  # noqa: B023
            native.append(report.native)

        agree()
        if time.monotonic() >= end:
            break
    assert sum(native) >= 0.55 * len(native) * AGENTS * STEPS
