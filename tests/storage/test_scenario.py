import pytest

import swarmcore as sc
from swarmcore.storage import scenario

TEXT = 'world = "flock"\nseed = 1\nuntil = 2.5\n[params]\nsize = 9\n[agents]\nbird = 3\n'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.toml"


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT, TEXT.replace("\n", "\r\n")])
def test_reads_what_editors_write(text, path):
    path.write_bytes(text.encode())
    assert scenario.read_scenario(path) == {
        "world": "flock",
        "seed": 1,
        "until": 2.5,
        "params": {"size": 9},
        "agents": {"bird": 3},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names no world"),
        (b"world = flock", "not valid TOML.*line 1"),
        (b"seed = " + b"9" * 5000, "not valid TOML"),
        (b"params = " + b"[" * 5000, "nested"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (b"step = 3", "did you mean 'steps'"),
        (b"steps = true", "give a whole number"),
        (b"params = 3", r"give a \[params\] table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_names_the_file(content, message, path):
    path.write_bytes(content)
    with pytest.raises(sc.InputError, match=rf"run\.toml.*{message}"):
        scenario.read_scenario(path)


def test_a_missing_or_huge_file(path, monkeypatch):
    with pytest.raises(sc.InputError, match="cannot read"):
        scenario.read_scenario(path)
    path.write_text(TEXT)
    monkeypatch.setattr(scenario, "LARGEST", 10)
    with pytest.raises(sc.InputError, match=r"^\S+ is over"):
        scenario.read_scenario(path)
