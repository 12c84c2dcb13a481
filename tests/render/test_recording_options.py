"""`render` applies an option to a recording, or refuses it by name."""

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    sc.run("virus", seed=1, steps=9, record=folder / "virus", record_every=2)
    sc.run("clinic", seed=1, until=30, record=folder / "clinic", record_interval=10)
    return folder


def render(folder, words):
    name, out, *options = words.split()
    command = ["render", str(folder / name), "--out", str(folder / out), "--size", "99", *options]
    return CliRunner().invoke(main, command)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("virus a.gif --threads 2", "--threads is given"),
        ("virus a.gif --compile", "--compile is given"),
        ("virus a.gif --no-compile", "--no-compile is given"),
        ("virus a.gif --seed 0", "--seed is given"),
        ("virus a.png --fps 5", "`fps`"),
        ("virus a.gif --every 1", "`every` is 1"),
        ("clinic a.gif --interval 5", "`interval` is 5"),
        ("clinic a.gif --every 2", "`every` is given"),
        ("clinic a.png --steps 2", "`steps` is given"),
    ],
)
def test_what_cannot_apply_is_refused(folder, words, message):
    result = render(folder, words)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_rest_applies(folder):
    result = render(folder, "virus b.gif --every 4 --steps 8")
    assert "3 frames up to time 8" in result.stdout
    assert not result.stderr
    assert (
        "ends earlier than was asked, at time 8" in render(folder, "virus b.png --steps 20").stderr
    )
