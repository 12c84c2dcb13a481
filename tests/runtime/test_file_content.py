"""Parameters that hold the content of a file."""

import json

import pytest

import swarmcore as sc
from swarmcore.model.params import located, read_params, value_from_text, with_values
from swarmcore.model.snapshot import stored_params
from swarmcore.viewer.editing.command_line import command_for
from swarmcore.viewer.editing.edits import params_from
from swarmcore.viewer.editing.form import form_of


class Table(sc.FileContent):
    @classmethod
    def read(cls, source, options):
        if isinstance(source, cls):
            return source.data, options
        return bytes(source) if isinstance(source, bytearray) else source.read_bytes(), options


class Line(sc.Params):
    table: Table
    stops: int = 1


class Station(sc.World):
    class Params(sc.Params):
        table: Table | None = None
        lines: list[Line] = []
        title: str | dict[str, int] = "main"
        factor: int = 1

    def step(self):
        pass

    def metrics(self):
        table = self.params.table
        return {"size": len(table.data) * table.options.get("factor", 1)}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.bin").write_bytes(b"\xff\x00abc")
    return tmp_path / "a.bin"


def settings(*layers):
    given = {}
    for texts in layers:
        values = {key: value_from_text(Station.Params, key, text) for key, text in texts.items()}
        given = with_values(given, values)
    return read_params(Station.Params, given)


def test_options_reach_the_file_in_any_order(file):
    name, option = {"table": str(file)}, {"table.factor": "2"}
    whole = settings({"table": f"{{file='{file}', factor=2}}"}).table
    assert (whole.name, whole.data, whole.options) == ("a.bin", b"\xff\x00abc", {"factor": 2})
    for layers in [name | option], [option | name], [name, option], [option, name]:
        assert settings(*layers).table == whole
    assert settings(name, option, name).table.options == {}
    assert settings(name, option, {"table.file": str(file)}).table == whole
    assert settings(name, {"table": "none"}).table is None


def test_other_parameters_get_no_options():
    assert settings({"title.a": "1"}, {"title": "side"}).title == "side"
    with pytest.raises(sc.InputError, match=r"no place 'title\.a'"):
        settings({"title": "side"}, {"title.a": "1"})
    with pytest.raises(sc.InputError, match="give the name of a file"):
        settings({"table.factor": "2"})


def test_a_relative_name_counts_from_its_scenario(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    file.rename("2027")
    assert settings({"table": "2027"}).table.name == "2027"
    monkeypatch.chdir("/")
    given = located({"table": {"file": "2027"}, "lines": [{"table": "2027"}]}, file.parent)
    params = read_params(Station.Params, given)
    assert params.table.data == params.lines[0].table.data == b"\xff\x00abc"


def test_a_checkpoint_and_a_recording_outlive_the_file(file, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_params, "LONGEST_TEXT", 1000)
    file.write_bytes(bytes(5000))
    params = {"table": file, "lines": [{"table": file}]}
    sc.run(Station, params=params, steps=1, checkpoint=tmp_path / "c", record=tmp_path / "r")
    file.write_bytes(b"other")
    changes = {"table.factor": 2, "lines.0.stops": 3}
    with sc.load(tmp_path / "c", world=Station, params=changes) as sim:
        assert sim.world.metrics() == {"size": 10_000}
        assert sim.params.lines[0].table.data == bytes(5000)
    manifest = json.loads((tmp_path / "r" / "manifest.json").read_text())
    assert manifest["params"]["table"].startswith("a.bin (")
    tree = stored_params.from_text(manifest["exact_params"])
    assert stored_params.read(tree, __name__, Station, sc.Registry()).table.data == bytes(5000)


def test_stored_parameters_cannot_name_a_file(file):
    as_text = ["model", "Params", ["tuple", "table"], "table", str(file), None]
    as_path = [*as_text[:4], ["path", str(file)], None]
    as_input = [*as_text[:3], ["dict", "table", ["path", str(file)]]]
    for stored in {"table": str(file)}, {"table": {"file": str(file)}}, as_text, as_path, as_input:
        with pytest.raises(sc.InputError, match=r"names a file|no file may be named"):
            stored_params.read(stored, __name__, Station, sc.Registry())


def test_a_sweep_tells_contents_apart():
    result = sc.sweep(Station, {"table": [bytearray(2), bytearray(3)]}, steps=1, seed=1, workers=1)
    names = result.table["table"].to_pylist()
    assert result.table["size"].to_pylist() == [2, 3]
    assert len(set(names)) == 2
    assert all(name.startswith("bytearray (") for name in names)


def test_the_page_sees_a_name_and_cannot_choose_one(file):
    scenario = sc.Scenario(Station, params={"table": str(file), "lines": [{"table": str(file)}]})
    with sc.Simulation(Station, params=scenario.params, seed=1) as sim:
        table, lines, *_ = form_of(sim, True, {})["params"]
        assert f"table={file}" in command_for(scenario, sim)
    assert table["locked"] and lines["locked"] and table["text"] == repr(sim.params.table)
    for key in "table", "table.factor", "lines.0.table":
        with pytest.raises(sc.InputError, match="may not choose"):
            params_from(Station.Params, {key: str(file)})
    scenario = sc.Scenario(Station, params={"table": bytearray(b"\xff")})
    with sc.Simulation(Station, params=scenario.params, seed=1) as sim:
        assert command_for(scenario, sim) is None
