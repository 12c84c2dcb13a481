"""The units and descriptions of metrics and time, wherever they are shown or noted."""

import json

import pytest
from click.testing import CliRunner

import swarmcore as sc
from swarmcore.cli import main
from swarmcore.storage.meanings import meanings_of


class Shop(sc.World):
    class Params(sc.Params):
        price: float = 1
        staff: int = 1
        currency: str = "EUR"

    default_steps = 3
    time_meaning = ("h", "Since opening")

    @property
    def metric_meanings(self):
        return {"takings": (self.params.currency, "Taken so far")}

    def step(self):
        pass

    def metrics(self):
        return {"takings": self.params.price * self.now}


def printed(*arguments):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    return [" ".join(line.split()) for line in result.output.splitlines()]


def test_a_name_beats_a_pattern_and_a_subclass_adds_its_own():
    class Base(sc.World):
        metric_meanings = {"out_*": ("people", "Left by *"), "out_all": ("people", "All * left")}

    class Derived(Base):
        metric_meanings = {"out_*_rate": ("1/s", "Through *")}

    of = meanings_of(Derived).of
    assert (
        of("out_east") == ("people", "Left by east") and of("out_all").description == "All * left"
    )
    assert of("out_east_rate") == ("1/s", "Through east") and of("inside") == ("", "")
    assert of("out_rate") == ("people", "Left by rate")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("time_meaning", "km", "time_meaning is 'km'; give a unit and a description"),
        ("metric_meanings", ["wait"], "give a dict"),
        ("metric_meanings", {"wait": ("min", None)}, r"\['wait'\] is \('min', None\)"),
        ("metric_meanings", {"wait": ("The mean of all the waits so far", "min")}, "unit first"),
        ("metric_meanings", {"wait": ("min", "\x1b[2J")}, "printable"),
        ("metric_meanings", {"*_*": ("", "")}, r"has the key '\*_\*'"),
        ("metric_meanings", {3: ("", "")}, "has the key 3"),
    ],
)
@pytest.mark.parametrize("use", [sc.Simulation, sc.describe])
def test_bad_ones_are_refused(name, value, words, use):
    with pytest.raises(sc.InputError, match=words):
        use(type("Bad", (sc.World,), {name: value}))


@pytest.mark.parametrize(
    "world", ["hello", "wander", "flock", "schelling", "wolfsheep", "virus", "clinic", "crowd"]
)
def test_every_bundled_metric_has_a_description(world):
    with sc.Simulation(world, seed=1) as sim:
        meanings, names = meanings_of(sim.world), sim.metrics()
    assert meanings.time.unit and names and all(meanings.of(name).description for name in names)


def test_describe_and_run_print_them():
    lines = printed("describe", "clinic")
    assert {"Unit of time: min", "mean_stay min Mean stay of all those treated so far"} <= {*lines}
    found = json.loads(printed("describe", "crowd", "--json")[0])["meanings"]
    assert (found["time"]["unit"], found["metrics"]["exited_*"]["unit"]) == ("s", "people")
    lines = printed("run", "clinic", "--seed", "3", "--until", "0")
    assert {"time 0 min", "arrived 0 patients Arrived so far"} <= {*lines}


def test_the_clinics_queues_are_those_of_its_picture():
    with sc.Simulation("clinic", seed=3, params={"doctors": 2, "nurses": 1}) as sim:
        sim.run(until=300)
        texts = [getattr(layer, "text", "") for layer in sim.paint().layers]
        metrics = sim.metrics()
    for room in "triage", "doctor", "x-ray":
        assert f"{room}: {metrics['waiting_' + room.replace('-', '')]} waiting" in texts
    assert metrics["waiting_doctor"] > 0


def test_a_recordings_plot_has_them_and_one_without_them_opens(tmp_path):
    sc.run(Shop, record=tmp_path / "run")
    (axes,) = sc.plot(tmp_path / "run").axes
    labels = axes.get_title("left"), axes.get_xlabel(), axes.get_ylabel()
    assert labels == ("takings\nTaken so far", "time (h)", "EUR")
    path = tmp_path / "run" / "manifest.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | {"meanings": 3}))
    with pytest.raises(sc.InputError, match="its meanings are 3"):
        sc.plot(tmp_path / "run")
    del manifest["meanings"]
    path.write_text(json.dumps(manifest))
    assert sc.plot(tmp_path / "run").axes[0].get_xlabel() == "time"


def test_every_plot_of_a_sweep_has_them(tmp_path):
    vary = {"price": [1, 2], "staff": [1, 2]}
    result = sc.sweep(Shop, vary, workers=1, record_every=1, out=tmp_path)
    assert sc.open_sweep(tmp_path).meanings == result.meanings
    for kind in "time", "histogram", "response", "heatmap", "scatter":
        every = sc.plot(tmp_path, kind=kind).axes
        assert every[0].get_title("left") == "takings\nTaken so far"
        assert "EUR" in [label for a in every for label in (a.get_xlabel(), a.get_ylabel())]


def test_a_sweep_gives_no_unit_on_which_its_settings_disagree(tmp_path):
    for currency, unit in ("EUR", "EUR"), ("GBP", ""), ("EUR", ""):
        sc.sweep(Shop, {"currency": [currency]}, workers=1, out=tmp_path)
        assert sc.open_sweep(tmp_path).meanings.of("takings") == (unit, "Taken so far")
    both = sc.sweep(Shop, {"currency": ["EUR", "GBP"]}, workers=1)
    assert both.meanings.of("takings").unit == ""
