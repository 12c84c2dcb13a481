"""One turn for each construct, which must give the interpreter's result.

Each is the body of `update` in model_template.txt. The lines after `# top` go at the module's end,
and those after `# between` run after each phase.
"""

import re
import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent
generated = runpy.run_path(str(HERE / "generated.py"))


def cases(group):
    """Those under a heading of language_cases.txt."""
    _, *parts = re.split(r"^== (.*)\n", (HERE / "language_cases.txt").read_text(), flags=re.M)
    text = dict(zip(parts[::2], parts[1::2], strict=True))[group]
    _, *parts = re.split(r"^-- (.*)\n", text, flags=re.M)
    return [pytest.param(body, id=name) for name, body in zip(parts[::2], parts[1::2], strict=True)]


def check(case, folder, **options):
    turn, *parts = re.split(r"^# (top|between)\n", case, flags=re.M)
    source = generated["model"](turn, **dict(zip(parts[::2], parts[1::2], strict=True)))
    return generated["check"](source, folder, **options)


@pytest.mark.parametrize("case", cases("Every turn runs natively"))
def test_native(case, tmp_path):
    report = check(case, tmp_path)
    assert report.error is None
    assert report.native == 18, report.stops


@pytest.mark.parametrize("case", cases("Some turns run natively, and others stop"))
def test_mixed(case, tmp_path):
    report = check(case, tmp_path)
    assert report.error is None
    assert 0 < report.native < 18, report.stops


@pytest.mark.parametrize("case", cases("No turn runs natively"))
def test_interpreted(case, tmp_path):
    report = check(case, tmp_path)
    assert (report.error, report.native) == (None, 0)


@pytest.mark.parametrize("case", cases("The run fails"))
def test_failing(case, tmp_path):
    assert check(case, tmp_path).error is not None
